package repository

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Changes lists changed files. The paths are absolute, with symbolic links resolved.
type Changes []string

// ChangesSince returns the files in dir's repository that have changed since HEAD forked from the branch.
// That includes uncommitted, untracked and deleted files.
func ChangesSince(ctx context.Context, dir, remote, branch string) (Changes, error) {
	root, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	root = resolveLinks(root)
	base, err := mergeBase(ctx, root, remote, branch)
	if err != nil {
		return nil, err
	}
	// Without --no-renames, a chart that a file was moved out of would look unchanged.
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

// mergeBase returns the commit where HEAD forked from the branch.
// It prefers the remote's branch, as chart-testing does, and falls back to the local one.
func mergeBase(ctx context.Context, root, remote, branch string) (string, error) {
	remoteBranch := remote + "/" + branch
	for _, target := range []string{remoteBranch, branch} {
		if base, err := git(ctx, root, "merge-base", "--end-of-options", target, "HEAD"); err == nil {
			return base, nil
		}
	}
	return "", fmt.Errorf("HEAD shares no commit with %s or %s; check --target-branch, "+
		"and in CI fetch the whole history (fetch-depth: 0)", remoteBranch, branch)
}

// git runs a git command in dir, and returns its output without the final line break.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir = dir
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w\n%s", args[0], dir, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimRight(string(out), "\r\n"), nil
}

// Affect reports whether a changed file belongs to one of the inputs, which are files or folders. It also
// looks at what the inputs refer to through symbolic links, file:// dependencies and kustomize resources.
func (c Changes) Affect(inputs []string) bool {
	seen := map[string]bool{}
	for pending := slices.Clone(inputs); len(pending) > 0; pending = pending[1:] {
		given := pending[0]
		// If the input is a symbolic link, the link itself may have been changed to point elsewhere.
		link := filepath.Join(resolveLinks(filepath.Dir(given)), filepath.Base(given))
		if slices.Contains(c, link) {
			return true
		}
		input := resolveLinks(given)
		if seen[input] {
			continue
		}
		seen[input] = true
		if slices.ContainsFunc(c, func(file string) bool { return fileAffects(file, input) }) {
			return true
		}
		pending = append(pending, referencedPaths(input)...)
	}
	return false
}

// Touch is like Affect, but does not look at what the paths refer to. A file that was deleted beside one of them counts,
// since a folder's files may have been read for being there.
func (c Changes) Touch(paths []string) bool {
	return slices.ContainsFunc(c, func(file string) bool {
		_, err := os.Lstat(file)
		return slices.ContainsFunc(paths, func(path string) bool {
			return fileAffects(file, path) || err != nil && filepath.Dir(file) == filepath.Dir(path)
		})
	})
}

// fileAffects reports whether a change to the file is a change to the input.
func fileAffects(file, input string) bool {
	// A .lifecycle.yaml sets defaults for everything below its folder. It is recognised
	// by its name, because one that was deleted is no longer among the inputs.
	isDefaults := strings.HasPrefix(filepath.Base(file), ".lifecycle.y")
	if isDefaults && isWithin(input, filepath.Dir(file)) {
		return true
	}
	// git lists a changed submodule as one path, the folder, which may contain the input.
	return isWithin(file, input) || isWithin(input, file)
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// resolveLinks resolves the symbolic links in that part of the path which exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}
