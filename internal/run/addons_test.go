package run

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
)

func TestAbsentAddOnsGetStandIns(t *testing.T) {
	h := shared(t)
	t.Run("their Secrets come, and their finalizers go", func(t *testing.T) {
		t.Parallel()
		r := run(t, h, "addons/secrets")
		unchecked := expect(t, r, judge.Pass).Unchecked
		for _, part := range []string{
			"Secret/tls is a stand-in", "Secret/db is a stand-in", "Secret/token is a stand-in",
			"ExternalSecret/db has no operator here, so a stand-in removed its finalizer external-secrets.io/cleanup",
		} {
			expectMention(t, unchecked, part)
		}
		if !object(t, r, "Secret/tls").Survived() || object(t, r, "Secret/token").Survived() {
			t.Error("want only cert-manager to leave its Secret")
		}
	})
	t.Run("a key that the source does not have is still missing", func(t *testing.T) {
		t.Parallel()
		result := judge.Judge(run(t, h, "addons/wrong-key"), judge.Error)
		if result.Verdict != judge.Fail {
			t.Fatalf("verdict %s: %q", result.Verdict, result.Unchecked)
		}
		expectMention(t, result.Findings[0].Evidence, "non-existent secret key: tokn")
	})
	t.Run("a controller gets the kind and the namespace that it waits for", func(t *testing.T) {
		t.Parallel()
		unchecked := expect(t, run(t, h, "addons/foreign-kind"), judge.Pass).Unchecked
		expectMention(t, unchecked, "appprojects.projects.example.com")
		expectMention(t, unchecked, "Namespace/projects is a stand-in")
	})
}
