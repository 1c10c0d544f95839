package glob

import "testing"

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, text string
		want          bool
	}{
		{"*", "Job/cleanup", true},
		{"docker.io/*:1", "docker.io/bitnami/kubectl:1", true},
		{"docker.io/*", "dockerXio/kubectl", false},
		{"Job/clean", "Job/cleanup", false},
		{"Pod/web-?", "Pod/web-0", true},
		{"Pod/web-[0-2]", "Pod/web-3", false},
		{"Pod/web-[0-2]", "Pod/web-2", true},
		{"[::1]:5000/*", "[::1]:5000/app", true},
		{"open[*", "open[bracket", true},
		{"", "Job/cleanup", false},
	} {
		if got := Match(test.pattern, test.text); got != test.want {
			t.Errorf("Match(%q, %q) = %v", test.pattern, test.text, got)
		}
	}
}
