//go:build tools

package helmfile

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

type values = map[string]any

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestToolHelmfile(t *testing.T) {
	dir := testfiles.Tree{
		"helmfile.yaml.gotmpl": `environments: {default: {values: [{old: {enabled: false}, db: {enabled: true}}]}}
---
repositories: [{name: public, url: "http://127.0.0.1:9/charts"}]
helmDefaults: {deleteWait: true}
releases:
  - name: shop
    chart: ./shop
    needs: [data/db]
    values: [shop.yaml, {size: {{ add 1 1 }}}]
    set: [{name: hosts, value: "a,b"}, {name: ports, values: [80, 443]}]
    setString: [{name: pin, value: 42}]
  - {name: db, namespace: data, condition: db.enabled, chart: public/pg, version: 1.2.3, cascade: foreground, deleteWait: false}
  - {name: unused, chart: ./shop, installed: false}
  - {name: old, chart: ./shop, condition: old.enabled}
`,
		"shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "shop.yaml": "{size: 1, colour: green}",
		"ring/helmfile.yaml": "releases:\n  - name: a\n    chart: ../shop\n    needs: [b]\n" +
			"  - {name: b, chart: ../shop, needs: [a]}\n",
		"patched/helmfile.yaml": "releases:\n  - name: a\n    chart: ../gone\n",
	}.Enter(t)
	got, err := Read(filepath.Join(dir, "helmfile.yaml.gotmpl"))
	if err != nil || len(got) != 2 {
		t.Fatalf("got %+v, %v", got, err)
	}
	db, shop := got[0], got[1]
	equal(t, db.Chart, gitops.Chart{Ref: "pg", Repo: "http://127.0.0.1:9/charts", Version: "1.2.3"})
	if db.Namespace != "data" || db.WaitForDelete || db.Cascade != "foreground" ||
		!shop.WaitForDelete || shop.Chart.Ref != filepath.Join(dir, "shop") || shop.At.Line != 6 {
		t.Errorf("got %+v", got)
	}
	equal(t, shop.Inputs, []string{shop.At.File, filepath.Join(dir, "shop.yaml")})
	equal(t, shop.Values, values{"size": 2.0, "colour": "green", "hosts": "a,b", "ports": []any{int64(80), int64(443)}, "pin": "42"})

	for folder, want := range map[string]string{
		"ring":    "helmfile.yaml:2: the releases wait for each other: a → b → a",
		"patched": "helmfile.yaml:2: release a: the chart ../gone: no such",
	} {
		if _, err := Read(filepath.Join(dir, folder, "helmfile.yaml")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestToolHelmfileDownloadsNothingOffline(t *testing.T) {
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprintln(w, "size: 3")
	}))
	defer proxy.Close()
	t.Setenv("HTTP_PROXY", proxy.URL)
	t.Setenv("HELMFILE_CACHE_HOME", t.TempDir())
	dir := testfiles.Tree{
		"helmfile.yaml":     "releases: [{name: shop, chart: ./shop, values: ['http://values.example.invalid/shop.yaml']}]",
		"git/helmfile.yaml": "helmfiles: ['git::http://git.example.invalid/all.git@helmfile.yaml?ref=main']",
		"shop/Chart.yaml":   "{apiVersion: v2, name: shop, version: 1.0.0}",
	}.Enter(t)
	path := filepath.Join(dir, "helmfile.yaml")

	t.Setenv(download.OfflineVariable, "true")
	if _, err := Read(filepath.Join(dir, "git/helmfile.yaml")); !errors.Is(err, download.ErrOffline) {
		t.Errorf("a base from git, offline: got %v", err)
	}
	if _, err := Read(path); err == nil || requests.Load() != 0 {
		t.Errorf("offline: %d requests, and the error %v", requests.Load(), err)
	}

	t.Setenv(download.OfflineVariable, "false")
	got, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, got[0].Values, values{"size": 3.0})
}
