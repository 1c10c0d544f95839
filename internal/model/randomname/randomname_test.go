package randomname

import (
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestMask(t *testing.T) {
	known := Facts{Namespaces: []string{"test-b4n9q", "test-b4n9q-other"}, Words: []string{"aqiux"}}
	guessing := Facts{Release: &record.Release{
		Name:      "shop-h264",
		Files:     map[string]string{"job.yaml": "create secret generic x509-$RANDOM"},
		Manifests: []record.Manifest{{Body: []byte(`["k8s1x2", "backup-20260101"]`)}},
	}}
	for _, test := range []struct {
		name  string
		facts Facts
		want  string
	}{
		{"reader-test-b4n9q-other", known, "reader-*"},
		{"hook-aqiux", known, "hook-*"},
		{"pvc-0b1e5c3a-1f2d-4c6b-9a7e-3d5f7b9c1e2a", known, "pvc-*"},
		{"lock-18342", known, "lock-18342"},
		{"run-x7k2p", Facts{GenerateName: "run-"}, "run-*"},
		{"lock-18342", Facts{Release: &record.Release{}}, "lock-18342"},
		{"shop-h264-oauth2-grpc-0", guessing, "shop-h264-oauth2-grpc-0"},
		{"x509-18342", guessing, "x509-*"},
		{"lock-cleanup-bqxzv", guessing, "lock-cleanup-*"},
		{"web-5d8f7c9b6a", guessing, "web-*"},
		{"k8s1x2", guessing, "k8s1x2"},
		{"backup-20260101", guessing, "backup-*"},
	} {
		if got := Mask(test.name, test.facts); got != test.want {
			t.Errorf("Mask(%q) = %q, want %q", test.name, got, test.want)
		}
	}
}

func TestAlike(t *testing.T) {
	for _, test := range []struct {
		a, b                   string
		sameTemplateLine, want bool
	}{
		{"migrate-20260101", "migrate-20260102", false, true},
		{"migrate-5d8f7c9", "migrate-abcdef1", false, true},
		{"lock-*", "lock-18342", false, true},
		{"lock-*", "lock-holder", false, false},
		{"data-0", "data-1", true, false},
		{"hook-aqiux", "hook-oeuab", true, true},
		{"hook-aqiux", "hook-oeuab", false, false},
		{"alpha", "gamma", true, false},
		{"hook-x7k2p", "hook-x7k2p-2", true, false},
	} {
		if got := Alike(test.a, test.b, test.sameTemplateLine); got != test.want {
			t.Errorf("Alike(%q, %q, %t) = %t", test.a, test.b, test.sameTemplateLine, got)
		}
	}
}
