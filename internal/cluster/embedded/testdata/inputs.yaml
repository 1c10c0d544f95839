# A hook that uses everything that a kubelet gives a container.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: green, size: large}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: swordfish}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: hook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hook}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hook}
subjects: [{kind: ServiceAccount, name: hook}]
---
apiVersion: v1
kind: Pod
metadata:
  name: inputs
  labels: {app: shop}
spec:
  restartPolicy: Never
  serviceAccountName: hook
  securityContext: {runAsUser: 1234, runAsGroup: 5678}
  volumes:
    - {name: work, emptyDir: {}}
    - {name: settings, configMap: {name: settings, items: [{key: colour, path: deep/colour}]}}
    - {name: login, secret: {secretName: login, defaultMode: 0400}}
    - {name: optional, configMap: {name: absent, optional: true}}
    - {name: unused, secret: {secretName: absent}}
    - name: projected
      projected:
        sources:
          - configMap: {name: settings}
          - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
  initContainers:
    - name: sidecar
      image: localhost/lifecycle-toolbox:1
      restartPolicy: Always
      command: [bash, -c, 'trap "echo stopped; exit" TERM; echo sidecar > /work/order; sleep 1000 & wait']
      startupProbe: {exec: {command: [test, -s, /work/order]}}
      volumeMounts: [{name: work, mountPath: /work}]
    - name: init
      image: localhost/lifecycle-toolbox:1
      command: [sh, -c, echo init >> /work/order]
      volumeMounts: [{name: work, mountPath: /work}]
  containers:
    - name: main
      image: localhost/lifecycle-toolbox:1
      workingDir: /work
      securityContext: {readOnlyRootFilesystem: true}
      resources: {limits: {memory: 64Mi}}
      envFrom: [{prefix: s_, configMapRef: {name: settings}}, {secretRef: {name: absent, optional: true}}]
      env:
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: JOINED, value: "$(POD)-$(s_size)-$$(POD)-$(UNSET)"}
      volumeMounts:
        - {name: work, mountPath: /work}
        - {name: settings, mountPath: /settings}
        - {name: login, mountPath: /settings/password, subPath: password}
        - {name: optional, mountPath: /optional}
        - {name: projected, mountPath: /projected}
      command: [bash, -c]
      args:
        - |
          echo "$0 $PASSWORD $MEMORY $JOINED $HOSTNAME"
          echo $(id -u):$(id -g) $PWD $(cat order)
          echo $(cat /settings/deep/colour) $(cat /settings/password) $(cat /projected/size) $(cat /projected/labels)
          for path in /file /settings/file; do touch $path 2>&1 | grep -o 'Read-only file system'; done
          chown 1:1 order && echo reopened > /dev/stderr
          until kubectl get configmap settings -o name 2>/dev/null; do :; done
          kubectl get secret login 2>&1 | grep -o 'Forbidden'
          echo -n goodbye > /dev/termination-log
        - $(s_colour)
