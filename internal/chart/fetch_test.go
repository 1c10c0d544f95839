package chart_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/lifecycle/lifecycle/internal/chart"
	"github.com/lifecycle/lifecycle/internal/testfiles"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

// serveRepository serves three versions of the chart "db" to a user who knows the repository as "private".
func serveRepository(t *testing.T) *httptest.Server {
	dir := t.TempDir()
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		_, err := chartutil.Save(&helmchart.Chart{Metadata: &helmchart.Metadata{APIVersion: "v2", Name: "db", Version: version}}, dir)
		must(t, err)
	}
	index, err := repo.IndexDirectory(dir, "")
	must(t, err)
	must(t, index.WriteFile(filepath.Join(dir, "index.yaml"), 0o600))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	home := t.TempDir()
	testfiles.Tree{"repositories.yaml": fmt.Sprintf("repositories: [{name: private, url: %q, username: me, password: secret}]", server.URL)}.Write(t, home)
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(home, "repositories.yaml"))
	t.Setenv("HELM_CACHE_HOME", home)
	t.Setenv("HELM_PLUGINS", filepath.Join(home, "plugins"))
	return server
}

func TestLoadFromARepository(t *testing.T) {
	address := serveRepository(t).URL
	for where, want := range map[scenario.Chart]string{
		{Ref: "private/db"}:                                "2.0.0",
		{Ref: "private/db", Version: "^1"}:                 "1.1.0",
		{Ref: "db", Repo: address + "/", Version: "1.0.0"}: "1.0.0",
		{Ref: address + "/db-1.1.0.tgz"}:                   "1.1.0",
	} {
		c, err := chart.Load(where)
		must(t, err)
		if c.Version() != want || c.Dir != "" {
			t.Errorf("%+v: version %s in %q, want %s", where, c.Version(), c.Dir, want)
		}
	}
}

func TestDependencyKeepsItsLockedVersionWhileThatFits(t *testing.T) {
	serveRepository(t)
	for locked, want := range map[string]string{"1.0.0": "1.0.0", "2.0.0": "1.1.0"} {
		r := shop(t, testfiles.Tree{
			"shop/Chart.yaml": metadata("shop", "dependencies: [{name: db, version: ^1, repository: '@private'}]"),
			"shop/Chart.lock": "dependencies: [{name: db, version: " + locked + "}]",
		})
		if got := r.Helm().Dependencies()[0].Metadata.Version; got != want {
			t.Errorf("locked at %s: got %s, want %s", locked, got, want)
		}
	}
}

func TestOnlyTheNetworksErrorsAreUnreachable(t *testing.T) {
	server := serveRepository(t)
	wrongPassword := scenario.Chart{Ref: strings.Replace(server.URL, "://", "://me:hunter2@", 1) + "/db-1.0.0.tgz"}
	for where, want := range map[scenario.Chart]string{
		{Ref: "public/db"}:                    `no such file, and no Helm repository is named "public"`,
		{Ref: "private/db", Version: "3.0.0"}: `chart "db" version "3.0.0" not found`,
		wrongPassword:                         "401 Unauthorized",
	} {
		_, err := chart.Load(where)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter2") || chart.Unreachable(err) {
			t.Errorf("error %v, want %q with no password", err, want)
		}
	}
	server.Close()
	if _, err := chart.Load(scenario.Chart{Ref: "private/db"}); !chart.Unreachable(err) {
		t.Errorf("a server that is down gives %v", err)
	}
}
