// Package repository answers questions about the git repository that contains
// a chart: where its root is, and which files differ from a target branch.
package repository

import (
	"os"
	"path/filepath"
)

// IsRoot reports whether dir is the top folder of a repository or of a worktree.
func IsRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Root returns the root of the repository that contains an absolute path, or "" if there is none.
func Root(path string) string {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if IsRoot(dir) {
			return dir
		}
	}
	return ""
}

// Relative makes an absolute path relative to the root of its repository or, outside a repository,
// to the working directory. The result has forward slashes. An empty path stays empty.
func Relative(path string) string {
	if path == "" {
		return ""
	}
	base := Root(path)
	if base == "" {
		base, _ = os.Getwd() // If this fails, so does filepath.Rel, and the path stays absolute.
	}
	if relative, err := filepath.Rel(base, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}
