resources: [../config]
patches:
  - target: {kind: ClusterRole}
    patch: |
      - op: add
        path: /rules/0
        value: {apiGroups: [bootstrap.example.com], resources: [nodeconfigs], verbs: [list]}
