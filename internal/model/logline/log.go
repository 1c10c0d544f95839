package logline

import (
	"regexp"
	"strings"
)

const pythonTrace = "traceback (most recent call last)"

// ClassifyLog returns the class of each line of a log. Unlike Classify, it reads the lines in their context.
//
// Only one line of a stack trace is an error: the line with the exception, or the log entry that a Java logger attached the
// trace to. A failure to connect is not an error if the script retried and then went on.
func ClassifyLog(lines []string) []Class {
	classes := classifyTraces(lines)
	clearRetriedConnections(lines, classes)
	return classes
}

// clearRetriedConnections changes the class of a failure to connect to Fine if the next line announces a retry, and the last
// retry is followed by output that is not an error.
func clearRetriedConnections(lines []string, classes []Class) {
	// The log is read backwards. recovered is true if, after line i, ordinary output comes before the next real error.
	recovered := false
	for i := len(lines) - 1; i >= 0; i-- {
		switch {
		case classes[i] == Fine:
			followsError := i > 0 && classes[i-1] != Fine
			announcesRetry := followsError && anotherTry.MatchString(lines[i])
			recovered = recovered || !announcesRetry && lines[i] != ""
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

// classifyTraces classifies each line, and leaves one error for each stack trace.
func classifyTraces(lines []string) []Class {
	const none = -1
	// heading is the first line of a Python or Ruby trace whose exception is still to come.
	heading := none
	lastException := none
	classes := make([]Class, len(lines))
	for i, line := range lines {
		line = stripFormatting(line)
		classes[i] = Classify(line)
		switch {
		case line == "":
		case hasPrefixFold(line, pythonTrace, "rake aborted!", "rails aborted!"):
			heading = i
		case heading != none && isIndented(line):
			classes[i] = Fine
		case heading != none:
			// An exception may have any name. If this is no name at all, the trace was cut or mixed with other output.
			if name, _, _ := strings.Cut(line, ": "); !strings.Contains(name, " ") {
				classes[heading] = Fine
				classes[i] = Error
				lastException = i
			}
			heading = none
		case lastException != none && chainsExceptions(line):
			classes[lastException] = Fine
		case classes[i] != Fine && isAttachedJavaTrace(lines, i):
			classes[i] = Fine
		}
	}
	return classes
}

// chainsExceptions recognizes the line with which Python says that the exception above led to the one below.
func chainsExceptions(line string) bool {
	return hasPrefixFold(line, "during handling of the above exception", "the above exception was the direct cause")
}

// isAttachedJavaTrace reports whether line i begins a Java stack trace that belongs to a log entry on the line before.
// That entry's level then decides whether it is an error.
func isAttachedJavaTrace(lines []string, i int) bool {
	frameFollows := i+1 < len(lines) && strings.HasPrefix(lines[i+1], "\tat ")
	if i == 0 || !frameFollows || !isException(stripFormatting(lines[i])) {
		return false
	}
	stated, _ := levelOrMessage(stripFormatting(lines[i-1]))
	return stated != unstated
}
