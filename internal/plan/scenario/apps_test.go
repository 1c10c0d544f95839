package scenario_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

const fluxKustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps}
spec: {path: apps, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`

func TestEachAppIsAScenario(t *testing.T) {
	enterRepository(t, tree{
		".lifecycle.yaml":   "values: {all: true}\ncharts: [{name: web, values: {own: true}}]",
		"cluster/apps.yaml": fluxKustomization, "apps/kustomization.yaml": "resources: [web.yaml, db.yaml]",
		"apps/web.yaml": helmRelease + "  dependsOn: [{name: db}]\n", "apps/db.yaml": with(helmRelease, "web", "db"),
		"apps/old.yaml": with(helmRelease, "web", "old"), "bootstrap/helmfile.yaml": "releases: []",
		"unused/db/Chart.yaml": chart("db"), "tests/scenario.yaml": "{manifests: [..], app: web}",
	})
	got := load(t, scenario.Overrides{}, ".")
	equal(t, names(got), []string{"web", "db", "tests", "unused/db"})
	web := got[0]
	equal(t, []any{web.Values, web.Requires[0].Values}, []any{values{"all": true, "own": true, "size": 1.0}, values{"size": 1.0}})
	equal(t, []string{web.Requires[0].Release, got[2].Release, got[2].Requires[0].Release}, []string{"db", "web", "db"})
	for i, file := range []string{"apps/old.yaml", "bootstrap/helmfile.yaml"} {
		equal(t, strings.HasPrefix(web.Gaps[i].Message, "what "+file+" declares was not installed"), true)
	}

	tree{"tests/scenario.yaml": "{manifests: [..], app: webb}"}.Write(t, ".")
	wantMistake(t, "tests", `unknown app "webb"; did you mean "web"?`)
}

func TestAnAppOfAnotherRepositoryIsLeftOut(t *testing.T) {
	enterRepository(t, tree{
		"cluster/apps.yaml": with(fluxKustomization, "flux-system", "other") + "---\napiVersion: source.toolkit.fluxcd.io/v1\n" +
			"kind: GitRepository\nmetadata: {name: other}\nspec: {url: 'https://example.com/other'}\n",
		"_other/apps/web.yaml": helmRelease,
	})
	got := load(t, scenario.Overrides{}, "cluster")
	if len(got) != 1 || got[0].LeftOut == nil {
		t.Fatalf("got %+v", got)
	}
	tree{".lifecycle.yaml": "sources: [{name: 'https://example.com/*', path: _other}]"}.Write(t, ".")
	equal(t, names(load(t, scenario.Overrides{}, "cluster")), []string{"web"})
}
