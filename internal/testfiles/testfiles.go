// Package testfiles lays out folders for tests, and keeps generated files current.
package testfiles

import (
	"os"
	"path/filepath"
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

// Generated fails the test if a file in the repository differs from what its
// source now gives. With update set, it rewrites the file instead.
func Generated(t testing.TB, path, want string, update bool) {
	t.Helper()
	if update {
		Tree{path: want}.Write(t, ".")
	}
	if diff := cmp.Diff(Read(t, path), want); diff != "" {
		t.Errorf("%s is out of date; run this test with -update (-file +generated):\n%s", path, diff)
	}
}
