package images

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/klauspost/compress/zstd"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

const (
	whiteout       = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// opener opens a tar stream, which may be compressed.
type opener func() (io.ReadCloser, error)

// applyLayer unpacks a layer over root, and returns its uncompressed digest.
func applyLayer(ctx context.Context, root string, open opener) (string, error) {
	source, err := open()
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }()
	plain, err := decompress(source)
	if err != nil {
		return "", err
	}
	defer func() { _ = plain.Close() }()

	hash := sha256.New()
	stream := io.TeeReader(plain, hash)
	l := layer{root: root, own: map[string]bool{}}
	for entries := tar.NewReader(stream); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream)
			return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return "", err
		}
		if err := l.apply(header, entries); err != nil {
			return "", fmt.Errorf("%q: %w", header.Name, err)
		}
	}
	return "", ctx.Err()
}

func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	magic, _ := buffered.Peek(4) // A failure recurs at the first read.
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

type layer struct {
	root string
	// own has what this layer wrote, and the folders above. Whiteouts hide only older things.
	own map[string]bool
}

// locate reads name as a container would: ".." stops at the root, and links in
// its folders start from there. The last element is not followed.
func (l layer) locate(name string) (string, error) {
	dir, base := path.Split(path.Clean("/" + name))
	parent, err := securejoin.SecureJoin(l.root, dir)
	return filepath.Join(parent, base), err
}

func (l layer) apply(header *tar.Header, content io.Reader) error {
	target, err := l.locate(header.Name)
	if err != nil || target == l.root {
		return err
	}
	parent, base := filepath.Dir(target), filepath.Base(target)
	if base == opaqueWhiteout {
		return l.hideOlder(parent)
	}
	if hidden, ok := strings.CutPrefix(base, whiteout); ok {
		if hidden == "" || hidden == "." || hidden == ".." {
			return errors.New("invalid whiteout")
		}
		return os.RemoveAll(filepath.Join(parent, hidden))
	}

	if err := l.makeParents(parent); err != nil {
		return err
	}
	if old, err := os.Lstat(target); err == nil && (!old.IsDir() || header.Typeflag != tar.TypeDir) {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	l.own[target] = true
	// No setuid bits; and the owner keeps what it takes to read and to empty the cache.
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		err = errors.Join(os.MkdirAll(target, 0o700), os.Chmod(target, mode|0o700))
	case tar.TypeReg, tar.TypeGNUSparse:
		// There is one user, so what anyone may run, the owner may.
		if mode&0o111 != 0 {
			mode |= 0o100
		}
		err = writeFile(target, content, mode|0o400)
		if err == nil {
			// Python, for one, trusts compiled files by their times.
			err = os.Chtimes(target, header.ModTime, header.ModTime)
		}
	case tar.TypeSymlink:
		err = os.Symlink(header.Linkname, target)
	case tar.TypeLink:
		var source string
		if source, err = l.locate(header.Linkname); err == nil {
			err = os.Link(source, target)
		}
	default:
		return nil // Devices and pipes.
	}
	if err != nil {
		return err
	}
	uid, gid := sandbox.Owner()
	return os.Lchown(target, uid, gid)
}

func (l layer) makeParents(dir string) error {
	if dir == l.root {
		return nil
	}
	if _, err := os.Lstat(dir); err == nil && l.own[dir] {
		return nil
	}
	if err := l.makeParents(filepath.Dir(dir)); err != nil {
		return err
	}
	l.own[dir] = true
	return sandbox.MakeDir(dir)
}

func (l layer) hideOlder(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := filepath.Join(dir, entry.Name()); !l.own[name] {
			err = errors.Join(err, os.RemoveAll(name))
		} else if entry.IsDir() {
			err = errors.Join(err, l.hideOlder(name))
		}
	}
	return err
}

func writeFile(name string, content io.Reader, mode fs.FileMode) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Chmod(mode), f.Close())
}
