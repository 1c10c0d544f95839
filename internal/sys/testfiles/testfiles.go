// Package testfiles lays out folders for tests, and keeps generated files current.
package testfiles

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Tree maps slash-separated paths to their files' text.
type Tree map[string]string

// Write writes the tree into dir.
func (tree Tree) Write(t testing.TB, dir string) {
	t.Helper()
	for name, text := range tree {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// Enter writes the tree into a fresh folder, and works there until the test ends.
func (tree Tree) Enter(t testing.TB) (dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tree.Write(t, dir)
	t.Chdir(dir)
	return dir
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// CheckGenerated fails the test if a file in the repository differs from what its
// source now gives. With update set, it rewrites the file instead.
func CheckGenerated(t testing.TB, path, want string, update bool) {
	t.Helper()
	if update {
		Tree{path: want}.Write(t, ".")
	}
	if diff := cmp.Diff(Read(t, path), want); diff != "" {
		t.Errorf("%s is out of date; run this test with -update (-file +generated):\n%s", path, diff)
	}
}

// RefusingCluster writes a kubeconfig for an API server that refuses everything,
// and points the test's runs at it. contacted tells whether one has come to it.
func RefusingCluster(t testing.TB) (contacted func() bool) {
	var called atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		called.Store(true)
		http.Error(w, "down for repairs", http.StatusServiceUnavailable)
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	Tree{"kubeconfig": fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}]}`, server.URL)}.Write(t, dir)
	t.Setenv("LIFECYCLE_CLUSTER", "existing")
	t.Setenv("LIFECYCLE_KUBECONFIG", filepath.Join(dir, "kubeconfig"))
	t.Setenv("LIFECYCLE_KUBERNETES_BINARIES", "")
	return called.Load
}
