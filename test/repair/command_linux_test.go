package repair

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cli"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

type tree = testfiles.Tree

func chart(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

// enter makes a fresh folder with the files the working directory, and overrides the caller's settings.
func enter(t *testing.T, files tree) string {
	t.Setenv("GITHUB_ACTIONS", "")
	t.Setenv("GITHUB_STEP_SUMMARY", "")
	t.Setenv("LIFECYCLE_OUTPUT", "")
	t.Setenv("LIFECYCLE_PROBES", "")
	t.Setenv("LIFECYCLE_CLUSTER", "embedded")
	t.Setenv("LIFECYCLE_PULL", "never")
	t.Setenv("LIFECYCLE_VARIANTS", "false") // most tests are about the values that they give
	return files.Enter(t)
}

type result struct{ out, err string }

// lifecycle runs a command line, which is split at spaces, and requires its exit status.
func lifecycle(t *testing.T, want int, line string) result {
	t.Helper()
	var out, err strings.Builder
	if got := cli.Run(t.Context(), cli.Streams{Out: &out, Err: &err}, strings.Fields(line)); got != want {
		t.Fatalf("lifecycle %s: exit status %d, want %d\n%s%s", line, got, want, &err, &out)
	}
	return result{out.String(), err.String()}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
