package scenario_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

// argoApp returns an Application of a path in this repository.
func argoApp(name string, wave int, path string) string {
	const format = "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n" +
		"metadata:\n  name: %s\n  annotations: {argocd.argoproj.io/sync-wave: '%d'}\n" +
		"spec:\n  destination: {namespace: prod}\n  source: {repoURL: here, path: %s}\n"
	return fmt.Sprintf(format, name, wave, path)
}

// outline returns the name of each scenario at a path, with its dependencies and whether it can run, sorted.
func outline(t *testing.T, path string) []string {
	t.Helper()
	scenarios, err := scenario.Load([]string{path}, scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, s := range scenarios {
		line := s.Name
		for _, required := range s.Requires {
			line += " after " + required.Release
		}
		switch {
		case s.Err != nil:
			line += " is invalid"
		case s.LeftOut != nil:
			line += " is left out"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestEachApplicationIsOneScenario(t *testing.T) {
	children := argoApp("db", 0, "charts/db") + argoApp("shop", 1, "charts/shop") + argoApp("gone", 0, "absent") +
		argoApp("custom", 0, "charts/custom, plugin: {}")
	for name, files := range map[string]tree{
		"in a folder":     {"root.yaml": argoApp("root", 0, "apps"), "apps/all.yaml": children},
		"without a root":  {"apps/all.yaml": children},
		"beside the root": {"apps/root.yaml": argoApp("root", 0, "apps"), "apps/all.yaml": children},
		"in a kustomization": {
			"root.yaml": argoApp("root", 0, "apps"), "apps/kustomization.yaml": "resources: [all.yaml]", "apps/all.yaml": children,
		},
		"in a chart": {
			"root.yaml": argoApp("root", 0, "apps"), "apps/Chart.yaml": chart("apps"), "apps/templates/all.yaml": children,
		},
		"in a chart alone": {"apps/Chart.yaml": chart("apps"), "apps/templates/all.yaml": children},
		"in a chart of a chart": {
			"top/Chart.yaml": chart("top"), "top/templates/root.yaml": argoApp("root", 0, "apps"),
			"apps/Chart.yaml": chart("apps"), "apps/templates/all.yaml": children,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files[".git/HEAD"] = ""
			for _, name := range []string{"db", "shop", "custom", "unused"} {
				files["charts/"+name+"/Chart.yaml"] = chart(name)
			}
			files.Enter(t)
			apps := []string{"custom is left out", "db", "gone is invalid", "shop after db"}
			equal(t, outline(t, "."), append(apps, "unused"))
			equal(t, outline(t, "apps"), apps)
		})
	}
}

func TestManyEarlierWavesAreAGap(t *testing.T) {
	all := argoApp("last", 1, "shop")
	for i := range 9 {
		all += strings.Replace(argoApp(fmt.Sprint("app", i), 0, "shop"), "prod", fmt.Sprint("team", i), min(i, 1))
	}
	tree{".git/HEAD": "", "apps/all.yaml": all, "shop/Chart.yaml": chart("shop")}.Enter(t)
	last := load(t, scenario.Overrides{}, "apps")[9]
	equal(t, []any{last.Name, len(last.Requires), last.Requires[0].Release}, []any{"last", 1, "app0"})
	equal(t, last.Declared.Gaps[0].Message, "Application/last did not wait for 8 of the Applications in earlier sync waves")
}

const clusterSet = `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: addons}
spec:
  generators:
    - clusters: {selector: {matchLabels: {addons: "on"}}}
  template:
    metadata: {name: "shop-{{name}}"}
    spec:
      source:
        repoURL: here
        path: shop
        helm: {valueFiles: ["../{{metadata.annotations.base}}envs/{{metadata.annotations.env}}.yaml"]}
`

func TestTheScenarioDescribesTheCluster(t *testing.T) {
	dir := tree{
		".git/HEAD": "", "sets/all.yaml": clusterSet, "shop/Chart.yaml": chart("shop"), "envs/prod.yaml": "size: big",
	}.Enter(t)
	equal(t, outline(t, "sets"), []string{"addons is left out"})

	tree{".lifecycle.yaml": `argoCluster: {name: north, labels: {addons: "on"}, annotations: {env: prod, base: ""}}`}.Write(t, dir)
	s := load(t, scenario.Overrides{}, "sets")[0]
	equal(t, []any{s.Name, s.Values}, []any{"shop-north", values{"size": "big"}})
	if !slices.Contains(s.Inputs, filepath.Join(dir, "envs/prod.yaml")) {
		t.Errorf("the inputs are %s", s.Inputs)
	}
}

func TestAMistakeInAnApplicationSetIsReported(t *testing.T) {
	tree{
		"key.yaml":      strings.Replace(clusterSet, "valueFiles", "valuesFiles", 1),
		"selector.yaml": strings.Replace(clusterSet, "matchLabels", "matchLabel", 1),
		"version.yaml":  strings.Replace(clusterSet, "argoproj.io", "argoproj.com", 1),
	}.Enter(t)
	wantMistake(t, "key.yaml", `key.yaml:13: ApplicationSet/addons: unknown key "spec.template.spec.source.helm.valuesFiles"`)
	wantMistake(t, "selector.yaml", `selector.yaml:6: ApplicationSet/addons: unknown key`)
	wantMistake(t, "version.yaml", `version.yaml:1: ApplicationSet/addons: unknown apiVersion`)
}
