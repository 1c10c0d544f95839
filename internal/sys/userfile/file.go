package userfile

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest scenario or values file that Read accepts.
const MaxSize = 8 << 20

// Read returns a text file's content as UTF-8, without a byte order mark. It converts UTF-16 that has such a mark.
// It returns an error for any other encoding, and for a file larger than MaxSize.
func Read(path string) ([]byte, error) { return ReadUpTo(path, MaxSize) }

// ReadUpTo is like Read, with a limit in bytes in place of MaxSize.
func ReadUpTo(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Position{File: path}.Errorf("%w", Cause(err))
	}
	defer func() { _ = file.Close() }()
	return read(path, file, limit)
}

// ReadFrom is like Read for a stream. The name stands for the stream in error messages.
func ReadFrom(name string, r io.Reader) ([]byte, error) { return read(name, r, MaxSize) }

func read(name string, r io.Reader, limit int) ([]byte, error) {
	wholeFile := Position{File: name}
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, wholeFile.Errorf("%w", Cause(err))
	}
	if len(text) > limit {
		return nil, wholeFile.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, wholeFile.Errorf("%w", err)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Position{File: name, Line: i + 1}.Errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

// Write creates or replaces a file atomically. An existing file keeps its mode.
// If the path is a symbolic link, the link stays and its target is replaced.
func Write(path string, text []byte) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	temporary := filepath.Join(filepath.Dir(target), ".lifecycle-"+rand.Text())
	err := os.WriteFile(temporary, text, 0o666)
	if info, statErr := os.Stat(target); err == nil && statErr == nil {
		err = os.Chmod(temporary, info.Mode())
	}
	if err == nil {
		err = os.Rename(temporary, target)
	}
	if err != nil {
		_ = os.Remove(temporary) // It may not exist.
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return nil
}

// Overlay holds edited contents that are to be read in place of the files on disk.
// Its keys are absolute paths with symbolic links resolved.
type Overlay map[string]string

// Lookup returns the edited content of a file, if the overlay has one.
func (o Overlay) Lookup(path string) (text string, ok bool) {
	if len(o) == 0 {
		return "", false
	}
	resolved, _ := filepath.EvalSymlinks(path) // For a missing file this is "", which is never a key.
	text, ok = o[resolved]
	return text, ok
}
