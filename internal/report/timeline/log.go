package timeline

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// A long log keeps its two ends and what surrounds each line that a finding cites.
const (
	logEnds      = 200
	logContext   = 20
	maxLineRunes = 2000
)

// Log is one attempt of one container.
type Log struct {
	// Container counts from 1 in Recording.Containers.
	Container int    `json:"container"`
	Title     string `json:"title"`
	Lines     []Line `json:"lines,omitempty"`

	finished float64
}

// Line is a line of a log, or with no Number a remark on what is left out.
type Line struct {
	Number int     `json:"number,omitempty"`
	At     float64 `json:"at,omitempty"`
	Text   string  `json:"text"`
	Error  bool    `json:"error,omitempty"`
}

func (t *Timeline) addLogs(findings []judge.Finding) {
	for i := range t.recording.Containers {
		c := &t.recording.Containers[i]
		pod := t.byUID[c.Pod]
		if pod == nil {
			continue
		}
		var cited []int
		for _, f := range findings {
			if f.Where.Container == i+1 && f.Where.Line > 0 {
				cited = append(cited, f.Where.Line)
			}
		}
		pod.Logs = append(pod.Logs, Log{i + 1, title(c), t.lines(pod, c, cited), t.at(c.Finished)})
		if c.ExitCode != 0 && !c.Finished.IsZero() {
			pod.mark(t.at(c.Finished), LogError, fmt.Sprintf("%s exited %d", c.Name, c.ExitCode))
		}
	}
}

func (t *Timeline) lines(pod *Row, c *record.Container, cited []int) []Line {
	var lines []Line
	skipped := 0
	for i, line := range c.Log {
		number := i + 1
		near := func(n int) bool { return n-logContext <= number && number <= n+logContext }
		if i >= logEnds && i < len(c.Log)-logEnds && !slices.ContainsFunc(cited, near) {
			skipped++
			continue
		}
		if skipped > 0 {
			lines = append(lines, Line{Text: fmt.Sprintf("%d more lines are in the recording", skipped)})
			skipped = 0
		}
		if line.Cut > 0 {
			lines = append(lines, Line{Text: fmt.Sprintf("%d bytes were not recorded", line.Cut)})
			continue
		}
		shown := Line{number, t.at(line.At), terminal.CleanLine(terminal.Truncate(line.Text, maxLineRunes)), slices.Contains(cited, number) || logline.Is(line.Text)}
		if shown.Error && !line.At.IsZero() {
			pod.mark(shown.At, LogError, line.Text)
		}
		lines = append(lines, shown)
	}
	if c.LogLost != "" {
		lines = append(lines, Line{Text: "the log could not be read to its end: " + terminal.CleanLine(c.LogLost)})
	}
	return lines
}

func title(c *record.Container) string {
	text := c.Name
	if c.Attempt > 0 {
		text += fmt.Sprintf(", attempt %d", c.Attempt+1)
	}
	text += ", " + c.Image
	switch c.Mode {
	case record.ModeSimulated:
		return text + ", simulated"
	case record.ModeToolbox:
		text += ", run in the toolbox"
	}
	if !c.Finished.IsZero() {
		text += fmt.Sprintf(", exited %d", c.ExitCode)
	}
	return text
}
