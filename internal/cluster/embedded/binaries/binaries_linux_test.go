package binaries

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// releases serves 1.31.4 as the official site would. It alters the program named corrupt.
func releases(t *testing.T, corrupt string) (Cache, *atomic.Int32) {
	var downloads atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/stable.txt", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "v1.31.4\n") })
	mux.HandleFunc("/stable-1.31.txt", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "v1.31.4\n") })
	mux.HandleFunc("/v1.31.4/bin/linux/"+runtime.GOARCH+"/{file}", func(w http.ResponseWriter, r *http.Request) {
		name, isSum := strings.CutSuffix(r.PathValue("file"), ".sha256")
		switch {
		case isSum:
			_, _ = fmt.Fprintf(w, "%x", sha256.Sum256([]byte("official "+name)))
		case name == corrupt:
			_, _ = io.WriteString(w, "something else")
		default:
			downloads.Add(1)
			_, _ = io.WriteString(w, "official "+name)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Cache{Dir: t.TempDir(), Releases: server.URL, Notices: io.Discard}, &downloads
}

// withMicromamba leaves on PATH only a micromamba that runs the script, or nothing.
func withMicromamba(t *testing.T, script string) {
	dir := t.TempDir()
	if script != "" {
		if err := os.WriteFile(filepath.Join(dir, "micromamba"), []byte("#!/bin/sh\nPATH="+os.Getenv("PATH")+"\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
}

func wantKubectl(t *testing.T, c Cache, version, want string) {
	t.Helper()
	dir, err := c.Get(t.Context(), version)
	if err != nil {
		t.Error(err)
		return
	}
	if got, _ := os.ReadFile(filepath.Join(dir, Kubectl)); string(got) != want || CheckDir(dir) != nil {
		t.Errorf("kubectl is %q, want %q; %v", got, want, CheckDir(dir))
	}
}

func TestConcurrentRunsDownloadOnce(t *testing.T) {
	withMicromamba(t, "")
	cache, downloads := releases(t, "")
	var notices strings.Builder
	cache.Notices = &notices
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() { wantKubectl(t, cache, "1.31", "official kubectl") })
	}
	runs.Wait()
	if n := int(downloads.Load()); n != len(programs) {
		t.Errorf("%d downloads, want %d", n, len(programs))
	}
	if n := strings.Count(notices.String(), "["+strings.Repeat("=", barWidth)+"]"); n != len(programs) {
		t.Errorf("%d full progress bars in:\n%s", n, &notices)
	}
}

func TestFailuresAreExplainedAndNotCached(t *testing.T) {
	withMicromamba(t, "")
	cache, _ := releases(t, Scheduler)
	for version, want := range map[string]string{
		"1.31.4":     "kube-scheduler has the checksum",
		"1.31.99":    "404 Not Found",
		"1.28.0":     "runs Kubernetes 1.29 and later",
		"../../1.31": "not a Kubernetes version",
	} {
		if _, err := cache.Get(t.Context(), version); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", version, err, want)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(cache.Dir, "*", "*")); len(left) > 0 {
		t.Errorf("left in the cache: %q", left)
	}
}

func TestMicromambaComesFirst(t *testing.T) {
	withMicromamba(t, `mkdir -p "$5/bin"; for p in `+strings.Join(programs, " ")+`; do printf conda > "$5/bin/$p"; done`)
	cache, _ := releases(t, "")
	wantKubectl(t, cache, "1.31.4", "conda")
}

func TestMicromambaGetsAHomeThatItCanWrite(t *testing.T) {
	t.Setenv("HOME", os.DevNull)
	withMicromamba(t, `mkdir "$HOME/.conda" || exit; mkdir -p "$5/bin"; for p in `+strings.Join(programs, " ")+`; do printf conda > "$5/bin/$p"; done`)
	cache, _ := releases(t, "")
	wantKubectl(t, cache, "1.31.4", "conda")
	if left, _ := os.ReadDir(cache.Entry("1.31.4")); len(left) != len(programs) {
		t.Errorf("the cache holds %v", left)
	}
}

func TestDownloadServesWhatMicromambaLacks(t *testing.T) {
	withMicromamba(t, "echo no such package; exit 1")
	cache, _ := releases(t, "")
	wantKubectl(t, cache, "1.31.4", "official kubectl")
	if _, err := cache.Get(t.Context(), "1.31.99"); err == nil || !strings.Contains(err.Error(), "no such package") || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v, want both causes", err)
	}
}

func TestVersionThatCannotBeHadNamesThoseThatCan(t *testing.T) {
	withMicromamba(t, `[ "$1" = search ] || exit 1
		echo '{"result": {"pkgs": [{"version": "1.33.10"}, {"version": "1.33.4"}, {"version": "1.28.2"}, {"version": "1.29.4"}]}}'`)
	cache, _ := releases(t, "")
	wantKubectl(t, cache, "1.31.4", "official kubectl")
	want := "\n  the cache has 1.31.4\n  conda-forge has 1.29.4, 1.33.10\n  " + cache.Releases + " has 1.29.4, 1.30.3, 1.31.4"
	if _, err := cache.Get(t.Context(), "1.37.0"); err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want it to end with %s", err, want)
	}

	withMicromamba(t, "")
	cache.Dir, cache.Releases = t.TempDir(), cache.Releases+"/absent"
	if _, err := cache.Get(t.Context(), "1.37.0"); err == nil || !strings.Contains(err.Error(), "No other version can be had") {
		t.Errorf("with no source: %v", err)
	}
}
