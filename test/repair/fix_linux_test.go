package repair

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// closing is a pre-delete hook with the default account. Each of its denials hides the next.
const closing = `{{- range list "close" }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  namespace: {{ $.Release.Namespace }}
  annotations: {helm.sh/hook: pre-delete, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command: [bash, -ec, "kubectl get services; kubectl get deployments; {{ $.Values.more }}"]
{{- end }}
`

func TestFix(t *testing.T) {
	dir := enter(t, tree{
		"shop/Chart.yaml": chart("shop"), "shop/templates/close.yaml": closing,
		// Once this one runs, it fails in a way that no edit helps.
		"hoard/Chart.yaml": chart("hoard"), "hoard/templates/close.yaml": strings.Replace(closing, "pre-delete", "pre-uninstall", 1),
		"hoard/values.yaml": "more: exit 1",
	})
	contains(t, lifecycle(t, 1, "run shop").out, "lifecycle fix can repair ")
	got := lifecycle(t, 1, "fix shop hoard --parallel 2 --write")
	contains(t, got.out, "--- a/shop/templates/close.yaml", "+kind: Role\n", "resources: [deployments]",
		"serviceAccountName: {{ $.Release.Name }}-{{ . }}")
	contains(t, got.err, "repaired: shop: rbac-denied Job/shop-close",
		"left: hoard: hook-annotation Job/hoard-close: its edit was taken back, since it brought up hook-failed")
	if strings.Contains(got.out, "hoard") || testfiles.Read(t, filepath.Join(dir, "shop/templates/close.yaml")) == closing {
		t.Errorf("the diff is:\n%s", got.out)
	}
	equal(t, lifecycle(t, 0, "fix shop --write").out, "")
}

func TestFixRepairsEachChartOfAStack(t *testing.T) {
	const kept = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n" +
		"  namespace: {{ .Release.Namespace }}\n  annotations:\n    helm.sh/hook: post-delete\n"
	enter(t, tree{
		".git/HEAD": "", "base/Chart.yaml": chart("base"), "base/templates/a.yaml": kept,
		"shop/Chart.yaml": chart("shop"), "shop/templates/a.yaml": kept,
		"prod.yaml": `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: base}, spec: {source: {path: base}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec: {chart: {spec: {chart: shop, sourceRef: {kind: GitRepository, name: here}}}}
`,
	})
	contains(t, lifecycle(t, 1, "run prod.yaml --save-scenario saved").out,
		"(release base)", "(release shop)", "fix: shop/templates/a.yaml")
	contains(t, lifecycle(t, 0, "run saved").out, "REPRODUCED")
	contains(t, lifecycle(t, 0, "fix prod.yaml --write").out, "--- a/base/templates/a.yaml", "--- a/shop/templates/a.yaml")
	lifecycle(t, 0, "run prod.yaml")
}

func TestFixRepairsTheAppsOfARepository(t *testing.T) {
	const kept = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kept\n  annotations:\n    helm.sh/hook: post-delete\n"
	enter(t, tree{
		".git/HEAD": "", "charts/shop/Chart.yaml": chart("shop"),
		"charts/shop/templates/a.yaml": "{{- if .Values.patched }}\n" + kept + "{{- end }}\n",
		"cluster/apps.yaml": `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps}
spec:
  path: apps
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  patches: [{target: {kind: HelmRelease}, patch: "- {op: add, path: /spec/values, value: {patched: true}}"}]
`,
		"apps/shop.yaml": `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec: {chart: {spec: {chart: charts/shop, sourceRef: {kind: GitRepository, name: flux-system}}}}
`,
	})
	contains(t, lifecycle(t, 0, "fix . --write").out, "--- a/charts/shop/templates/a.yaml", "+    helm.sh/hook-delete-policy")
}
