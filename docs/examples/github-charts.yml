# For a repository of charts: copy to .github/workflows/lifecycle.yml.
name: Uninstall tests

on:
  pull_request:
  workflow_dispatch: # to try the nightly job
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  changed:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # --changed needs the target branch
      - uses: lifecycle/lifecycle@main
        with:
          paths: charts
          cluster: kind # the one whose findings you accepted
          args: |
            --changed
            --target-branch=${{ github.base_ref }}

  nightly:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      security-events: write
      actions: read # upload-sarif needs it in a private repository
    strategy:
      fail-fast: false
      matrix:
        kubernetes: [1.34.3] # add the others that you support
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
      - uses: lifecycle/lifecycle@main
        with:
          paths: charts
          cluster: kind # the one whose findings you accepted
          probes: all
          kubernetes-version: ${{ matrix.kubernetes }}
          shard: ${{ matrix.shard }}/2
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: lifecycle-report/report.sarif
          category: lifecycle-${{ matrix.kubernetes }}-${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: part-${{ matrix.kubernetes }}-${{ matrix.shard }}
          path: lifecycle-report
