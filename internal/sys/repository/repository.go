// Package repository knows the git repository that a chart lies in: where its
// root is, and what differs from a branch.
package repository

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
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

// Changes are files, by absolute paths without symbolic links.
type Changes []string

// ChangesSince returns the files of dir's repository that differ from where HEAD left
// the branch: committed, uncommitted, new or deleted. The remote's branch is
// taken, as in chart-testing, or else the local one.
func ChangesSince(ctx context.Context, dir, remote, branch string) (Changes, error) {
	root, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	root = resolve(root)
	base, err := git(ctx, root, "merge-base", "--end-of-options", remote+"/"+branch, "HEAD")
	if err != nil {
		if base, err = git(ctx, root, "merge-base", "--end-of-options", branch, "HEAD"); err != nil {
			return nil, fmt.Errorf("HEAD shares no commit with %s/%s or %[2]s; check --target-branch, and in CI fetch the whole history (fetch-depth: 0)", remote, branch)
		}
	}
	// Without --no-renames, a chart from which a file moved away would look unchanged.
	tracked, err := git(ctx, root, "diff", "--name-only", "--no-renames", "-z", base, "--")
	if err != nil {
		return nil, err
	}
	untracked, err := git(ctx, root, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, err
	}
	var files Changes
	for name := range strings.FieldsFuncSeq(tracked+untracked, func(r rune) bool { return r == 0 }) {
		files = append(files, filepath.Join(root, name))
	}
	return files, nil
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Stderr = dir, &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w\n%s", args[0], dir, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimRight(string(out), "\r\n"), nil
}

// Affect reports whether a file lies in one of the inputs, or in what they take
// in through symbolic links, file:// dependencies and kustomize resources.
func (f Changes) Affect(inputs []string) bool {
	seen := map[string]bool{}
	for pending := slices.Clone(inputs); len(pending) > 0; pending = pending[1:] {
		given := pending[0]
		// A link that now points elsewhere is a change too.
		if slices.Contains(f, filepath.Join(resolve(filepath.Dir(given)), filepath.Base(given))) {
			return true
		}
		input := resolve(given)
		if seen[input] {
			continue
		}
		seen[input] = true
		if slices.ContainsFunc(f, func(file string) bool { return affects(file, input) }) {
			return true
		}
		pending = append(pending, references(input)...)
	}
	return false
}

func affects(file, input string) bool {
	// By name, because a file of defaults that was deleted is no longer an input.
	if strings.HasPrefix(filepath.Base(file), ".lifecycle.y") && within(input, filepath.Dir(file)) {
		return true
	}
	// A changed submodule is listed as its folder, which may hold the input.
	return within(file, input) || within(input, file)
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// resolve follows links as far as the path exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// references returns the paths that the files under root point to.
func references(root string) []string {
	var paths []string
	// What cannot be read points nowhere; the run itself reports it.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			paths = append(paths, path)
		case entry.Name() == "Chart.yaml" || entry.Name() == "requirements.yaml":
			paths = append(paths, pathsIn(path, "file://")...)
		case strings.HasPrefix(strings.ToLower(entry.Name()), "kustomization"):
			paths = append(paths, pathsIn(path, "")...)
		}
		return nil
	})
	return paths
}

// pathsIn returns what each string of a YAML file would name that has the
// prefix and leads out of the file's folder. Going by form and not by key covers
// all of kustomize's many keys.
func pathsIn(file, prefix string) []string {
	text, err := userfile.Read(file)
	var document yaml.Node
	if err != nil || yaml.Unmarshal(text, &document) != nil {
		return nil
	}
	var paths []string
	for nodes := document.Content; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		switch path, ok := strings.CutPrefix(nodes[0].Value, prefix); {
		case !ok:
		case prefix != "" && filepath.IsAbs(path):
			paths = append(paths, path)
		case strings.HasPrefix(filepath.Clean(path), ".."):
			paths = append(paths, filepath.Join(filepath.Dir(file), path))
		}
	}
	return paths
}
