package format

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// VerdictStyle returns the style in which a verdict is printed on a terminal.
func VerdictStyle(verdict judge.Verdict) terminal.Style {
	switch verdict {
	case judge.Pass:
		return terminal.Bold + ";" + terminal.Green
	case judge.Fail:
		return terminal.Bold + ";" + terminal.Red
	case judge.Inconclusive:
		return terminal.Bold + ";" + terminal.Yellow
	default:
		return terminal.Dim
	}
}

func severityStyle(severity judge.Severity) terminal.Style {
	switch severity {
	case judge.Note:
		return terminal.Dim
	case judge.Warning:
		return terminal.Yellow
	default:
		return terminal.Red
	}
}

// diffStyle returns red for a removed line of a diff, and green for an added one.
func diffStyle(line string) terminal.Style {
	switch {
	case strings.HasPrefix(line, "--- a/"), strings.HasPrefix(line, "+++ b/"), strings.HasPrefix(line, "@@"):
		return terminal.Dim
	case strings.HasPrefix(line, "-"):
		return terminal.Red
	case strings.HasPrefix(line, "+"):
		return terminal.Green
	default:
		return terminal.Plain
	}
}
