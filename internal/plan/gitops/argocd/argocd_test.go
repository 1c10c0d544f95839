package argocd

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

type values = map[string]any

// here begins a source in the test's repository.
const here = `repoURL: "https://example.com/me/gitops"`

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// application returns an Application whose spec begins on line 6.
func application(name, spec string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n" +
		"metadata: {name: " + name + ", finalizers: [" + kube.ResourcesFinalizer + "]}\nspec:\n  " + spec + "\n"
}

func configMap(name string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func chartFile(name string) string { return "{apiVersion: v2, name: " + name + ", version: 1.0.0}" }

// readAll implements gitops.Reader.
func readAll(dir string, set *manifest.Set, finder gitops.Finder) (all []gitops.Release) {
	for _, doc := range set.Docs {
		if !gitops.IsToolObject(doc.Unstructured) {
			continue
		}
		finder.At = userfile.Position{File: filepath.Join(dir, doc.Source.File), Line: doc.Source.Line}
		finder.StartDir = filepath.Dir(finder.At.File)
		releases, err := Read(doc.Unstructured, finder, readAll)
		if err != nil {
			releases = []gitops.Release{{Err: errorAt(finder.At, doc.Unstructured, err, nil)}}
		}
		all = append(all, releases...)
	}
	return all
}

// read returns the releases of app.yaml in a new repository, which also gets an empty chart "shop".
func read(t *testing.T, files testfiles.Tree) (string, []gitops.Release) {
	t.Helper()
	files["shop/Chart.yaml"] = chartFile("shop")
	dir := files.Enter(t)
	must(t, exec.Command("sh", "-c", "git init -q && git remote add origin git@example.com:me/gitops.git").Run())
	set, err := manifest.Load(dir, []string{filepath.Join(dir, "app.yaml")})
	must(t, err)
	return dir, readAll(dir, set, gitops.Finder{})
}

// readOne returns the one release of an Application "app" with a spec.
func readOne(t *testing.T, spec string, files testfiles.Tree) gitops.Release {
	t.Helper()
	files["app.yaml"] = application("app", spec)
	_, releases := read(t, files)
	if len(releases) != 1 {
		t.Fatalf("got %+v", releases)
	}
	return releases[0]
}

// objectsOf returns the plain objects of a release.
func objectsOf(t *testing.T, r gitops.Release) []manifest.Doc {
	t.Helper()
	must(t, r.Err)
	if r.Plain != nil {
		return r.Plain.Docs
	}
	set, err := manifest.Load(".", r.Manifests)
	must(t, err)
	return set.Docs
}

func namesOf(docs []manifest.Doc) string {
	var names []string
	for _, doc := range docs {
		names = append(names, doc.GetName())
	}
	return strings.Join(names, " ")
}

func TestDirectoryOptions(t *testing.T) {
	for options, want := range map[string]string{
		"":                                     "a b",
		"exclude: b.yml":                       "a",
		"recurse: true":                        "a b c",
		"recurse: true, exclude: 'sub/*'":      "a b",
		"recurse: true, include: '{a,*c}.y*l'": "a c",
	} {
		r := readOne(t, "source: {"+here+", path: m, directory: {"+options+"}}", testfiles.Tree{
			"m/a.yaml": configMap("a"), "m/b.yml": configMap("b"), "m/sub/c.yaml": configMap("c"), "m/empty.yaml": "",
			"m/sub/values.yaml": "replicas: 2", "m/skipped.yaml": "# +argocd:skip-file-rendering\n" + configMap("skipped"),
		})
		equal(t, options+": "+namesOf(objectsOf(t, r)), options+": "+want)
	}
}

func TestJsonnet(t *testing.T) {
	const options = "{tlas: [{name: name, value: $ARGOCD_APP_NAME}], extVars: [{name: count, value: 1+1, code: true}], libs: [lib]}"
	r := readOne(t, "source: {"+here+", path: m, directory: {jsonnet: "+options+"}}", testfiles.Tree{
		"lib/map.libsonnet": "function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}",
		"m/list.jsonnet":    "function(name) [(import 'map.libsonnet')(name + i) for i in std.range(1, std.extVar('count'))]",
		"m/one.jsonnet":     "(import 'map.libsonnet')('one')",
	})
	equal(t, namesOf(objectsOf(t, r)), "app1 app2 one")
	if !strings.Contains(fmt.Sprint(r.Inputs), "map.libsonnet") {
		t.Errorf("the inputs are %s", r.Inputs)
	}
}

func TestKustomizeOptions(t *testing.T) {
	r := readOne(t, `source:
    `+here+`
    path: k
    kustomize:
      namePrefix: new-
      namespace: prod
      images: ["web=mirror/web:*"]
      replicas: [{name: web, count: "3"}]
      commonLabels: {app: $ARGOCD_APP_NAME}
      labelWithoutSelector: true
      commonAnnotations: {owner: us}
      components: [../extra, ../absent]
      ignoreMissingComponents: true
      patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/paused, value: true}'}]`, testfiles.Tree{
		"k/kustomization.yaml": "{namePrefix: old-, resources: [web.yaml], images: [{name: web, newTag: v2}]}",
		"k/web.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n" +
			"spec: {template: {spec: {containers: [{name: c, image: web}]}}}",
		"extra/kustomization.yaml": "{kind: Component, resources: [map.yaml]}",
		"extra/map.yaml":           configMap("extra"),
	})
	docs := objectsOf(t, r)
	equal(t, namesOf(docs), "new-extra new-web")
	equal(t, docs[1].Source.File, "web.yaml")
	text, _ := docs[1].MarshalJSON()
	equal(t, strings.TrimSpace(string(text)), `{"apiVersion":"apps/v1","kind":"Deployment",`+
		`"metadata":{"annotations":{"owner":"us"},"labels":{"app":"app"},"name":"new-web","namespace":"prod"},`+
		`"spec":{"paused":true,"replicas":3,"template":{"metadata":{"annotations":{"owner":"us"}},`+
		`"spec":{"containers":[{"image":"mirror/web:v2","name":"c"}]}}}}`)
}

func TestValuesFiles(t *testing.T) {
	r := readOne(t, `project: team
  sources:
    - {`+here+`, ref: values}
    - `+here+`
      path: shop
      helm:
        ignoreMissingValueFiles: true
        valueFiles: [env/b.yaml, "env/**/*.yaml", ../$ARGOCD_APP_NAME.values, $values/all/*.yaml, /root.yaml, absent.yaml]
        parameters: [{name: project, value: $ARGOCD_APP_PROJECT_NAME}]
        fileParameters: [{name: 'a\.b', path: $values/root.yaml}]`, testfiles.Tree{
		"shop/env/a.yaml": "{a: a, b: a}", "shop/env/b.yaml": "{b: b}", "shop/env/deep/c.yaml": "{c: c}",
		"app.values": "{named: true}", "all/x.yaml": "{ref: true}", "root.yaml": "{root: true}",
		"shop/.argocd-source.yaml":     "helm: {releaseName: all, kubeVersion: 1.20.0}",
		"shop/.argocd-source-app.yaml": "{path: ignored, helm: {releaseName: own, namespace: rendered, skipSchemaValidation: true}}",
	})
	must(t, r.Err)
	equal(t, r.Values, values{
		"a": "a", "b": "a", "c": "c", "named": true, "ref": true, "root": true, "project": "team", "a.b": "{root: true}",
	})
	equal(t, []string{r.Name, r.Namespace}, []string{"own", ""})
	options := r.Sync.Template
	equal(t, []any{options.Namespace, options.KubeVersion, options.SkipSchemaValidation}, []any{"rendered", "1.20.0", true})
	equal(t, r.Unchecked, nil)
}

func TestSourcesAreOneRelease(t *testing.T) {
	files := testfiles.Tree{"one/a.yaml": configMap("a"), "two/b.yaml": configMap("b")}
	r := readOne(t, "sources: [{"+here+", path: one}, {repoURL: https://charts.invalid, chart: pg}, {"+here+", path: shop}]", files)
	equal(t, []string{r.Name, filepath.Base(r.Chart.Ref)}, []string{"app", "shop"})
	equal(t, []string{namesOf(r.Sync.Siblings[0].Objects.Docs), r.Sync.Siblings[1].Release}, []string{"a", "app"})

	docs := objectsOf(t, readOne(t, "sources: [{"+here+", path: one}, {"+here+", path: two}]", files))
	equal(t, []string{docs[0].Source.File, docs[1].Source.File}, []string{"a.yaml", "../two/b.yaml"})
}

// summary returns each release's app, with what it depends on and whether it is invalid or lacks a finalizer.
func summary(releases []gitops.Release) (lines []string) {
	for _, r := range releases {
		line := r.App
		for _, id := range r.DependsOn {
			line += " after " + id.Name
		}
		for _, app := range r.Sync.WithoutFinalizer {
			line += fmt.Sprintf(", %s:%d lacks the finalizer (preserved: %t)", app.Source.File, app.Source.Line, app.Preserved)
		}
		if r.Err != nil {
			line += ", invalid"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAppOfApps(t *testing.T) {
	root := strings.Replace(application("root", "source: {"+here+", path: apps, helm: {valuesObject: {names: [shop, gone, more]}}}"),
		kube.ResourcesFinalizer, "", 1)
	_, releases := read(t, testfiles.Tree{
		"app.yaml":        root,
		"apps/Chart.yaml": chartFile("apps"), "apps/values.yaml": "names: [shop]",
		"apps/templates/all.yaml": "{{ range .Values.names }}\n" +
			application("{{ . }}", "source: {"+here+", path: {{ . }}}") + "{{ end }}",
		"more/all.yaml": root + configMap("shared") + application("last", "source: {"+here+", path: shop}"),
	})
	equal(t, summary(releases), []string{
		"shop, app.yaml:3 lacks the finalizer (preserved: false)", "gone, invalid", "more", "last after more",
	})
}

func TestApplicationSet(t *testing.T) {
	dir, releases := read(t, testfiles.Tree{
		"app.yaml": `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  syncPolicy: {preserveResourcesOnDeletion: true}
  generators:
    - git: {` + here + `, files: [{path: "envs/*"}]}
    - scmProvider: {}
  template:
    metadata: {name: "{{path.filename}}"}
    spec:
      source:
        ` + here + `
        path: "{{chart}}"`,
		"envs/a": "chart: shop", "envs/b": "chart: gone",
	})
	const preserved = ", app.yaml:2 lacks the finalizer (preserved: true)"
	equal(t, summary(releases), []string{"a" + preserved, "b, invalid", "all"})
	equal(t, releases[0].Inputs, []string{filepath.Join(dir, "shop"), filepath.Join(dir, "envs/a")})
	const want = "app.yaml:14: ApplicationSet/all: Application/b: the path gone of"
	if !strings.HasPrefix(releases[1].Err.Error(), want) {
		t.Errorf("got %v", releases[1].Err)
	}
	equal(t, releases[2].NotInstalled, []string{
		"ApplicationSet/all was not followed: its scmProvider generator asks a service, and is not run",
	})
}

func TestWhatIsNotFollowedOrRefused(t *testing.T) {
	const other = "repoURL: https://me:pw@example.com/them/other"
	for _, test := range []struct{ source, want string }{
		{other + ", path: shop}", "gap: Application/app names https://me:***@example.com/them/other, which"},
		{here + ", path: shop, targetRevision: v9}", "gap: Application/app asks for the revision v9"},
		{here + ", path: shop}\n  destination: {namespace: new}", "the namespace new was made for the test"},

		{here + ", path: shop, plugin: {}}", "left out: Application/app was not installed: a plugin"},
		{here + ", path: inflated}", "its kustomization has helmCharts"},
		{here + ", path: empty}", "its sources hold no objects"},
		{here + ", path: shop, helm: {valueFiles: ['secrets://a']}}", "its values file secrets://a is not on disk"},
		{other + ",\n    path: .}", "app.yaml:7: Application/app: the path . of"},
		{here + ", path: broken}", "broken/a.yaml:6: "},
		{here + ", path: jsonnet}", "a.jsonnet:1:"},
		{here + ", path: empty, helm: {releaseName: a}}", "it has Helm options, but empty has no Chart.yaml"},
		{here + ", path: shop, helm: {valueFiles: ['*.gone']}}", "the values file *.gone is not in this repository"},
		{here + ", path: shop, helm: {valueFiles: [../../a]}}", "the values file ../../a is outside the repository"},
		{here + ", path: shop, helm: {values: a},\n    plugin: {}}", "app.yaml:7: Application/app: a source takes options for one"},
		{here + ", path: empty,\n    directory: {include: '[a'}}", `app.yaml:7: Application/app: "[a" is not a pattern`},
		{here + ", path: empty,\n    directory: {recurse: sometimes}}", "cannot be of the type string"},
	} {
		r := readOne(t, "source: {"+test.source, testfiles.Tree{
			"inflated/kustomization.yaml": "helmCharts: [{name: pg}]", "empty/values.yaml": "a: b",
			"broken/a.yaml": configMap("a") + " data: {}", "jsonnet/a.jsonnet": "{a: b}",
		})
		gap := cmp.Or(append(r.Unchecked, r.Sync.UnlessNamespaceRendered)...)
		got := fmt.Sprint(r.Err, " gap: ", gap, " left out: ", cmp.Or(r.NotInstalled...))
		if !strings.Contains(got, test.want) {
			t.Errorf("%s\n got %s\nwant %s", test.source, got, test.want)
		}
	}
}
