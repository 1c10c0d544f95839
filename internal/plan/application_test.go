package plan_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// describingChart returns the files of a chart whose ConfigMap has what a template gives.
func describingChart(name, template string) testfiles.Tree {
	return testfiles.Tree{
		name + "/Chart.yaml": "{apiVersion: v2, name: " + name + ", version: 1.0.0}",
		name + "/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-" + name +
			"\ndata:\n  seen: '" + template + "'\n",
	}
}

// planApplication returns the bundle of an Application "app" with some sources.
func planApplication(t *testing.T, dir, sources string) *plan.Bundle {
	t.Helper()
	testfiles.Tree{"app.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: app}\n" +
		"spec:\n  destination: {namespace: prod}\n  sources: " + sources}.Write(t, dir)
	scenarios, err := scenario.Load([]string{"app.yaml"}, scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Read(t.Context(), scenarios[0], "v1.34.0", 0)
	if err != nil || p.IsStack() {
		t.Fatalf("got %+v, %v", p, err)
	}
	return p.Main
}

func wantObjects(t *testing.T, set *manifest.Set, want ...string) {
	t.Helper()
	var got []string
	for _, doc := range set.Docs {
		got = append(got, fmt.Sprint(doc.Source.File, " ", doc.GetName(), " ", kube.Field(doc.Unstructured, "data", "seen")))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheSourcesOfAnApplicationRenderTogether(t *testing.T) {
	dir := testfiles.Tree{
		"plain/map.yaml":          "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\ndata: {seen: as written}",
		"shop/values.schema.json": `{"required": ["absent"]}`,
		"db/crds/crd.yaml":        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: skipped}}",
	}.Enter(t)
	const seen = `{{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "a.io/v1" }}`
	describingChart("shop", strings.Replace(seen, "KubeVersion", "KubeVersion.Version", 1)).Write(t, dir)
	describingChart("db", "{{ .Release.Namespace }}").Write(t, dir)
	b := planApplication(t, dir, `[{path: plain}, {path: shop, helm: {namespace: other, kubeVersion: 1.20.1, apiVersions: [a.io/v1],
    skipSchemaValidation: true}}, {path: db, helm: {skipCrds: true}}]`)
	renamed, err := b.Renamed("long")
	if err != nil {
		t.Fatal(err)
	}
	for name, set := range map[string]*manifest.Set{"app": b.Objects, "long": renamed.Objects} {
		wantObjects(t, set, "templates/map.yaml "+name+"-shop other v1.20.1 true", "../plain/map.yaml plain as written",
			"../db/templates/map.yaml "+name+"-db prod")
	}
}

func TestAnApplicationRendersWithEitherHelm(t *testing.T) {
	dir := testfiles.Tree{"shop/values.yaml": "map: {unset: null}"}.Enter(t)
	describingChart("shop", `{{ hasKey .Values.map "unset" }}`).Write(t, dir)
	b := planApplication(t, dir, "[{path: shop, helm: {valuesObject: {map: {set: 1}}}}]")
	wantObjects(t, b.Objects, "templates/map.yaml app-shop true")
	b.Template.Helm4 = true
	set, err := b.Prerender("v1.34.0")
	if err != nil {
		t.Fatal(err)
	}
	wantObjects(t, set, "templates/map.yaml app-shop false")
}

func TestAValuesFileInADownloadedChart(t *testing.T) {
	for _, variable := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	dir := testfiles.Tree{"shop/values-prod.yaml": "{a: chart, b: chart}", "own.yaml": "{b: own}"}.Enter(t)
	describingChart("shop", "{{ .Values.a }} {{ .Values.b }}").Write(t, dir)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	loaded, err := loader.Load(filepath.Join(dir, "shop"))
	if err == nil {
		_, err = chartutil.Save(loaded, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	testfiles.Tree{
		"index.yaml":            "{apiVersion: v1, entries: {shop: [{name: shop, version: 1.0.0, urls: [shop-1.0.0.tgz]}]}}",
		"shop/values-prod.yaml": "{a: only a folder of that name}",
	}.Write(t, dir)
	b := planApplication(t, dir, `[{ref: here}, {repoURL: "`+server.URL+`", chart: shop,
    helm: {valueFiles: [values-prod.yaml, $here/own.yaml]}}]`)
	wantObjects(t, b.Objects, "templates/map.yaml app-shop chart own")
}
