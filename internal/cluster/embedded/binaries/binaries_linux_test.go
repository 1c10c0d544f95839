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
	return Cache{Dir: t.TempDir(), ReleasesURL: server.URL, Notices: io.Discard}, &downloads
}

// withMicromamba leaves on PATH only a micromamba that runs the script, or nothing.
func withMicromamba(t *testing.T, script string) {
	dir := t.TempDir()
	if script != "" {
		program := "#!/bin/sh\nPATH=" + os.Getenv("PATH") + "\n" + script
		if err := os.WriteFile(filepath.Join(dir, "micromamba"), []byte(program), 0o755); err != nil {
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
	withMicromamba(t, `mkdir "$HOME/.conda" || exit
		mkdir -p "$5/bin"; for p in `+strings.Join(programs, " ")+`; do printf conda > "$5/bin/$p"; done`)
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
	_, err := cache.Get(t.Context(), "1.31.99")
	if err == nil || !strings.Contains(err.Error(), "no such package") || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v, want both causes", err)
	}
}

func TestAFailedFetchNamesTheVersionTheCauseAndTheRemedy(t *testing.T) {
	withMicromamba(t, "")
	cache, _ := releases(t, "")
	_, err := cache.Get(t.Context(), "1.37.0")
	for _, want := range []string{"get Kubernetes 1.37.0", "404 Not Found", "--kubernetes-version", "--kubernetes-binaries"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
