package shell

import (
	"path"
	"slices"
	"strings"
	"testing"
)

var system = System{
	Has: func(program string) bool {
		installed := strings.Fields("sh bash kubectl grep xargs env timeout sleep find")
		return slices.Contains(installed, path.Base(program)) && !strings.HasPrefix(program, "/opt")
	},
	Read: func(file string) (string, bool) {
		script, ok := map[string]string{
			"/s/good": "#!/usr/bin/env bash\nkubectl get pods",
			"/s/bad":  "curl example.invalid",
			"/s/py":   "#!/usr/bin/env python3\n",
			"/s/lib":  "helper() { kubectl get pods; }",
			"/s/loop": "#!/s/loop\n",
		}[file]
		return script, ok
	},
	Env: map[string]string{"TOOL": "helm"},
}

func TestCanRun(t *testing.T) {
	for script, want := range map[string]bool{
		`set -e; kubectl delete pvc -l app=x --wait || true`:                true,
		`for p in $(kubectl get pods | grep x); do echo "$p jq"; done`:      true,
		`kubectl get pods | xargs -r -I {} -n 1 kubectl delete {}`:          true,
		`K="kubectl -n $NS"; $K get pods; "${KUBECTL:-kubectl}" get pods`:   true,
		`retry() { until "$@"; do sleep 1; done; }; retry kubectl get pods`: true,
		`a() { b; }; b() { :; }; trap a EXIT; trap - INT; exec 2>&1`:        true,
		`timeout 5s bash -euo pipefail -c "kubectl delete $x"`:              true,
		"kubectl apply -f - <<EOF\ncurl: text\nEOF":                         true,
		`/s/good; . /s/lib; helper`:                                         true,
		`x=$(kubectl get pods | jq .)`:                                      false,
		`kubectl get pods | xargs -n1 helm uninstall`:                       false,
		`retry() { "$@"; }; retry curl example.invalid`:                     false,
		`$TOOL uninstall x`:                 false,
		`$(cat file) x`:                     false,
		`eval "$COMMAND"`:                   false,
		`env A=1 /opt/bin/kubectl get pods`: false,
		`trap 'curl example.invalid' EXIT`:  false,
		`command -v jq`:                     false,
		`find . -exec jq . {} +`:            false,
		`echo ls | sh`:                      false,
		`sh /s/bad`:                         false,
		`/s/py`:                             false,
		`/s/loop`:                           false,
		`. /opt/bitnami/scripts/lib.sh`:     false,
		`if then`:                           false,
		"kubectl apply -f - <<EOF\nkey: $(openssl rand -hex 8)\nEOF": false,
	} {
		if got := system.CanRun([]string{"sh", "-ec", script}); got != want {
			t.Errorf("CanRun(%q) = %v", script, got)
		}
	}
}

func FuzzCanRun(f *testing.F) {
	f.Add(`a=$a$a; eval "$a"; f() { ${@:2}; }; sh -o`)
	f.Fuzz(func(t *testing.T, script string) {
		if strings.ContainsAny(script, "#\\<") || strings.Contains(script, "absent-program") {
			return
		}
		if system.CanRun([]string{"sh", "-c", "absent-program\n" + script}) {
			t.Errorf("%q hides a missing program", script)
		}
	})
}
