name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  scenarios:
    name: Kubernetes ${{ matrix.kubernetes }}, Helm ${{ matrix.helm }}, shard ${{ matrix.shard }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.34", "1.35", "1.36", "1.37"]
        helm: [3.18.5, 3.19.0, 4.2.0]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
      - uses: azure/setup-helm@v4
        id: helm
        with:
          version: v${{ matrix.helm }}
      # Each scenario names its own probes, since its expected findings depend on them.
      - uses: ./
        with:
          paths: scenarios
          cluster: kind
          kubernetes-version: ${{ matrix.kubernetes }}
          helm-binary: ${{ steps.helm.outputs.helm-path }}
          shard: ${{ matrix.shard }}/2
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: part-${{ matrix.kubernetes }}-${{ matrix.helm }}-${{ matrix.shard }}
          path: lifecycle-report

  report:
    needs: scenarios
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          path: parts
      - run: make build
      - run: bin/lifecycle report parts/* --output lifecycle-report
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: lifecycle-report
          path: lifecycle-report

  parity:
    name: The same findings on embedded and on ${{ matrix.engine }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        engine: [docker, podman]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Allow the embedded cluster's sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # As root, since the runner's Podman is otherwise rootless.
      - run: sudo env "PATH=$PATH" KIND_EXPERIMENTAL_PROVIDER=${{ matrix.engine }} make test-parity

  steady:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Allow the embedded cluster's sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-steady

  argocd:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the embedded cluster's sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # As root, for a network namespace.
      - run: sudo env "PATH=$PATH" make test-argocd

  race:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Allow the embedded cluster's sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-race fuzz
