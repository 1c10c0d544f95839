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

// Tree is the path of a folder whose content is untrusted, such as an image or a volume. A container may
// create and replace symbolic links in it at any time. Tree's methods resolve those links as if the folder
// were the root directory, so they never reach a file outside it.
type Tree string

// Open opens a file in the tree for reading. It does not block if the file is a named pipe.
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

// resolve follows the symbolic links in name, and returns the opened tree and the resulting path relative to it.
// If a link is replaced afterwards, the os.Root still refuses to leave the tree.
func (t Tree) resolve(name string) (*os.Root, string, error) {
	full, err := securejoin.SecureJoin(string(t), name)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(string(t))
	return root, filepath.Join(".", strings.TrimPrefix(full, string(t))), err
}

// openOrCreate opens a path in the tree with O_PATH. It first creates whatever is missing of the path:
// the last element as an empty file if asFile is set, and all else as folders.
func (t Tree) openOrCreate(name string, asFile bool) (*os.File, error) {
	root, name, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	current := ""
	for element := range strings.SplitSeq(name, "/") {
		current = filepath.Join(current, element)
		if _, err := root.Lstat(current); err == nil {
			continue
		}
		if err := createOwned(root, current, asFile && current == name); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return root.OpenFile(name, unix.O_PATH, 0)
}

// createOwned creates an empty file or a folder that belongs to Owner.
func createOwned(root *os.Root, name string, asFile bool) error {
	if asFile {
		f, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		if err := f.Close(); err != nil {
			return err
		}
	} else if err := root.Mkdir(name, 0o755); err != nil {
		return err
	}
	uid, gid := Owner()
	return root.Lchown(name, uid, gid)
}
