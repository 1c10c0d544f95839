// Package userfile reads and writes files that users edit, such as scenario and
// values files, and builds error messages that name the file and the line.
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

// Position is the place in a file that an error is about.
type Position struct {
	// File is empty if the input came from the command line.
	File string
	// Line starts at 1. It is 0 if the whole file is meant.
	Line int
}

// Errorf is like fmt.Errorf, and puts the position in front of the message.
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

// Display returns a path or a URL in the form in which messages show it. A path below
// the working directory becomes relative, and the password in a URL is hidden.
func Display(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return WithoutPasswords(path)
}

var urlPassword = regexp.MustCompile(`(://[^/:@\s]*):[^/\s]*@`)

// WithoutPasswords replaces the password of each URL in the text with "***", as net/http does in its errors.
func WithoutPasswords(text string) string { return urlPassword.ReplaceAllString(text, "$1:***@") }

// Cause returns the error inside an *fs.PathError, and any other error unchanged.
// It is for messages that already name the path.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

var tabIndent = regexp.MustCompile(`^[ -]*\t`)

const noBreakSpace = "\u00a0"

// ExplainYAMLError returns a clear error for the common causes of a YAML syntax error that parsers explain badly:
// a tab, a Markdown fence and a no-break space. It returns nil for any other cause.
// The lines are those of the file, up to and including the one that the parser rejected.
func ExplainYAMLError(file string, lines []string) error {
	rejected := lines[len(lines)-1]
	position := Position{File: file, Line: len(lines)}
	switch {
	case tabIndent.MatchString(rejected):
		return position.Errorf("this line is indented with a tab; YAML takes only spaces")
	case strings.HasPrefix(rejected, "```"):
		return position.Errorf("this is a Markdown fence, not YAML; remove it")
	}
	// A line with a no-break space parses as a plain string, so the parser may reject only a later line.
	for i, line := range lines {
		afterColon := strings.Contains(line, ":"+noBreakSpace)
		inIndent := strings.HasPrefix(strings.TrimLeft(line, " -"), noBreakSpace)
		if afterColon || inIndent {
			position.Line = i + 1
			return position.Errorf("this line has a no-break space, as from a web page, where YAML needs a plain one")
		}
	}
	return nil
}
