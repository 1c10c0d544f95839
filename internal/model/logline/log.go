package logline

import (
	"regexp"
	"strings"
)

const pythonTrace = "traceback (most recent call last)"

// ClassifyLog is Classify for each line of a log, but reads them together. A
// stack trace counts once: at its exception, or at the entry that a Java logger
// attached it to. A server that was out of reach during a wait does not count.
func ClassifyLog(lines []string) []Class {
	classes := classifyTraces(lines)
	forgiveWaits(lines, classes)
	return classes
}

// forgiveWaits clears each failure to connect whose next line announces another
// try, if the last of those tries is followed by something harmless.
func forgiveWaits(lines []string, classes []Class) {
	recovered := false
	for i := len(lines) - 1; i >= 0; i-- {
		switch {
		case classes[i] == Fine:
			// This is only needed after an error, and most lines follow none.
			if i == 0 || classes[i-1] == Fine || !anotherTry.MatchString(lines[i]) {
				recovered = recovered || lines[i] != ""
			}
		case recovered && unreachable.MatchString(lines[i]) && classes[i+1] == Fine && anotherTry.MatchString(lines[i+1]):
			classes[i] = Fine
		default:
			recovered = false
		}
	}
}

var (
	unreachable = regexp.MustCompile(`(?i)connect|resolve|no such host|bad address|timed out|starting up|\b50[234]\b`)
	anotherTry  = regexp.MustCompile(`(?i)\b(?:retry|retrying|again|waiting|sleeping|not ready|yet)\b`)
)

func classifyTraces(lines []string) []Class {
	classes := make([]Class, len(lines))
	// opened is the heading of a trace whose exception is still to come, and thrown the last trace's exception.
	opened, thrown := -1, -1
	for i, line := range lines {
		line = plain(line)
		classes[i] = Classify(line)
		switch {
		case line == "":
		case begins(line, pythonTrace, "rake aborted!", "rails aborted!"):
			opened = i
		case opened >= 0 && indented(line):
			classes[i] = Fine
		case opened >= 0:
			// A class may have any name. But if this is no name at all, the trace was cut or mixed with other output.
			if name, _, _ := strings.Cut(line, ": "); !strings.Contains(name, " ") {
				classes[opened], classes[i], thrown = Fine, Error, i
			}
			opened = -1
		case thrown >= 0 && begins(line, "during handling of the above exception", "the above exception was the direct cause"):
			classes[thrown] = Fine
		case classes[i] != Fine && i > 0 && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "\tat ") && exception(line):
			if stated, _ := read(plain(lines[i-1])); stated != unstated {
				classes[i] = Fine
			}
		}
	}
	return classes
}
