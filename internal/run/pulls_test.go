package run

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

func TestASlowRegistryIsNeitherAPassNorAFault(t *testing.T) {
	t.Parallel()
	registry := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(registry.Close)
	options := embedded
	options.Timeout = 6 * time.Second
	h := started(t, options)
	for name, annotations := range map[string]string{
		"a plain Job": "",
		"a hook":      "helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-failed",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := unpack(t, fmt.Sprintf(`-- scenario.yaml --
chart: ./chart
-- chart/Chart.yaml --
{apiVersion: v2, name: app, version: 1.0.0}
-- chart/templates/job.yaml --
apiVersion: batch/v1
kind: Job
metadata: {name: seed, namespace: "{{ .Release.Namespace }}", annotations: {%s}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "%s/seed:1"}]}}}
`, annotations, registry.Listener.Addr()))
			scenarios, err := scenario.Load([]string{filepath.Join(dir, "scenario.yaml")}, scenario.Overrides{})
			must(t, err)
			p, err := h.Plan(t.Context(), scenarios[0])
			must(t, err)
			r, err := h.Run(t.Context(), p)
			must(t, err)
			expectMention(t, expect(t, r, judge.Inconclusive).Reasons, "Job/seed took too long to pull its image")
		})
	}
}
