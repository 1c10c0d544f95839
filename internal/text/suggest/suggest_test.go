package suggest_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

var known = []string{"kind", "embedded", "hook-serviceaccount", "a"}

func TestNearest(t *testing.T) {
	for name, want := range map[string]string{
		"kind":                "kind",
		"KIND":                "kind",
		"knid":                "kind",
		"embeded":             "embedded",
		"hook-service-accont": "hook-serviceaccount",
		"hook-serviceacc":     "hook-serviceaccount",
		"minikube":            "",
		"b":                   "", // nothing of it would be left
		"":                    "",
	} {
		if got := suggest.Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestOneOf(t *testing.T) {
	if err := suggest.OneOf("cluster", "kind", known); err != nil {
		t.Error(err)
	}
	const all = "; it is one of: kind, embedded, hook-serviceaccount, a"
	for name, want := range map[string]string{
		"Kind":                   `unknown cluster "Kind"; did you mean "kind"?`,
		"mini\x1bkube":           `unknown cluster "mini\x1bkube"` + all,
		strings.Repeat("x", 200): `unknown cluster "` + strings.Repeat("x", 80) + `"` + all,
	} {
		if err := suggest.OneOf("cluster", name, known); err == nil || err.Error() != want {
			t.Errorf("error %v, want %s", err, want)
		}
	}
}
