// Package repository knows the git repository that a chart lies in: where its
// root is, and what differs from a branch.
package repository

import (
	"os"
	"path/filepath"
)

// IsRoot reports whether a folder is the top of a repository or a worktree.
func IsRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Root returns the root of an absolute path's repository, or "" if it is in none.
func Root(path string) string {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if IsRoot(dir) {
			return dir
		}
	}
	return ""
}

// Relative names an absolute path, with slashes, from the root of its
// repository, or else from the working directory. It returns "" for no path.
func Relative(path string) string {
	if path == "" {
		return ""
	}
	from := Root(path)
	if from == "" {
		from, _ = os.Getwd() // without one, Rel fails below
	}
	if relative, err := filepath.Rel(from, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}
