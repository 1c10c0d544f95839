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

// MaxSize is the largest scenario or values file that is read.
const MaxSize = 8 << 20

// Read returns a file's text as UTF-8.
func Read(path string) ([]byte, error) { return ReadUpTo(path, MaxSize) }

// ReadUpTo is Read with another limit than MaxSize.
func ReadUpTo(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Position{File: path}.Errorf("%w", Cause(err))
	}
	defer func() { _ = file.Close() }()
	return read(path, file, limit)
}

// ReadFrom is Read for a stream. name is for errors.
func ReadFrom(name string, r io.Reader) ([]byte, error) { return read(name, r, MaxSize) }

func read(name string, r io.Reader, limit int) ([]byte, error) {
	whole := Position{File: name}
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, whole.Errorf("%w", Cause(err))
	}
	if len(text) > limit {
		return nil, whole.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, whole.Errorf("%w", err)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Position{name, i + 1}.Errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

// Write puts the whole text in place or changes nothing. A file that exists
// keeps its mode, and a link to it stays a link.
func Write(path string, text []byte) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	staged := filepath.Join(filepath.Dir(target), ".lifecycle-"+rand.Text())
	err := os.WriteFile(staged, text, 0o666)
	if info, statErr := os.Stat(target); err == nil && statErr == nil {
		err = os.Chmod(staged, info.Mode())
	}
	if err == nil {
		err = os.Rename(staged, target)
	}
	if err != nil {
		_ = os.Remove(staged) // it may never have been made
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return nil
}

// Overlay holds texts that take the place of files, by absolute paths without symbolic links.
type Overlay map[string]string

// Lookup returns the text that takes a file's place, if there is one.
func (e Overlay) Lookup(path string) (text string, ok bool) {
	if len(e) > 0 {
		resolved, _ := filepath.EvalSymlinks(path) // what is not there has none
		text, ok = e[resolved]
	}
	return text, ok
}
