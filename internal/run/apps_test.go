package run

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
)

func TestAppsWithDependencies(t *testing.T) {
	t.Parallel()
	h := shared(t)
	t.Run("they are installed first, and their faults are their own", func(t *testing.T) {
		t.Parallel()
		r := run(t, h, "apps/shop")
		expectMention(t, expect(t, r, judge.Pass).Unchecked, "its dependency refused was not installed")
		if !object(t, r, "ConfigMap/leak").Survived() || object(t, r, "ConfigMap/shop").Survived() {
			t.Error("the dependency's object must stay, and the app's must go")
		}
	})
	t.Run("a failed install says nothing while one is missing", func(t *testing.T) {
		t.Parallel()
		expectMention(t, expect(t, run(t, h, "apps/needy"), judge.Inconclusive).Reasons, "its dependency refused was not installed")
	})
}
