package toolbox

import (
	"archive/tar"
	"bytes"
	"cmp"
	"io"
	"path"
)

// tarWriter writes a tar stream, and adds the parent folders of each entry by itself.
// After an error it writes nothing more, and close returns that error.
type tarWriter struct {
	tar *tar.Writer
	// dirs is the set of folders that have been written.
	dirs map[string]bool
	err  error
}

func newTarWriter(w io.Writer) *tarWriter {
	return &tarWriter{tar: tar.NewWriter(w), dirs: map[string]bool{".": true}}
}

func (w *tarWriter) addDir(name string, mode int64) {
	if !w.dirs[name] {
		w.dirs[name] = true
		w.add(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}, nil)
	}
}

func (w *tarWriter) addSymlink(name, target string) {
	w.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}, nil)
}

func (w *tarWriter) addFile(name string, content []byte) {
	w.add(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, bytes.NewReader(content))
}

// add writes one entry. The content is nil for anything but a regular file.
func (w *tarWriter) add(header *tar.Header, content io.Reader) {
	w.addDir(path.Dir(header.Name), 0o755)
	if w.err == nil {
		w.err = w.tar.WriteHeader(header)
	}
	if w.err == nil && content != nil {
		_, w.err = io.Copy(w.tar, content)
	}
}

func (w *tarWriter) close() error { return cmp.Or(w.err, w.tar.Close()) }
