package shell

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestStrictDeletion(t *testing.T) {
	for script, want := range map[string]bool{
		"kubectl delete secret a":                                            true,
		"set -euo pipefail\nkubectl -n x delete cm/a\necho done":             true,
		"set -o errexit; kubectl delete -f /manifests; echo done":            true,
		"bash <<'EOF'\nset -ex\nkubectl delete cm/a\necho done\nEOF":         true,
		"kubectl delete secret a; echo done":                                 false,
		"set -e; set +e; kubectl delete secret a; echo done":                 false,
		"kubectl delete secret a --ignore-not-found=true":                    false,
		"kubectl delete secret a || true":                                    false,
		"kubectl delete secret -l a=b":                                       false,
		"kubectl delete secret --all -n a":                                   false,
		"kubectl delete secret a $FLAGS":                                     false,
		"if kubectl get secret a; then kubectl delete secret a; fi":          false,
		"kubectl get secret a || exit 0\nkubectl delete secret a":            false,
		"set -e; kubectl create secret generic a; kubectl delete secret a\n": false,
	} {
		if got := StrictDeletion(corev1.Container{Command: []string{"sh", "-c", script}}); (got != nil) != want {
			t.Errorf("%q: got %q", script, got)
		}
	}
	if StrictDeletion(corev1.Container{Image: "rancher/kubectl:1", Args: []string{"delete", "crd", "a.example.com"}}) == nil {
		t.Error("kubectl as the entrypoint is not seen")
	}
}

func TestIgnoredArguments(t *testing.T) {
	for _, test := range []struct {
		args []string
		want int
	}{
		{[]string{"-c", "kubectl apply -f a;", "kubectl apply -f b;"}, 1},
		{[]string{"-ec", "kubectl", "delete", "pod/a"}, 2},
		{[]string{"-c", "echo done", "cleanup"}, 0},
		{[]string{"-c", `exec "$@"`, "--", "kubectl", "version"}, 0},
		{[]string{"/scripts/run.sh", "a b", "c"}, 0},
	} {
		if got := IgnoredArguments(corev1.Container{Command: []string{"/bin/sh"}, Args: test.args}); len(got) != test.want {
			t.Errorf("%q: got %q", test.args, got)
		}
	}
}
