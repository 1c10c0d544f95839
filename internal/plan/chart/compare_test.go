package chart

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func TestRenderingTwiceTellsWhatComesFromWhere(t *testing.T) {
	dir := t.TempDir()
	testfiles.Tree{"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.2.3}", "templates/all.yaml": `
apiVersion: v1
kind: Secret
metadata:
  name: shop-{{ .Release.Name }}
  labels: {app: shop, release: {{ .Release.Name }}, chart: shop-token,
    full: {{ contains "shop" .Release.Name | ternary "" "zq7-" }}shop-db}
stringData: {fixed: shop-secret, password: x{{ randAlphaNum 12 }}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: bye, annotations: {helm.sh/hook: "pre-delete,post-uninstall"}}}
`}.Write(t, dir)
	c, err := Load(Source{Ref: dir})
	if err != nil {
		t.Fatal(err)
	}
	r := Release{Chart: c, Release: "shop", Namespace: "a"}
	set, err := r.Prerender("1.34.3")
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, word := range r.WordsWithReleaseName(set, "1.34.3") {
		got[word.Text] = word.Template
	}
	if diff := cmp.Diff(map[string]string{
		"shop": "{{ .Release.Name }}", "shop-shop": "shop-{{ .Release.Name }}",
		"app=shop": "app=shop", "release=shop": "release={{ .Release.Name }}",
		"shop-token": "shop-token", "chart=shop-token": "chart=shop-token", "shop-db": "", "full=shop-db": "",
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if keys := r.GeneratedSecretKeys(set, "1.34.3"); fmt.Sprint(keys) != "map[shop-shop:[password]]" || len(set.Dropped) != 1 {
		t.Errorf("generated: %v; dropped: %v", keys, set.Dropped)
	}
	if next, _ := c.NextVersion(); next.Version() != "1.2.4" || c.Version() != "1.2.3" {
		t.Errorf("%s follows %s", next.Version(), c.Version())
	}
}
