//go:build kind

package scenarios_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/e2e"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// sample is what -short runs: a hook that is denied, a claim's volume, a webhook that is down, and a probe.
var sample = []string{
	"cleanup-hook-cannot-wait", "statefulset-claims-stay", "webhook-blocks-uninstall", "cleanup-cannot-run-twice",
}

// TestParity runs every folder once on each cluster, and compares the
// findings. The two differ in parallelism, so that scenarios meet different
// company: a finding that depends on its neighbours shows as a difference too.
func TestParity(t *testing.T) {
	var flags []string
	if testing.Short() {
		for _, folder := range sample {
			flags = append(flags, "--scenario="+folder)
		}
	}
	compareClusters(t, ".", printedFix, flags...)
}

// TestWebhookServerParity does the same for the scenario whose webhooks a real server answers.
func TestWebhookServerParity(t *testing.T) { compareClusters(t, withServerImage(t), allWebhooksCalled) }

func compareClusters(t *testing.T, path string, assessment e2e.Option, flags ...string) {
	onKind := runOn(t, "kind", path, assessment, append(flags, "--parallel=3"))
	t.Setenv("LIFECYCLE_NODE_IMAGE", "")
	onEmbedded := runOn(t, "embedded", path, assessment, append(flags, "--parallel=6"))

	t.Run("parity", func(t *testing.T) {
		compared := 0
		for name, want := range onKind {
			// A scenario's "only" may keep it to one of the two.
			if got, ran := onEmbedded[name]; ran {
				compared++
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s has other findings on embedded (-kind +embedded):\n%s", name, diff)
				}
			}
		}
		t.Logf("compared %d scenarios; %d ran on kind and %d on embedded", compared, len(onKind), len(onEmbedded))
		if compared == 0 {
			t.Error("no scenario ran on both clusters")
		}
	})
}

// runOn returns the check, code, severity and object of each finding, by scenario.
func runOn(t *testing.T, cluster, path string, assessment e2e.Option, flags []string) map[string][]string {
	var mu sync.Mutex
	findings := map[string][]string{}
	t.Run(cluster, func(t *testing.T) {
		// The environment outranks flags, and must not make both sides the same.
		t.Setenv("LIFECYCLE_CLUSTER", cluster)
		if output := os.Getenv("LIFECYCLE_OUTPUT"); output != "" {
			t.Setenv("LIFECYCLE_OUTPUT", filepath.Join(output, cluster))
		}
		suite := e2e.New(append(flags, "--pull=never")...)
		t.Cleanup(func() {
			if _, err := suite.Finish(context.Background(), nil); err != nil {
				t.Error(err)
			}
		})
		suite.Test(t, path, assessment, e2e.Assess("cluster", func(t *testing.T, _ *record.Recording, result assert.Result) {
			if result.Cluster != cluster {
				t.Fatalf("ran on %s, want %s", result.Cluster, cluster)
			}
			var found []string
			for _, f := range result.Findings {
				found = append(found, fmt.Sprint(f.Check, " ", f.Code, " ", f.Severity, " ", f.ID.Object))
			}
			slices.Sort(found)
			mu.Lock()
			defer mu.Unlock()
			findings[result.Name] = found
		}))
	})
	return findings
}
