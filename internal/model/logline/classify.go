// Package logline classifies the lines of a container's log as errors or as ordinary output.
//
// A line that has a log level, in its prefix or in a JSON or logfmt field, is an error if that level is "error" or worse,
// and otherwise not. A line without a level is an error only if its message is worded like one.
package logline

import (
	"regexp"
	"strings"
)

// Class says whether a line of a log is an error, and of what sort.
type Class int

// The classes.
const (
	// Fine is a line that is not an error.
	Fine Class = iota
	// NotFound is an error about something that is already gone. Scripts commonly expect it and go on.
	NotFound
	// NoCommand is a shell's "command not found".
	NoCommand
	// Error is any other error.
	Error
)

var (
	colorCodes = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	noCommand  = regexp.MustCompile(`: command not found$|^(\S*/)?(\S+\.sh|[bd]?a?sh): (line )?(\d+: )?(\S+: )+not found$`)
)

// IsError reports whether a line of a log is an error of any class.
func IsError(line string) bool { return Classify(line) != Fine }

// Classify returns the class of one line. It recognizes the formats in which programs print errors, and never relies on the
// word "error" alone, which also occurs in "0 errors" and in names. The frames of a stack trace are Fine.
func Classify(line string) Class {
	line = stripFormatting(line)
	switch {
	case line == "" || line[0] == '+': // With "set -x", a shell prints each command after a "+".
		return Fine
	case strings.HasSuffix(line, "not found") && noCommand.MatchString(line):
		return NoCommand
	}
	stated, message := levelOrMessage(line)
	switch {
	case stated == harmless, stated == unstated && !looksLikeError(message):
		return Fine
	case isAbsence(line):
		return NotFound
	}
	return Error
}

// Mark adds a short prefix or suffix to a line, if that is needed to make Classify return the given class. It is used to
// restore the class of a line after secrets in the line have been masked.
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
	suffix := map[Class]string{NotFound: " (NotFound)", NoCommand: ": command not found", Error: " " + notAnAbsenceMark}[class]
	if Classify(line+suffix) == class {
		return line + suffix
	}
	// A line that begins with a 0 would read as a count of errors.
	return "error: ... " + line + suffix
}

// stripFormatting removes color codes and trailing white space from a line.
func stripFormatting(line string) string {
	if strings.Contains(line, "\x1b") {
		line = colorCodes.ReplaceAllString(line, "")
	}
	return strings.TrimRight(line, " \t\r")
}

// levelOrMessage returns the log level of a line. If the line has none, it returns unstated and the line's message, without
// leading timestamps and brackets.
func levelOrMessage(line string) (level, string) {
	if strings.HasPrefix(line, `{"`) || strings.HasPrefix(line, `{ "`) {
		return jsonLevel(line), ""
	}
	// curl's error goes on the same line as its progress meter.
	if i := strings.Index(line, "curl: ("); i > 0 && isCurlProgress(line[:i]) {
		line = line[i:]
	}
	stated, message := headerLevel(line)
	if stated == unstated {
		stated = logfmtLevel(line)
	}
	return stated, message
}

func isCurlProgress(text string) bool {
	return (isIndented(text) || isDigit(text[0])) && strings.Contains(text, "--:--")
}
