package appset

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

var update = flag.Bool("update", false, "rewrite testdata/applications.yaml")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack returns the folder of the test repository, and an environment with it and its cluster.
func unpack(t *testing.T) (string, Environment) {
	archive, err := txtar.ParseFile("testdata/repository.txtar")
	must(t, err)
	files, err := txtar.FS(archive)
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, files))
	env := Environment{Checkout: func(string, string) (string, error) { return dir, nil }}
	must(t, yaml.Unmarshal([]byte(testfiles.Read(t, filepath.Join(dir, "cluster.yaml"))), &env.Cluster))
	return dir, env
}

func TestExpand(t *testing.T) {
	dir, env := unpack(t)
	sets, err := manifest.Load(dir, []string{filepath.Join(dir, "sets.yaml")})
	must(t, err)
	var all strings.Builder
	for _, set := range sets.Docs {
		body, err := set.MarshalJSON()
		must(t, err)
		expansion, err := Expand(kube.Decode[struct{ Spec Spec }](body).Spec, "argocd", env)
		if err != nil || expansion.LeftOut != nil {
			t.Errorf("%s: %v, left out: %q", set.GetName(), err, expansion.LeftOut)
		}
		for _, app := range expansion.Applications {
			text, err := yaml.Marshal(app.Object)
			must(t, err)
			fmt.Fprintf(&all, "---\n%s", text)
		}
	}
	testfiles.CheckGenerated(t, "testdata/applications.yaml", all.String(), *update)
}

func TestWhatCannotBeExpanded(t *testing.T) {
	_, env := unpack(t)
	const named, one = "template: {metadata: {name: 'a-{{x}}'}}", "{list: {elements: [{x: a}]}}"
	for _, test := range []struct{ spec, want string }{
		{named, "spec: it has no generators"},
		{"generators: [{lsit: {}}]", `spec.generators.lsit: unknown generator "lsit"; did you mean "list"?`},
		{"generators: [{list: {elements: a}}]", "spec.generators.list: Elements of a generator cannot be of the type string"},
		{"generators: [{list: {elements: [{x: 1}]}}]", `elements.x: without goTemplate, the parameter "x" must be a string`},
		{"generators: [" + one + "," + one + "], " + named, `spec.template.metadata.name: it makes two Applications named "a-a"`},
		{"generators: [" + one + "]", "its template gives an Application no name"},
		{"generators: [{matrix: {generators: [" + one + "]}}]", "a matrix takes 2 generators, and this has 1"},
		{"generators: [{matrix: {generators: [" + one + ", {list: {elements: [{x: b}]}}]}}]", `give "x" different values`},
		{"generators: [{merge: {generators: [" + one + "," + one + "]}}]", "a merge takes mergeKeys"},
		{"generators: [{git: {files: [{path: ../*}]}}]", "it is outside the repository"},
		{"generators: [{git: {files: [{path: sets.yaml}, {path: '[a'}]}}]", "syntax error in pattern"},
		{"goTemplate: true, generators: [" + one + "], " + named, `spec.template.metadata.name: template:1: function "x" not defined`},
		{"goTemplate: true, generators: [" + one + "], template: {a: '{{env \"HOME\"}}'}", `function "env" not defined`},
		{"goTemplateOptions: [strict]", `spec.goTemplateOptions: unknown template option "strict"`},

		{"generators: [{pullRequest: {}}]", "left out: its pullRequest generator asks a service"},
		{"generators: [{matrix: {generators: [" + one + ", {plugin: {}}]}}]", "left out: its plugin generator"},
		{"generators: [{clusters: {selector: {matchLabels: {env: dev}}}}]", "left out: it selects clusters with env=dev; describe"},
		{
			"generators: [{clusters: {}}], template: {a: '{{metadata.labels.env}} {{metadata.annotations.url}}'}",
			"left out: it needs the cluster's annotations.url;",
		}, {
			"goTemplate: true, generators: [{clusters: {}}], template: {a: '{{ .metadata.labels.zone }}'}",
			"left out: it needs the cluster's labels.zone;",
		},
	} {
		var spec Spec
		must(t, yaml.Unmarshal([]byte("{"+test.spec+"}"), &spec))
		expansion, err := Expand(spec, "", env)
		got := "left out: " + strings.Join(expansion.LeftOut, "\n")
		if mistake, ok := errors.AsType[KeyError](err); ok {
			got = strings.Join(mistake.Path, ".") + ": " + mistake.Error()
		}
		if !strings.Contains(got, test.want) || len(expansion.Applications) > 0 {
			t.Errorf("%s\n got %s\nwant %s", test.spec, got, test.want)
		}
	}
}
