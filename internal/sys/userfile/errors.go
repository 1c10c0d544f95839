// Package userfile reads and writes the files that people edit, and words the
// errors about them.
package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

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

// Display shortens a path that lies below the working directory, and hides an address's password.
func Display(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return WithoutPasswords(path)
}

var password = regexp.MustCompile(`(://[^/:@\s]*):[^/\s]*@`)

// WithoutPasswords hides the passwords of the addresses in a text, as net/http does.
func WithoutPasswords(text string) string { return password.ReplaceAllString(text, "$1:***@") }

// Cause strips the operation and the path from a file system's error, for a
// message that names the path itself.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

var tabIndent = regexp.MustCompile(`^[ -]*\t`)

// ExplainYAMLError words the usual causes of a YAML syntax error, which the parsers do not.
// lines are the file's up to the one at fault. It returns nil for other causes.
func ExplainYAMLError(name string, lines []string) error {
	here, line := Position{name, len(lines)}, lines[len(lines)-1]
	switch {
	case tabIndent.MatchString(line):
		return here.Errorf("this line is indented with a tab; YAML takes only spaces")
	case strings.HasPrefix(line, "```"):
		return here.Errorf("this is a Markdown fence, not YAML; remove it")
	}
	// Such a line is valid by itself, as text, and upsets only a later one.
	for i, earlier := range lines {
		if strings.Contains(earlier, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(earlier, " -"), "\u00a0") {
			return Position{name, i + 1}.Errorf("this line has a no-break space, as from a web page, where YAML needs a plain one")
		}
	}
	return nil
}
