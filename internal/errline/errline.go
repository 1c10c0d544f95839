// Package errline tells the errors in a container's log from its other lines.
package errline

import (
	"encoding/json"
	"regexp"
	"slices"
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
	colours      = regexp.MustCompile("\x1b\\[[0-9;]*m")
	errorPrefix  = regexp.MustCompile(`^(?:[EF]\d{4} \d\d:\d\d:\d\d|(?i:error|fatal error|panic): |Error from server|Unable to connect to the server|The connection to the server|Traceback \(most recent call last\))`)
	noCommand    = regexp.MustCompile(`: command not found$|^(\S*/)?(\S+\.sh|[bd]?a?sh): (line )?(\d+: )?(\S+: )+not found$`)
	logfmtLevel  = regexp.MustCompile(`(?:^|\s)(?:level|lvl|severity)="?(\w+)`)
	notFoundText = regexp.MustCompile(`\(NotFound\)|" not found|no matching resources found|doesn't have a resource type`)
)

// Is reports whether a line of a log is an error of any class.
func Is(line string) bool { return Classify(line) != Fine }

// Classify goes by the marks that programs put on their errors, never by the
// word alone, which also stands in "0 errors" and in names.
func Classify(line string) Class {
	if strings.Contains(line, "\x1b") {
		line = colours.ReplaceAllString(line, "")
	}
	line = strings.TrimRight(line, " \t\r")
	switch {
	case line == "" || line[0] == '+': // a shell's trace of its commands
		return Fine
	case strings.HasSuffix(line, "not found") && noCommand.MatchString(line):
		return NoCommand
	case !marked(line) && !errorLevel(level(line)):
		return Fine
	case notFoundText.MatchString(line) && !strings.HasPrefix(line, "panic") && !strings.Contains(line, "forbidden"):
		return NotFound
	}
	return Error
}

// Mark returns a line with as much added as it takes to be an error of a class.
func Mark(line string, class Class) string {
	if class == Fine || Classify(line) == class {
		return line
	}
	if !Is(line) {
		line = "error: " + line
	}
	if Classify(line) != class {
		line += map[Class]string{NotFound: " (NotFound)", NoCommand: ": command not found"}[class]
	}
	return line
}

// marked reports whether a line begins like an error. Its first letter spares most lines the search.
func marked(line string) bool {
	return strings.IndexByte("EFPTUefp", line[0]) >= 0 && errorPrefix.MatchString(line)
}

// level returns the level of a line of JSON or logfmt.
func level(line string) string {
	if !mentions(line, "level", "lvl", "severity") {
		return ""
	}
	if line[0] == '{' {
		// Most lines are harmless, and are not worth parsing.
		if !mentions(strings.ToLower(line), "err", "fatal", "panic", "crit") {
			return ""
		}
		var entry struct {
			Level, Lvl, Severity, Levelname string
			Dotted                          string `json:"log.level"`
		}
		_ = json.Unmarshal([]byte(line), &entry) // what is not JSON has no level
		for _, value := range []string{entry.Level, entry.Lvl, entry.Severity, entry.Levelname, entry.Dotted} {
			if value != "" {
				return value
			}
		}
		return ""
	}
	if strings.Contains(line, "level=info") && strings.Count(line, "level=") == 1 {
		return "info"
	}
	if m := logfmtLevel.FindStringSubmatch(unquoted(line)); m != nil {
		return m[1]
	}
	return ""
}

// unquoted drops the quoted phrases of a line, which may tell of another line's level.
func unquoted(line string) string {
	var kept strings.Builder
	for {
		before, rest, found := strings.Cut(line, `"`)
		kept.WriteString(before)
		if !found {
			return kept.String()
		}
		end := 0
		for end < len(rest) && rest[end] != '"' {
			if rest[end] == '\\' {
				end++
			}
			end++
		}
		if phrase := rest[:min(end, len(rest))]; !strings.ContainsAny(phrase, " =") {
			kept.WriteString(phrase)
		}
		line = rest[min(end+1, len(rest)):]
	}
}

func errorLevel(level string) bool {
	switch strings.ToLower(level) {
	case "error", "err", "eror", "fatal", "panic", "dpanic", "crit", "critical":
		return true
	}
	return false
}

func mentions(line string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
}
