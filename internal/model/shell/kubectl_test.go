package shell

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestResourceTypes(t *testing.T) {
	for want, args := range map[string][]string{
		"hr":               {"sh", "-c", `kubectl -n "$NS" patch hr shop --type merge -p '{}'`},
		"vlogs vmagents":   {"delete", "vlogs,vmagents", "--all"},
		"deploy sts":       {"sh", "-c", "timeout 5 /bin/kubectl rollout restart deploy/a sts/b"},
		"pvc":              {"sh", "-c", "kubectl label pvc/a example.com/tier=gold"},
		"jobs.batch cm":    {"sh", "-c", "kubectl get -o name Jobs.batch | xargs kubectl delete; kubectl delete -l a=b cm"},
		"pod certificates": {"sh", "-c", "kubectl wait --for delete pod/a\nT=certificates; kubectl get $T"},
		"":                 {"sh", "-c", "echo delete hr; kubectl delete -f /manifests/; helm get values shop"},
	} {
		script := Of(&corev1.PodSpec{Containers: []corev1.Container{{Args: args}}}, nil)
		if got := script.ResourceTypes(); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q has the types %q, want %q", args, got, want)
		}
	}
}
