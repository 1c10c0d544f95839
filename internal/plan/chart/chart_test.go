package chart_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/release"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func metadata(name, rest string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: 1.0.0\n%s", name, rest)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func hook(name string, weight int) string {
	return configMap(name) + fmt.Sprintf("  annotations: {helm.sh/hook: pre-delete, helm.sh/hook-weight: '%d'}\n", weight)
}

// shop loads the chart in the tree's folder "shop", which needs no Chart.yaml of its own.
func shop(t *testing.T, tree testfiles.Tree) chart.Release {
	t.Helper()
	files := testfiles.Tree{"shop/Chart.yaml": metadata("shop", "")}
	maps.Copy(files, tree)
	files.Enter(t)
	c, err := chart.Load(scenario.Chart{Ref: "shop"})
	must(t, err)
	return chart.Release{Chart: c, Release: "mine", Namespace: "here"}
}

func expectObjects(t *testing.T, set *manifest.Set, want ...string) {
	t.Helper()
	var got []string
	for _, doc := range set.Docs {
		text := fmt.Sprintf("%s %s:%d", doc.GetName(), doc.Source.File, doc.Source.Line)
		if doc.Hook != nil {
			text += " hook"
		}
		if doc.FromCRDs {
			text += " crds"
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
}

func TestLoadRefuses(t *testing.T) {
	for want, text := range map[string]string{
		"shop: a library chart cannot be installed":                                      "type: library",
		"shop: dependency db in Chart.yaml: it has no repository, and charts/db is miss": "dependencies: [{name: db}]",
		"shop: dependency shop in Chart.yaml: shop depends on itself":                    localDependency("shop"),
		"shop: dependency db in Chart.yaml: lstat db":                                    localDependency("db"),
		"shop: cannot load Chart.yaml":                                                   "dependencies: [",
	} {
		testfiles.Tree{"shop/Chart.yaml": metadata("shop", text)}.Enter(t)
		if _, err := chart.Load(scenario.Chart{Ref: "shop"}); !strings.HasPrefix(fmt.Sprint(err), want) || chart.Unreachable(err) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestObjectsComeInHelmsOrderWithTheirLines(t *testing.T) {
	r := shop(t, testfiles.Tree{
		"shop/crds/widgets.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n" +
			"metadata: {name: widgets.x.io}\n" +
			"spec: {group: x.io, names: {kind: Widget}, versions: [{name: v1}]}",
		"shop/templates/NOTES.txt":  "Not YAML: [",
		"shop/templates/hooks.yaml": hook("c", 0) + "---\n" + hook("a", 10) + "---\n" + hook("b", 0),
		"shop/templates/a.yaml": "{{ if .Capabilities.APIVersions.Has \"x.io/v1/Widget\" }}\r\n" +
			configMap("{{ .Release.Name }}-{{ .Release.Namespace }}-{{ .Capabilities.KubeVersion.Minor }}") + "{{ end }}",
		"shop/templates/z.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: account}",
	})
	set, err := r.Prerender("1.31.4")
	must(t, err)
	expectObjects(t, set, "widgets.x.io crds/widgets.yaml:0 crds", "account templates/z.yaml:2", "mine-here-31 templates/a.yaml:3",
		"b templates/hooks.yaml:14 hook", "c templates/hooks.yaml:2 hook", "a templates/hooks.yaml:8 hook")
	if text := set.Files["templates/a.yaml"]; !strings.Contains(text, "Widget\" }}\napiVersion") {
		t.Errorf("the template's text is %q", text)
	}
}

func TestSubcharts(t *testing.T) {
	r := shop(t, testfiles.Tree{
		"shop/Chart.yaml": metadata("shop",
			"dependencies: [{name: db, version: 1.0.0, alias: store, condition: store.enabled, repository: 'file://../db'}]"),
		"db/Chart.yaml":         metadata("db", ""),
		"db/values.yaml":        "name: default",
		"db/templates/map.yaml": configMap("{{ .Values.name }}"),
	})
	// In this order, a rendering that changed the loaded chart would spoil the next.
	for _, test := range []struct {
		store map[string]any
		want  []string
	}{
		{map[string]any{"enabled": false}, nil},
		{map[string]any{"name": "given"}, []string{"given charts/store/templates/map.yaml:2"}},
		{map[string]any{}, []string{"default charts/store/templates/map.yaml:2"}},
	} {
		r.Values = map[string]any{"store": maps.Clone(test.store)}
		set, err := r.Prerender("1.34.3")
		must(t, err)
		expectObjects(t, set, test.want...)
		if diff := cmp.Diff(map[string]any{"store": test.store}, r.Values); diff != "" {
			t.Errorf("the values changed:\n%s", diff)
		}
	}
}

func TestPrerenderRefusesOnlyWhatNoClusterWouldRender(t *testing.T) {
	const lookup = `{{ (lookup "v1" "Secret" "here" "db").data.password }}`
	for name, test := range map[string]struct{ template, other, want string }{
		"a required value": {
			template: "\n" + `{{ required "give a name" .Values.name }}`,
			want:     "shop/templates/a.yaml:2: the chart does not render: give a name",
		},
		"a syntax error": {
			template: lookup + "{{ nope }}",
			want:     `shop/templates/a.yaml:1: the chart does not render: function "nope" not defined`,
		},
		"an object with no name": {
			template: "apiVersion: v1\nkind: ConfigMap",
			want: "shop/templates/a.yaml:1: the ConfigMap lacks metadata.name, or it is not a string " +
				"(the line is that of the rendered object)",
		},
		"a lookup":                  {template: lookup},
		"a lookup that is included": {template: `{{ include "password" . }}`, other: `{{ define "password" }}` + lookup + "{{ end }}"},
		"a lookup elsewhere": {
			template: `{{ fail "no" }}`, other: `{{ define "password" }}` + lookup + "{{ end }}",
			want: "shop/templates/a.yaml:1: the chart does not render: no",
		},
		"a missing API": {
			template: `{{ if not (.Capabilities.APIVersions.Has "x.io/v1") }}{{ fail "install x" }}{{ end }}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := testfiles.Tree{"shop/templates/a.yaml": test.template, "shop/templates/_other.tpl": test.other}
			set, err := shop(t, files).Prerender("1.34.3")
			if set != nil || (err == nil) != (test.want == "") || err != nil && err.Error() != test.want {
				t.Errorf("got %v, %v; want the error %q", set, err, test.want)
			}
		})
	}
}

func TestStoredHasWhatHelmRendered(t *testing.T) {
	r := shop(t, testfiles.Tree{"shop/templates/a.yaml": configMap("{{ randAlpha 5 }}"), "shop/templates/hook.yaml": hook("h", 0)})
	set, err := r.Stored(&release.Release{
		Info:     &release.Info{},
		Manifest: "---\n# Source: shop/templates/a.yaml\n" + configMap("qwert"),
		Hooks:    []*release.Hook{{Name: "h", Path: "shop/templates/hook.yaml", Manifest: hook("h", 0)}},
	})
	must(t, err)
	expectObjects(t, set, "qwert templates/a.yaml:2", "h templates/hook.yaml:2 hook")
}

func TestAHookKnowsThatTheNotesPointToItsLog(t *testing.T) {
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: here-token, annotations: {helm.sh/hook: post-install}}}"
	for notes, want := range map[string]bool{
		"kubectl logs job/{{ .Release.Namespace }}-token | grep Token": true,
		"kubectl -n here logs \\\n  --selector job-name=here-token":    true,
		"kubectl logs job/here-token-rotator":                          false,
		"kubectl logs deploy/web\nkubectl get job here-token":          false,
	} {
		r := shop(t, testfiles.Tree{"shop/templates/job.yaml": job, "shop/templates/NOTES.txt": notes})
		r.Namespace = "here"
		set, err := r.Prerender("1.34.3")
		must(t, err)
		if got := set.Docs[0].LogIsInNotes; got != want {
			t.Errorf("%q: got %t", notes, got)
		}
	}
}

func TestStrings(t *testing.T) {
	r := shop(t, testfiles.Tree{"shop/values.yaml": "a: replaced\nb: [{c: nested}, 1, true]"})
	r.Values = map[string]any{"a": "given"}
	if got := slices.Sorted(maps.Keys(r.StringValues())); !slices.Equal(got, []string{"given", "nested"}) {
		t.Errorf("got %q", got)
	}
}

func TestRandomWords(t *testing.T) {
	r := shop(t, testfiles.Tree{"shop/templates/maps.yaml": configMap("fixed") + "---\n" +
		hook("seed-{{ randAlpha 9 | lower }}-job", 0) + "---\n" +
		hook("drop-{{ .Release.Namespace | sha256sum | trunc 9 }}-job", 0)})
	first, err := r.Prerender("1.34.3")
	must(t, err)
	r.Namespace = "there"
	second, err := r.Prerender("1.34.3")
	must(t, err)
	want := []string{first.Docs[1].GetName()[5:14], first.Docs[2].GetName()[5:14]}
	if got := chart.RandomWords(first, second); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func localDependency(name string) string {
	return "dependencies: [{name: " + name + ", repository: 'file://../" + name + "'}]"
}
