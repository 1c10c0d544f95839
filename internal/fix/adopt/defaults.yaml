# Defaults for "lifecycle run", for every chart in this folder and below it.
# It takes any key of a scenario file; "lifecycle schema" prints them all.
version: 1

# Values that the chart needs in order to install.
# values:
#   replicas: 1

# The namespace, if the chart cares. {random} keeps runs apart.
# namespace: tenant-{random}

# Images to replace. The toolbox has a shell and kubectl, and needs no registry.
# images:
#   "*/kubectl*": localhost/lifecycle-toolbox:1

# What must be installed first. It is not judged, but must survive.
# requires:
#   - manifests: [crds/]

# What a user or an operator would create, so that a cleanup hook has work to do.
# afterInstall:
#   - manifests: [claims.yaml]
#     fate: removed

# Further lifecycles, or all of them.
# probes: [reinstall, upgrade]

# The severity of a check. "lifecycle explain" lists the checks.
# severity:
#   leftover-pvc: warning

# Findings that are accepted. They stay in the report, and no longer fail it.
# allow:
#   - {check: leftover-pvc, object: PersistentVolumeClaim/backup-*, reason: Backups outlive the release.}
