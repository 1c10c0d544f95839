package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// Tree is a folder in which a container may plant and swap symbolic links.
// They are followed as the container would follow them, never out of the folder.
type Tree string

// Open opens a file in the tree for reading, and never blocks on a pipe.
func (t Tree) Open(name string) (*os.File, error) {
	root, name, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// Read returns the first limit bytes of a file in the tree.
func (t Tree) Read(name string, limit int64) ([]byte, error) {
	f, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

// resolve rewrites links against the tree's root; os.Root then refuses any that changed meanwhile.
func (t Tree) resolve(name string) (*os.Root, string, error) {
	full, err := securejoin.SecureJoin(string(t), name)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(string(t))
	return root, filepath.Join(".", strings.TrimPrefix(full, string(t))), err
}

// ensure returns a handle on name, which it makes for Owner if it is missing.
func (t Tree) ensure(name string, file bool) (*os.File, error) {
	root, name, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	uid, gid := Owner()
	done := ""
	for part := range strings.SplitSeq(name, "/") {
		done = filepath.Join(done, part)
		if _, err := root.Lstat(done); err == nil {
			continue
		}
		if file && done == name {
			var f *os.File
			if f, err = root.OpenFile(done, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
				err = f.Close()
			}
		} else {
			err = root.Mkdir(done, 0o755)
		}
		if err == nil {
			err = root.Lchown(done, uid, gid)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return root.OpenFile(name, unix.O_PATH, 0)
}
