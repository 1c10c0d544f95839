package scenariofile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest scenario or values file that is read.
const MaxSize = 8 << 20

// Position is a line of a file. Line is 0 where the whole file is meant, and
// File is empty for the command line.
type Position struct {
	File string
	Line int
}

// Errorf returns an error that begins with the position.
func (p Position) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	switch {
	case p.File == "":
		return err
	case p.Line == 0:
		return fmt.Errorf("%s: %w", Display(p.File), err)
	}
	return fmt.Errorf("%s:%d: %w", Display(p.File), p.Line, err)
}

// Display shortens a path that lies below the working directory.
func Display(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}

// Cause strips the operation and the path from a file system's error, for a
// message that names the path itself.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// ReadFile returns a file's text as UTF-8.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Position{File: path}.Errorf("%w", Cause(err))
	}
	defer func() { _ = file.Close() }()
	return ReadText(path, file)
}

// ReadText returns what r holds as UTF-8. name is for errors.
func ReadText(name string, r io.Reader) ([]byte, error) {
	whole := Position{File: name}
	text, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, whole.Errorf("%w", Cause(err))
	}
	if len(text) > MaxSize {
		return nil, whole.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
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
