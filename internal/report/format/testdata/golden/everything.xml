<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="lifecycle" tests="7" failures="2" errors="2">
  <testsuite name="kind, Kubernetes 1.34.3, Helm 3.22.1" tests="5" failures="2" errors="0" skipped="1" time="44.400">
    <testcase name="shop" classname="kind, Kubernetes 1.34.3, Helm 3.22.1" time="7.400">
      <failure message="rbac-denied, hook-log" type="fail"><![CDATA[FAIL  shop  (kind, Kubernetes 1.34.3, Helm 3.22.1)  7.4s

  error  rbac-denied  Job/shop-cleanup, a post-delete hook
    It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.
    +4.0s  403 watch persistentvolumeclaims/data-shop-0 as shop-cleanup  (3 times)
    fix: templates/cleanup.yaml:21: Add watch to Role/shop-cleanup.
      --- a/charts/shop/templates/cleanup.yaml
      +++ b/charts/shop/templates/cleanup.yaml
      @@ -20,2 +20,2 @@
         - resources: [persistentvolumeclaims]
      -    verbs: [get, list, delete]
      +    verbs: [get, list, delete, watch]

    error  hook-log  Job/shop-cleanup  (follows from rbac-denied Job/shop-cleanup)
      Its log has an error.
      +4.3s  error: watch is forbidden
      fix: templates/cleanup.yaml:40: Mend the denial.

]]></failure>
    </testcase>
    <testcase name="bug" classname="kind, Kubernetes 1.34.3, Helm 3.22.1" time="7.400">
      <system-out><![CDATA[REPRODUCED  bug  (kind, Kubernetes 1.34.3, Helm 3.22.1)  7.4s

  error  rbac-denied  Job/shop-cleanup, a post-delete hook  (probe slow-delete; expected)
    It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.
    +4.0s  403 watch persistentvolumeclaims/data-shop-0 as shop-cleanup  (3 times)
    fix: templates/cleanup.yaml:21: Add watch to Role/shop-cleanup.
      --- a/charts/bug/templates/cleanup.yaml
      +++ b/charts/bug/templates/cleanup.yaml
      @@ -20,2 +20,2 @@
         - resources: [persistentvolumeclaims]
      -    verbs: [get, list, delete]
      +    verbs: [get, list, delete, watch]

]]></system-out>
    </testcase>
    <testcase name="backup" classname="kind, Kubernetes 1.34.3, Helm 3.22.1" time="7.400">
      <system-out><![CDATA[PASS  backup  (kind, Kubernetes 1.34.3, Helm 3.22.1)  7.4s

  error  leftover-pvc  PersistentVolumeClaim/backup-0  (allowed: Backups outlive the release.)
    It outlives the release.

]]></system-out>
    </testcase>
    <testcase name="flaky" classname="kind, Kubernetes 1.34.3, Helm 3.22.1" time="22.200">
      <failure message="rbac-denied" type="fail"><![CDATA[FAIL (2 of 3 runs passed)  flaky  (kind, Kubernetes 1.34.3, Helm 3.22.1)  22.2s

  error  rbac-denied  Job/shop-cleanup, a post-delete hook  (seen in 1 of 3 runs)
    It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.
    +4.0s  403 watch persistentvolumeclaims/data-shop-0 as shop-cleanup  (3 times)
    fix: templates/cleanup.yaml:21: Add watch to Role/shop-cleanup.
      --- a/charts/flaky/templates/cleanup.yaml
      +++ b/charts/flaky/templates/cleanup.yaml
      @@ -20,2 +20,2 @@
         - resources: [persistentvolumeclaims]
      -    verbs: [get, list, delete]
      +    verbs: [get, list, delete, watch]

]]></failure>
    </testcase>
    <testcase name="old" classname="kind, Kubernetes 1.34.3, Helm 3.22.1" time="0.000">
      <skipped message="It needs Helm 4."></skipped>
    </testcase>
  </testsuite>
  <testsuite name="lifecycle" tests="2" failures="0" errors="2" skipped="0" time="0.000">
    <testcase name="offline" classname="lifecycle" time="0.000">
      <error message="The registry cannot be reached." type="inconclusive"><![CDATA[INCONCLUSIVE  offline
  The registry cannot be reached.

  Next: Run it again.

]]></error>
    </testcase>
    <testcase name="typo" classname="lifecycle" time="0.000">
      <error message="typo/scenario.yaml:3: unknown key &#34;chrat&#34;" type="invalid"><![CDATA[INVALID  typo
  typo/scenario.yaml:3: unknown key "chrat"
    did you mean "chart"?

  Next: Correct that, and check it with lifecycle list, which needs no cluster.

]]></error>
    </testcase>
  </testsuite>
</testsuites>
