// Package testfiles has helpers for tests that write, read or compare files.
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

// Tree describes a folder. It maps the slash-separated path of each file to the file's content.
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

// Enter writes the tree into a temporary folder, and makes that the working directory until the test ends.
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

// Read returns a file's content, and fails the test if it cannot be read.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// CheckGenerated fails the test if a generated file in the repository does not have
// the wanted content. If update is set, it rewrites the file instead.
func CheckGenerated(t testing.TB, path, want string, update bool) {
	t.Helper()
	if update {
		Tree{path: want}.Write(t, ".")
	}
	if diff := cmp.Diff(Read(t, path), want); diff != "" {
		t.Errorf("%s is out of date; run this test with -update (-file +generated):\n%s", path, diff)
	}
}

// RefusingCluster starts a server that answers every request with 503, and sets the environment so that
// lifecycle uses it as an existing cluster. The returned function reports whether it has had a request.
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
