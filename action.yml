name: lifecycle
description: Install Helm charts on a throwaway cluster, uninstall them, and report what went wrong.
branding: {icon: trash-2, color: blue}

inputs:
  paths:
    description: Charts, scenario files or folders of them, one on each line.
    required: true
  cluster:
    description: auto, kind or embedded.
    default: kind
  kubernetes-version:
    description: For example 1.33.4. Empty means lifecycle's default.
    default: ""
  helm-binary:
    description: A Helm 3 or Helm 4 program to drive in place of the built-in Helm.
    default: ""
  shard:
    description: I/N runs the I-th of N parts of the scenarios.
    default: ""
  probes:
    description: A comma-separated list of probes, or all.
    default: ""
  output:
    description: The folder for the reports and recordings.
    default: lifecycle-report
  args:
    description: More arguments of "lifecycle run", one on each line.
    default: ""

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        hash=$(find go.mod go.sum cmd hack internal pkg -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "hash=${hash%% *}" >>"$GITHUB_OUTPUT"
        echo "go=$(awk '$1 == "go" {print $2}' go.mod)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/lifecycle-bin
        key: lifecycle-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: ${{ steps.source.outputs.go }}
        cache: false
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: CGO_ENABLED=0 go build -o "$RUNNER_TEMP/lifecycle-bin/lifecycle" ./cmd/lifecycle
    # actions/cache would save only at the end of a job that succeeded, and so never while a chart fails.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/lifecycle-bin
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      # Inputs arrive as variables, so that none is ever read as shell code.
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        CLUSTER: ${{ inputs.cluster }}
        KUBERNETES: ${{ inputs.kubernetes-version }}
        HELM: ${{ inputs.helm-binary }}
        SHARD: ${{ inputs.shard }}
        PROBES: ${{ inputs.probes }}
        OUTPUT: ${{ inputs.output }}
      run: |
        echo "$RUNNER_TEMP/lifecycle-bin" >>"$GITHUB_PATH"
        mapfile -t rest < <(printf '%s\n' "$ARGS" "$PATHS" | grep .)
        exec "$RUNNER_TEMP/lifecycle-bin/lifecycle" run --cluster "$CLUSTER" --output "$OUTPUT" \
          ${KUBERNETES:+--kubernetes-version "$KUBERNETES"} ${HELM:+--helm-binary "$HELM"} \
          ${SHARD:+--shard "$SHARD"} ${PROBES:+--probes "$PROBES"} "${rest[@]}"
