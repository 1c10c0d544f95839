// Package logline tells the errors in a container's log from its other lines.
//
// A line that states a level, in its header or in a field, is taken at its
// word. Any other is an error only if its message has the shape of one.
package logline

import (
	"regexp"
	"strings"
)

// Class is what a line of a log amounts to.
type Class int

// The classes.
const (
	Fine Class = iota
	// NotFound is an error that scripts commonly expect and go past.
	NotFound
	NoCommand
	Error
)

var (
	colours   = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	noCommand = regexp.MustCompile(`: command not found$|^(\S*/)?(\S+\.sh|[bd]?a?sh): (line )?(\d+: )?(\S+: )+not found$`)
)

// Is reports whether a line of a log is an error of any class.
func Is(line string) bool { return Classify(line) != Fine }

// Classify goes by the marks that programs put on their errors, never by the
// word alone, which also stands in "0 errors" and in names. The frames of a
// stack trace are Fine.
func Classify(line string) Class {
	line = plain(line)
	switch {
	case line == "" || line[0] == '+': // a shell's trace of its commands
		return Fine
	case strings.HasSuffix(line, "not found") && noCommand.MatchString(line):
		return NoCommand
	}
	stated, message := read(line)
	switch {
	case stated == harmless, stated == unstated && !failure(message):
		return Fine
	case absence(line):
		return NotFound
	}
	return Error
}

// Mark returns a line with as much added as it takes to be of a class.
func Mark(line string, class Class) string {
	if Classify(line) == class {
		return line
	}
	if class == Fine {
		return "+ " + line
	}
	if class != NoCommand {
		if marked := "error: " + line; Classify(marked) == class {
			return marked
		}
	}
	suffix := map[Class]string{NotFound: " (NotFound)", NoCommand: ": command not found", Error: " " + noAbsence}[class]
	if Classify(line+suffix) == class {
		return line + suffix
	}
	// A line that begins with a 0 would read as a count of errors.
	return "error: ... " + line + suffix
}

// plain is a line as a terminal shows it, without colours.
func plain(line string) string {
	if strings.Contains(line, "\x1b") {
		line = colours.ReplaceAllString(line, "")
	}
	return strings.TrimRight(line, " \t\r")
}

// read returns the level that a line states or, if there is none, its message.
func read(line string) (level, string) {
	if strings.HasPrefix(line, `{"`) || strings.HasPrefix(line, `{ "`) {
		return jsonLevel(line), ""
	}
	// curl's error goes on the same line as its progress meter.
	if at := strings.Index(line, "curl: ("); at > 0 && (indented(line) || digit(line[0])) && strings.Contains(line[:at], "--:--") {
		line = line[at:]
	}
	stated, message := headerLevel(line)
	if stated == unstated {
		stated = pairLevel(line)
	}
	return stated, message
}
