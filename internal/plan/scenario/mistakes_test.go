package scenario_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

const helmRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: prod
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/shop
      sourceRef: {kind: GitRepository, name: here}
  values:
    size: 1
`

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web
spec:
  project: default
  destination: {namespace: prod}
  source:
    repoURL: https://example.com/gitops.git
    path: charts/shop
    helm:
      valueFiles: [values.yaml]
`

func with(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

// enterRepository works in a repository that has a chart and the given files.
func enterRepository(t *testing.T, trees ...tree) {
	all := tree{".git/HEAD": "", "charts/shop/Chart.yaml": chart("shop")}
	for _, files := range trees {
		maps.Copy(all, files)
	}
	all.Enter(t)
}

// wantMistake fails the test unless loading a path gives an error, or an invalid scenario, that holds the text.
func wantMistake(t *testing.T, path, want string) {
	t.Helper()
	scenarios, err := scenario.Load([]string{path}, scenario.Overrides{})
	for _, s := range scenarios {
		err = errors.Join(err, s.Err)
	}
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("loading %s gives %v\nwant %s", path, err, want)
	}
}

func TestAMistakeInADeclarationNamesItsFileAndLine(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}\n"
	for name, test := range map[string]struct{ text, want string }{
		"indentation":     {with(helmRelease, "  interval", " interval"), ":8: invalid YAML: mapping values are not allowed"},
		"late in a block": {helmRelease + " install: {}\n", ":14: invalid YAML: did not find expected key"},
		"tab":             {with(helmRelease, "    size", "\tsize"), ":13: this line is indented with a tab"},
		"third document":  {configMap + "---\n" + configMap + "---\n" + helmRelease + " x: y\n", ":22: invalid YAML"},
		"no space":        {with(helmRelease, "kind: ", "kind:"), ":2: invalid YAML"},
		"Latin-1":         {helmRelease + "# caf\xe9\n", ":14: this is not UTF-8 text"},
		"no name":         {with(helmRelease, "  name: web\n", ""), ":1: the HelmRelease lacks metadata.name"},
		"no kind":         {with(helmRelease, "kind: HelmRelease\n", ""), `:1: the object lacks "kind"`},
		"no separator":    {helmRelease + configMap, `:14: "apiVersion" is already given on line 1; put "---" between`},
		"key twice":       {helmRelease + "  values: {}\n", `:14: "values" is already given on line 12`},
		"kind":            {with(helmRelease, "HelmRelease", "HelmRelese"), `:2: HelmRelese/web: helm.toolkit.fluxcd.io has no kind`},
		"group":           {with(helmRelease, "fluxcd", "flux"), `:1: HelmRelease/web: unknown apiVersion "helm.toolkit.flux.io/v2"`},
		"no version":      {with(helmRelease, "/v2", ""), `:1: HelmRelease/web: unknown apiVersion`},
		"another group":   {with(helmRelease, "helm.toolkit", "source.toolkit"), `:1: HelmRelease/web: unknown apiVersion`},
		"misspelt key": {
			with(helmRelease, "values:", "value:"), `:12: HelmRelease/web: unknown key "spec.value"; did you mean "values"?`,
		},
		"key too shallow": {
			with(helmRelease, "  values:", "values:"), `:12: HelmRelease/web: unknown key "values"; did you mean "spec.values"`,
		},
		"key too deep": {
			with(helmRelease, "  values:\n    size: 1", "      values: {}"), `:12: HelmRelease/web: unknown key "spec.chart.spec.values"`,
		},
		"Application's syntax": {with(application, "    path", "     path"), ":10: invalid YAML"},
		"Application's kind":   {with(application, "Application", "application"), `:2: application/web: argoproj.io has no kind`},
		"Application's group":  {with(application, "argoproj.io", "argoproj.com"), `:1: Application/web: unknown apiVersion`},
		"Application's key": {
			with(application, "valueFiles", "valuesFiles"), `:12: Application/web: unknown key "spec.source.helm.val`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := "apps/web/release.yaml" + test.want
			enterRepository(t, tree{"apps/web/release.yaml": test.text})
			for _, path := range []string{"apps/web/release.yaml", "apps", "."} {
				wantMistake(t, path, want)
			}

			tree{"apps/cart/release.yaml": with(helmRelease, "web", "cart")}.Write(t, ".")
			wantMistake(t, "apps", want)
			tree{"apps/cart/kustomization.yaml": "resources: [release.yaml]"}.Write(t, ".")
			wantMistake(t, "apps", want)
		})
	}
}

func TestAMistakeInAKustomizationNamesItsFileAndLine(t *testing.T) {
	const file, release = "apps/web/kustomization.yaml", "apps/web/release.yaml"
	for want, files := range map[string]tree{
		file + ":3: invalid YAML":                                {file: "resources:\n  - release.yaml\n namespace: prod\n"},
		file + `:2: unknown key "resource"; did you mean`:        {file: "namespace: prod\nresource: [release.yaml]\n"},
		file + ":2: invalid Kustomization":                       {file: "namespace: prod\nresources: release.yaml\n"},
		file + ":3: gone.yaml: no such file":                     {file: "resources:\n  - release.yaml\n  - gone.yaml\n"},
		release + ":8: invalid YAML":                             {release: with(helmRelease, "  interval", " interval")},
		release + `:14: "size" is already given on line 13`:      {release: helmRelease + "    size: 2\n"},
		release + `:12: HelmRelease/web: unknown key "spec.valu`: {release: with(helmRelease, "values:", "value:")},
		release + ":12: HelmRelease/web: spec.values must be a":  {release: with(helmRelease, "size: 1", "- size")},
		"apps/web/patch.yaml:2: this line is indented with a tab": {
			file: "resources: [release.yaml]\npatches: [{path: patch.yaml}]\n", "apps/web/patch.yaml": "spec:\n\tinterval: 1m\n",
		},
	} {
		t.Run(want, func(t *testing.T) {
			enterRepository(t, tree{file: "resources: [release.yaml]", release: helmRelease}, files)
			wantMistake(t, "apps", want)
			tree{"apps/kustomization.yaml": "resources: [web]"}.Write(t, ".")
			wantMistake(t, "apps", want)
		})
	}
}

func TestAMistakeInAReferencedFileIsReported(t *testing.T) {
	const brokenValues = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\ndata:\n\tvalues.yaml: ''\n"
	enterRepository(t, tree{
		"flux.yaml":         helmRelease + "  valuesFrom: [{kind: ConfigMap, name: extra, optional: true}]\n",
		"config/extra.yaml": brokenValues,
		"root.yaml":         with(application, "charts/shop\n    helm:\n      valueFiles: [values.yaml]", "children"),
		"children/web.yaml": with(application, "    path", "     path"),
	})
	wantMistake(t, "flux.yaml", "config/extra.yaml:6: this line is indented with a tab")
	wantMistake(t, "root.yaml", "children/web.yaml:10: invalid YAML")
}

func TestAMistakeInAHelmfileNamesItsFileAndLine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	const broken = "releases:\n  - name: web\n   chart: ./shop\n"
	enterRepository(t, tree{
		"one/prod/helmfile.yml": broken, "many/helmfile.d/web.yaml": broken, "sound/prod/helmfile.yml": "releases: []",
	})
	for _, path := range []string{"one", "one/prod/helmfile.yml", "."} {
		wantMistake(t, path, "one/prod/helmfile.yml:3: invalid YAML")
	}
	for _, path := range []string{"many", "many/helmfile.d", "."} {
		wantMistake(t, path, "many/helmfile.d/web.yaml:3: invalid YAML")
	}
	wantMistake(t, "sound", "sound/prod/helmfile.yml: a helmfile can run commands")
}

func TestLookAlikesAreNotMistakes(t *testing.T) {
	enterRepository(t, tree{
		"apps/old.yaml":   with(with(helmRelease, "/v2", "/v2beta1"), "      sourceRef", "      valuesFile: a.yaml\n      sourceRef"),
		"apps/new.yaml":   with(helmRelease, "web", "new") + "    size: 2\n  rolloutWindow: night\n",
		"apps/other.yaml": "{apiVersion: app.k8s.io/v1beta1, kind: Application, metadata: {name: other}}",
		"apps/argo.yaml":  "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}}",
		"boot/app.yaml":   with(application, "name: web", "name: {{ .name }}"),
		"docs/notes.yaml": "an Application:\n\tis not here",
	})
	got := load(t, scenario.Overrides{}, ".")
	equal(t, names(got), []string{"new", "web", "apps"})
	gaps := got[0].Declared.Gaps
	equal(t, gaps[len(gaps)-1].Message, "HelmRelease/new has the key spec.rolloutWindow, which is not known here and was ignored")
	equal(t, got[0].Values, values{"size": 2.0})
}
