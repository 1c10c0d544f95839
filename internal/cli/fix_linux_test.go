package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/testfiles"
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
	contains(t, got.out, "--- a/shop/templates/close.yaml", "+kind: Role\n", "resources: [deployments]", "serviceAccountName: {{ $.Release.Name }}-{{ . }}")
	contains(t, got.err, "repaired: shop: rbac-denied Job/shop-close", "left: hoard: hook-annotation Job/hoard-close: its edit was taken back, since it brought up hook-failed")
	if strings.Contains(got.out, "hoard") || testfiles.Read(t, filepath.Join(dir, "shop/templates/close.yaml")) == closing {
		t.Errorf("the diff is:\n%s", got.out)
	}
	equal(t, lifecycle(t, 0, "fix shop --write").out, "")
}

func TestASavedScenarioHoldsWhatWasPlanted(t *testing.T) {
	chart, err := filepath.Abs("../../scenarios/cleanup-finds-nothing/chart")
	if err != nil {
		t.Fatal(err)
	}
	enter(t, tree{})
	lifecycle(t, 1, "run "+chart+" --save-scenario saved")
	contains(t, testfiles.Read(t, "saved/planted.yaml"), "name: ledger-shop-0", "name: shop-backup")
	if out := lifecycle(t, 0, "run saved").out; !strings.Contains(out, "REPRODUCED") || strings.Contains(out, "probe planted") {
		t.Errorf("got:\n%s", out)
	}
}
