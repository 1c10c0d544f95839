package chart_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// A mishap may answer a request in the server's place, and reports whether it did.
type mishap func(http.ResponseWriter, *http.Request) bool

func after(mishaps []mishap, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !slices.ContainsFunc(mishaps, func(m mishap) bool { return m(w, r) }) {
			next.ServeHTTP(w, r)
		}
	}
}

// busy answers some requests for a path with a status.
func busy(path string, status int, times int32) mishap {
	var seen atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet || !strings.Contains(r.URL.Path, path) || seen.Add(1) > times {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		return true
	}
}

// serveRepository serves three versions of the chart "db" to a user who knows the repository as "private".
func serveRepository(t *testing.T, mishaps ...mishap) *httptest.Server {
	dir := t.TempDir()
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		_, err := chartutil.Save(&helmchart.Chart{Metadata: &helmchart.Metadata{APIVersion: "v2", Name: "db", Version: version}}, dir)
		must(t, err)
	}
	index, err := repo.IndexDirectory(dir, "")
	must(t, err)
	must(t, index.WriteFile(filepath.Join(dir, "index.yaml"), 0o600))
	server := httptest.NewServer(after(mishaps, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	})))
	t.Cleanup(server.Close)

	home := t.TempDir()
	repositories := fmt.Sprintf("repositories: [{name: private, url: %q, username: me, password: secret}]", server.URL)
	testfiles.Tree{"repositories.yaml": repositories}.Write(t, home)
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(home, "repositories.yaml"))
	t.Setenv("HELM_CACHE_HOME", filepath.Join(os.DevNull, "cannot-be-written"))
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

func TestEachAliasGetsItsVersion(t *testing.T) {
	serveRepository(t)
	const aliases = "dependencies: [{name: db, alias: old, version: 1.0.0, repository: '@private'}, " +
		"{name: db, alias: new, version: ^2, repository: '@private'}]"
	for name, tree := range map[string]testfiles.Tree{
		"none is there":         {},
		"one is there":          {"shop/charts/db/Chart.yaml": metadata("db", "")},
		"an older one is there": {"shop/charts/db/Chart.yaml": strings.Replace(metadata("db", ""), "1.0.0", "0.9.0", 1)},
	} {
		tree["shop/Chart.yaml"] = metadata("shop", aliases)
		// By way of an archive, as a Helm program gets it.
		archive, err := shop(t, tree).Save(t.TempDir())
		must(t, err)
		c, err := loader.Load(archive)
		must(t, err)
		must(t, chartutil.ProcessDependenciesWithMerge(c, nil))
		var got []string
		for _, d := range c.Dependencies() {
			got = append(got, d.Name()+" "+d.Metadata.Version)
		}
		if want := []string{"old 1.0.0", "new 2.0.0"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestABusyRepositoryIsNotBadInput(t *testing.T) {
	serveRepository(t, busy("index.yaml", 429, 1), busy("db-2", 502, 1), busy("db-1", 503, 100))
	_, err := chart.Load(scenario.Chart{Ref: "private/db"})
	must(t, err)
	_, err = chart.Load(scenario.Chart{Ref: "private/db", Version: "^1"})
	if !chart.Unreachable(err) || !strings.Contains(err.Error(), "503") {
		t.Errorf("got %v", err)
	}
}

func TestAnAddressNeedsNoHome(t *testing.T) {
	address := strings.Replace(serveRepository(t).URL, "://", "://me:secret@", 1)
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(os.DevNull, "repositories.yaml"))
	_, err := chart.Load(scenario.Chart{Ref: "db", Repo: address})
	must(t, err)
	if _, err := chart.Load(scenario.Chart{Ref: "private/db"}); !strings.Contains(fmt.Sprint(err), "HELM_REPOSITORY_CONFIG") {
		t.Errorf("got %v", err)
	}
}

func TestAHugeArchiveIsNotDownloadedInFull(t *testing.T) {
	const size = 1 << 30
	sent := make(chan int, 1)
	serveRepository(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, ".tgz") {
			return false
		}
		zipped, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
		archive, total := tar.NewWriter(zipped), 0
		for err := archive.WriteHeader(&tar.Header{Name: "db/big", Size: size}); err == nil && total < size; total += 1 << 16 {
			_, err = archive.Write(make([]byte, 1<<16))
		}
		sent <- total
		return true
	})
	_, err := chart.Load(scenario.Chart{Ref: "private/db"})
	if total := <-sent; !strings.Contains(fmt.Sprint(err), "larger than the maximum") || chart.Unreachable(err) || total > size/10 {
		t.Errorf("got %v after %d bytes", err, total)
	}
}
