package cli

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

func TestAGapCanBeAccepted(t *testing.T) {
	enter(t, tree{
		"shop/Chart.yaml": chart("shop"),
		"shop/templates/close.yaml": strings.NewReplacer(
			"localhost/lifecycle-toolbox:1", "example.com/closer:1", "command:", "args:", "bash", "--close",
		).Replace(closing),
		"accepted.yaml": "chart: ./shop\nallow: [{gap: hook-not-run, object: Job/shop-*, reason: It is tested elsewhere.}]\n",
	})
	lifecycle(t, 3, "run shop")
	contains(t, lifecycle(t, 0, "run accepted.yaml").out, "PASS  accepted", "(allowed: It is tested elsewhere.)")
}
