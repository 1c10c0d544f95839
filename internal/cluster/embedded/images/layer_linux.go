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
	// whiteoutPrefix is the prefix of the name of a tar entry that deletes a file of an earlier layer.
	whiteoutPrefix = ".wh."
	// opaqueWhiteout is the name of an entry that deletes all that earlier layers put into its folder.
	opaqueWhiteout = ".wh..wh..opq"
)

// layerOpener opens a layer's tar stream, which may be compressed.
type layerOpener func() (io.ReadCloser, error)

// applyLayer unpacks a layer on top of the files in root, and returns the digest of the uncompressed stream.
func applyLayer(ctx context.Context, root string, open layerOpener) (string, error) {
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
	w := layerWriter{root: root, written: map[string]bool{}}
	entries := tar.NewReader(stream)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// The digest also covers the padding after the last entry.
			_, err = io.Copy(io.Discard, stream)
			return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
		}
		// A name that leads out of the root is harmless, because resolve confines it.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return "", err
		}
		if err := w.apply(header, entries); err != nil {
			return "", fmt.Errorf("%q: %w", header.Name, err)
		}
	}
	return "", ctx.Err()
}

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// decompress recognises gzip and zstd by their first bytes. It returns any other stream unchanged.
func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	magic, _ := buffered.Peek(4) // If this fails, so does the first read.
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		return gzip.NewReader(buffered)
	case bytes.Equal(magic, zstdMagic):
		decoder, err := zstd.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// layerWriter applies the entries of one layer to the folder root. The entries are untrusted.
type layerWriter struct {
	root string
	// written is the set of paths that this layer has written, with their parent folders. An
	// opaque whiteout does not delete them.
	written map[string]bool
}

// resolve returns the path on disk that a container would reach by the name: ".." stops at the root, and symbolic links
// among the folders are resolved within the root. A link in the last element is not followed.
func (w layerWriter) resolve(name string) (string, error) {
	dir, base := path.Split(path.Clean("/" + name))
	parent, err := securejoin.SecureJoin(w.root, dir)
	return filepath.Join(parent, base), err
}

// apply writes one entry of the layer, or deletes what a whiteout entry names.
func (w layerWriter) apply(header *tar.Header, content io.Reader) error {
	target, err := w.resolve(header.Name)
	if err != nil || target == w.root {
		return err
	}
	parent, base := filepath.Dir(target), filepath.Base(target)
	if base == opaqueWhiteout {
		return w.removeEarlierLayersFiles(parent)
	}
	if deleted, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		if deleted == "" || deleted == "." || deleted == ".." {
			return errors.New("invalid whiteout")
		}
		return os.RemoveAll(filepath.Join(parent, deleted))
	}

	if err := w.makeParents(parent); err != nil {
		return err
	}
	// An entry replaces what is there, except that two folders are merged.
	if old, err := os.Lstat(target); err == nil && (!old.IsDir() || header.Typeflag != tar.TypeDir) {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	w.written[target] = true
	return w.create(target, header, content)
}

// create creates the file, folder or link of an entry at target, and makes sandbox.Owner its owner.
func (w layerWriter) create(target string, header *tar.Header, content io.Reader) error {
	// Perm drops the setuid bits. Below, the owner always gets the permissions that are needed to
	// read and to delete the cached files.
	mode := header.FileInfo().Mode().Perm()
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		err = errors.Join(os.MkdirAll(target, 0o700), os.Chmod(target, mode|0o700))
	case tar.TypeReg, tar.TypeGNUSparse:
		// A container's only user is the owner, so the owner must be able to run whatever anyone may run.
		if mode&0o111 != 0 {
			mode |= 0o100
		}
		err = writeFile(target, content, mode|0o400)
		if err == nil {
			// Some programs, such as Python, decide by modification times whether a compiled file is current.
			err = os.Chtimes(target, header.ModTime, header.ModTime)
		}
	case tar.TypeSymlink:
		err = os.Symlink(header.Linkname, target)
	case tar.TypeLink:
		var source string
		if source, err = w.resolve(header.Linkname); err == nil {
			err = os.Link(source, target)
		}
	default:
		return nil // Devices and named pipes are left out.
	}
	if err != nil {
		return err
	}
	uid, gid := sandbox.Owner()
	return os.Lchown(target, uid, gid)
}

// makeParents creates dir and the folders above it, and marks them as written.
func (w layerWriter) makeParents(dir string) error {
	if dir == w.root {
		return nil
	}
	if _, err := os.Lstat(dir); err == nil && w.written[dir] {
		return nil
	}
	if err := w.makeParents(filepath.Dir(dir)); err != nil {
		return err
	}
	w.written[dir] = true
	return sandbox.MakeDir(dir)
}

// removeEarlierLayersFiles deletes everything below dir that this layer has not written.
func (w layerWriter) removeEarlierLayersFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if !w.written[name] {
			err = errors.Join(err, os.RemoveAll(name))
		} else if entry.IsDir() {
			err = errors.Join(err, w.removeEarlierLayersFiles(name))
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
