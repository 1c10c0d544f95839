package apps

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"golang.org/x/tools/txtar"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

type files = testfiles.Tree

// library is shared by the tests, each of which has a folder of its own, so that they need only one builder.
var library Library

// twoClusters holds the files of testdata/flux.txtar.
var twoClusters = files{}

func TestMain(m *testing.M) {
	archive, err := txtar.ParseFile("testdata/flux.txtar")
	if err != nil {
		panic(err)
	}
	for _, file := range archive.Files {
		twoClusters[file.Name] = string(file.Data)
	}
	status := m.Run()
	library.Close()
	os.Exit(status)
}

// enter works in a repository with a chart and some files, of which later ones win.
func enter(t *testing.T, trees ...files) string {
	all := files{".git/HEAD": "", "charts/any/Chart.yaml": "name: any"}
	for _, tree := range trees {
		maps.Copy(all, tree)
	}
	return all.Enter(t)
}

func find(t *testing.T, path string) *Found {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return library.Find(path, gitops.Finder{})
}

func named(t *testing.T, found *Found, name string) *App {
	t.Helper()
	app, err := found.Named(name)
	if err != nil || app.Err != nil {
		t.Fatalf("got %v, %v", err, summary(found))
	}
	return app
}

// summary returns a line for each app: all that it installs in order, with a bar before what is judged, or else its error.
func summary(found *Found) []string {
	var lines []string
	for _, app := range found.Apps {
		words := []string{app.Name + ":"}
		for _, required := range app.Required {
			words = append(words, contents(required.Release)...)
		}
		words = append(words, "|")
		for _, release := range app.Releases {
			words = append(words, contents(release)...)
		}
		if app.Err != nil {
			words = []string{app.Name + ":", app.Err.Error()}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func contents(release gitops.Release) []string {
	if release.Plain == nil {
		return []string{release.Name}
	}
	var refs []string
	for _, doc := range release.Plain.Docs {
		refs = append(refs, kube.RefOf(doc.Unstructured).String())
	}
	return refs
}

func kustomization(name, path string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  prune: true
  path: %s
`, name, path) + indented(spec)
}

func release(name string, spec ...string) string {
	const chart = "chart: {spec: {chart: charts/any, sourceRef: {kind: GitRepository, name: flux-system}}}"
	return helmRelease(name, indented(append(spec, chart)))
}

func indented(lines []string) string {
	var text string
	for _, line := range lines {
		text += "  " + line + "\n"
	}
	return text
}

func plain(kind, name string, fields ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: flux}\n%s\n",
		kind, name, strings.Join(fields, "\n"))
}

func TestTwoClustersFromTheRoot(t *testing.T) {
	dir := enter(t, twoClusters)
	found := find(t, ".")
	const shop = ": Namespace/store db ConfigMap/shop-values PersistentVolumeClaim/shop-data | shop CronJob/report"
	equal(t, summary(found), []string{"shop/staging" + shop, "shop/production" + shop, "db: Namespace/store | db"})
	for name, tier := range map[string]string{"shop/staging": "tin", "shop/production": "gold"} {
		app := named(t, found, name)
		equal(t, app.Releases[0].Values, values{"tier": tier, "kept": "${TIER}", "patched": true, "generated": 3.0})
		equal(t, messages(app.Releases[0].Gaps), nil)
		cron := app.Releases[1].Plain.Docs[0]
		equal(t, []string{kube.PodTemplate(cron.Unstructured).Spec.Containers[0].Image, cron.GetLabels()["team"], cron.Source.File},
			[]string{"example.com/cron:2", "sales", "cron.yaml"})
	}
	equal(t, named(t, found, "db").Releases[0].Values, values{"script": "echo ${HOME}"})
	for _, part := range []string{"charts/any", "apps", "apps/shop/app", "clusters/production/flux-system"} {
		equal(t, found.Includes(filepath.Join(dir, part)), true)
	}
	for name, text := range twoClusters {
		equal(t, testfiles.Read(t, name), text)
	}
	equal(t, gitops.Exists("apps/db/app/kustomization.yaml"), false)
}

func TestAPathSelectsTheAppsThatItLeadsTo(t *testing.T) {
	enter(t, twoClusters)
	for path, want := range map[string]string{
		"apps/shop/app":              "shop/staging shop/production",
		"apps/shop/app/release.yaml": "shop/staging shop/production",
		"apps/db/ks.yaml":            "db",
		"clusters/staging":           "shop db",
		"apps/old":                   "old",
		"components":                 "",
	} {
		var names []string
		for _, app := range find(t, path).Apps {
			names = append(names, app.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestOneScenarioCannotBeOfTwoClusters(t *testing.T) {
	dir := enter(t, twoClusters)
	err := library.Together([]string{filepath.Join(dir, "apps/shop/app")}, gitops.Finder{}).Err
	contains(t, []string{fmt.Sprint(err)}, "both clusters/staging and clusters/production/flux-system lead to shop")
}

func TestAnAppReadsOnlyItsOwnFiles(t *testing.T) {
	dir := enter(t, files{
		"cluster/apps.yaml":       kustomization("apps", "apps"),
		"apps/kustomization.yaml": "resources: [a, b]", "apps/a/all.yaml": release("a") + plain("Secret", "a"),
		"apps/a/kustomization.yaml": "resources: [all.yaml]\npatches: [{path: patch.yaml}]", "apps/a/patch.yaml": plain("Secret", "a"),
		"apps/b/kustomization.yaml": "resources: [all.yaml]", "apps/b/all.yaml": release("b") + plain("Secret", "b"),
	})
	found := find(t, ".")
	equal(t, summary(found), []string{"a: Secret/a | a", "b: Secret/b | b"})
	equal(t, strings.ReplaceAll(strings.Join(named(t, found, "a").Files, " "), dir+"/", ""),
		"apps/a/all.yaml apps/a/kustomization.yaml apps/a/patch.yaml apps/kustomization.yaml cluster/apps.yaml")
}

func TestWhatEachAppInstalls(t *testing.T) {
	const route = "---\n{apiVersion: example.com/v1, kind: Route, metadata: {name: door}}\n"
	for name, test := range map[string]struct {
		files files
		want  []string
	}{
		"dependencies of dependencies": {files{
			"ks.yaml": kustomization("c", "c", "dependsOn: [{name: b}]") + kustomization("b", "b", "dependsOn: [{name: a}]") +
				kustomization("a", "a"),
			"a/all.yaml": release("a"), "b/all.yaml": route, "c/all.yaml": release("c"),
		}, []string{"c: a Route/door | c", "b: a | Route/door", "a: | a"}},
		"a dependency that waits for further Kustomizations": {files{
			"ks.yaml":    kustomization("base", "base", "wait: true") + kustomization("b", "b", "dependsOn: [{name: base}]"),
			"base/a.yml": kustomization("a", "a"), "a/all.yaml": release("a"), "b/all.yaml": release("b"),
		}, []string{"b: a | b", "a: | a"}},
		"HelmReleases in folders of their own": {files{
			"a/all.yaml": release("a", "dependsOn: [{name: b}]", "values: {login: login}"), "b/all.yaml": release("b"),
			"secrets/all.yaml": plain("Secret", "login") + plain("Secret", "other"),
		}, []string{"a: b Secret/login | a", "b: | b"}},
		"objects that another Kustomization has": {files{
			"ks.yaml":    kustomization("a", "a") + kustomization("setup", "setup"),
			"a/all.yaml": release("a", "values: {mounts: [{claim: data}]}"),
			"setup/all.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: flux}}\n" +
				plain("PersistentVolumeClaim", "data") + plain("Secret", "other"),
		}, []string{"a: Namespace/flux PersistentVolumeClaim/data | a"}},
		"objects that make a Secret or are never pruned": {files{
			"ks.yaml": kustomization("a", "a"),
			"a/all.yaml": release("a") + route + "---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: s}}\n" +
				strings.Replace(route, "door", "kept, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", 1),
		}, []string{"a: ExternalSecret/s Route/kept | a Route/door"}},
		"a file for each cluster": {files{
			"clusters/east.yaml": kustomization("a", "a", "postBuild: {substitute: {SIZE: '1'}}"),
			"clusters/west.yaml": kustomization("a", "a", "postBuild: {substitute: {SIZE: '2'}}"),
			"a/all.yaml":         release("a", "values: {size: '${SIZE}'}"),
		}, []string{"a/east: | a", "a/west: | a"}},
		"one app in two namespaces": {files{
			"ks.yaml":    kustomization("one", "a", "targetNamespace: left") + kustomization("two", "a", "targetNamespace: right"),
			"a/all.yaml": release("a"),
		}, []string{"a/left: | a", "a/right: | a"}},
		"an ExternalArtifact": {files{
			"cluster/ks.yaml": strings.Replace(kustomization("a", "./x"), "GitRepository", "ExternalArtifact", 1),
			"cluster/artifacts.yaml": `{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: g},
  spec: {sources: [{alias: all, kind: GitRepository, name: flux-system}],
    artifacts: [{name: flux-system, copy: [{from: "@all/deep/**", to: "@artifact/"}]}]}}`,
			"deep/x/all.yaml": release("a") + helmRelease("b", "  chartRef: {kind: ExternalArtifact, name: any}\n"),
		}, []string{"a: | a", "b: | b"}},
		"a file outside the kustomization's folder": {files{
			"a/kustomization.yaml": "resources: [../shared/all.yaml]", "shared/all.yaml": release("a"),
		}, []string{"a: | a"}},
		"files as Windows saves them": {files{
			"ks.yaml":              "\ufeff" + strings.ReplaceAll(kustomization("a", "a"), "\n", "\r\n"),
			"a/kustomization.yaml": asUTF16("resources: [all.yaml]\r\n"), "a/all.yaml": asUTF16(release("a") + plain("Secret", "s")),
		}, []string{"a: Secret/s | a"}},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, test.files)
			equal(t, summary(find(t, ".")), test.want)
		})
	}
}

func asUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestABrokenAppFailsAlone(t *testing.T) {
	own := files{
		"cluster/ks.yaml": kustomization("apps", "apps"), "apps/kustomization.yaml": "resources: [a/ks.yaml, b/ks.yaml]",
		"apps/a/ks.yaml": kustomization("a", "apps/a/app"), "apps/a/app/all.yaml": release("a"),
		"apps/b/ks.yaml": kustomization("b", "apps/b/app", "dependsOn: [{name: a}]"), "apps/b/app/all.yaml": release("b"),
	}
	shared := files{
		"cluster/ks.yaml": kustomization("apps", "apps"), "apps/a/all.yaml": release("a"),
		"apps/b/all.yaml": release("b", "dependsOn: [{name: a}]"),
	}
	withKustomization := func(spec string) files { return files{"apps/a/ks.yaml": kustomization("a", "apps/a/app", spec)} }
	for want, trees := range map[string][]files{
		"apps/a/app/all.yaml:7: this line is indented with a tab": {own, {"apps/a/app/all.yaml": release("a") + "\tx: y"}},
		"apps/a/ks.yaml:9: this line is indented with a tab":      {own, {"apps/a/ks.yaml": own["apps/a/ks.yaml"] + "\tx: y"}},
		"apps/a/ks.yaml:8: Kustomization/a: the path gone of":     {own, {"apps/a/ks.yaml": kustomization("a", "gone")}},
		`ks.yaml:9: Kustomization/a: unknown key "spec.patchs"`:   {own, withKustomization("patchs: []")},
		"ks.yaml:9: Kustomization/a: the component ../gone: no":   {own, withKustomization("components: [../gone]")},
		"ks.yaml:9: Kustomization/a: substituteFrom: Secret/gone": {
			own, withKustomization("postBuild: {substituteFrom: [{kind: Secret, name: gone}]}"),
		},
		"apps/a/ks.yaml:8: Kustomization/a: ": {own, withKustomization("patches: [{patch: nonsense}]")},
		"the releases wait for each other":    {own, withKustomization("dependsOn: [{name: a}]")},
		"apps/a/all.yaml:7: this line is":     {shared, {"apps/a/all.yaml": release("a") + "\tx: y"}},
		"apps/a/kustomization.yaml:1: gone.yaml: no such": {
			shared, {"apps/a/kustomization.yaml": "resources: [all.yaml, gone.yaml]"},
		},
	} {
		t.Run(want, func(t *testing.T) {
			enter(t, trees...)
			found := find(t, ".")
			contains(t, summary(found), want)
			equal(t, len(found.Apps), 2)
			gaps := named(t, found, "b").Releases[0].Gaps
			if len(gaps) != 1 || gaps[0].Kind != "not-installed" || !gaps[0].MayFailInstall {
				t.Errorf("got %+v", gaps)
			}
		})
	}
}

func TestWhatIsNotFollowedIsNamed(t *testing.T) {
	const source = "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: other}\n" +
		"spec: {url: 'https://example.com/other', ref: {tag: v1}}\n"
	fromOther := func(path string) string {
		return strings.Replace(kustomization("a", path), "flux-system", "other", 1) + source
	}
	for want, changed := range map[string]files{
		"does not set prune":                               {"ks.yaml": strings.Replace(kustomization("a", "a"), "true", "false", 1)},
		"the deletionPolicy Orphan":                        {"ks.yaml": kustomization("a", "a", "deletionPolicy: Orphan")},
		"Kustomization/a is suspended":                     {"ks.yaml": kustomization("a", "a", "suspend: true")},
		"the key spec.tomorrow":                            {"ks.yaml": kustomization("a", "a", "tomorrow: true")},
		"the Kustomization flux/gone":                      {"ks.yaml": kustomization("a", "a", "dependsOn: [{name: gone}]")},
		"uses ${SIZE}, which Kustomization/a does not set": {"ks.yaml": kustomization("a", "a", "postBuild: {substitute: {X: x}}")},
		"uses ${SIZE}, which stayed as written":            {"ks.yaml": ""},
		"which is no remote of this repository":            {"ks.yaml": fromOther("a")},
		"from the revision v1":                             {"ks.yaml": fromOther("a")},
		"what https://example.com/x//base would add was not installed": {
			"a/kustomization.yaml": "resources: [all.yaml, 'https://example.com/x//base']",
		},
	} {
		t.Run(want, func(t *testing.T) {
			enter(t, files{"ks.yaml": kustomization("a", "a"), "a/all.yaml": release("a", "values: {size: '${SIZE}'}")}, changed)
			contains(t, messages(named(t, find(t, "."), "a").Releases[0].Gaps), want)
		})
	}

	enter(t, files{"ks.yaml": fromOther("./")})
	if err := find(t, ".").Apps[0].Err; !errors.As(err, &gitops.LeftOutError{}) {
		t.Errorf("a Kustomization of another repository gives %v", err)
	}
}

func TestBetweenTwoCandidatesNoneIsTaken(t *testing.T) {
	settings := func(size string) string {
		return plain("ConfigMap", "settings", "data: {values.yaml: 'size: "+size+"'}")
	}
	enter(t, files{
		"a/all.yaml":       release("a", "valuesFrom: [{kind: ConfigMap, name: settings}]"),
		"b/all.yaml":       helmRelease("b", "  chart: {spec: {chart: any, sourceRef: {kind: HelmRepository, name: gone}}}\n"),
		"east/values.yaml": settings("1"), "west/values.yaml": settings("2"), "copy/Chart.yaml": "name: any",
	})
	contains(t, summary(find(t, ".")), "both east/values.yaml and west/values.yaml define ConfigMap/settings",
		"both charts/any and copy are a chart named any")
}

func TestSecretsAreMadeUp(t *testing.T) {
	const encrypted = "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"
	secret := func(name, key string) string {
		return plain("Secret", name, fmt.Sprintf("stringData: {%s: '%s'}", key, encrypted), "sops: {version: 3.9.0}")
	}
	enter(t, files{
		"cluster/ks.yaml": kustomization("setup", "setup") + kustomization("a", "a",
			"postBuild: {substituteFrom: [{kind: Secret, name: vars}, {kind: Secret, name: fetched}]}"),
		"setup/all.yaml": secret("vars", "SECRET_DOMAIN") + "---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, " +
			"metadata: {name: fetched}, spec: {dataFrom: [{}]}}",
		"a/all.yaml": secret("whole", "values.yaml") + secret("login", "password") + release("a",
			"values: {host: 'a.${SECRET_DOMAIN}', address: '${LB_IP}'}",
			"valuesFrom: [{kind: Secret, name: whole}, {kind: Secret, name: login, valuesKey: password, targetPath: password}]"),
	})
	a := named(t, find(t, "."), "a").Releases[0]
	equal(t, a.Values, values{"host": "a.made-up.example", "address": "192.0.2.1", "password": "not-a-secret"})
	contains(t, messages(a.Gaps), "Secret/vars is encrypted with SOPS", "Secret/login is encrypted with SOPS",
		"without the secret values in Secret/whole", "Secret/fetched is made from ExternalSecret/fetched")
}

func TestALiteralValueMayHaveAnEscapedPath(t *testing.T) {
	enter(t, files{"a/all.yaml": plain("ConfigMap", "c", `data: {text: 'a,b={c}\'}`) +
		release("a", `valuesFrom: [{kind: ConfigMap, name: c, valuesKey: text, targetPath: 'files.app\.yml', literal: true}]`)})
	equal(t, named(t, find(t, "."), "a").Releases[0].Values, values{"files": values{"app.yml": `a,b={c}\`}})
}
