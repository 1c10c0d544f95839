package timeline

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// These limits keep the page small when a log is long.
const (
	// linesAtEachEnd is the number of lines that are kept at the start of a log, and at its end.
	linesAtEachEnd = 200
	// linesOfContext is the number of lines that are kept on each side of a line that a finding cites.
	linesOfContext = 20
	maxLineRunes   = 2000
)

// Log is the log of one run of a container. A container that restarted has several.
type Log struct {
	// Container is the position in Recording.Containers, counting from 1.
	Container int    `json:"container"`
	Title     string `json:"title"`
	Lines     []Line `json:"lines,omitempty"`

	// finished is when the container ended, or 0 if it did not.
	finished float64
}

// Line is a line of a log. A Line without a Number is a remark about what is left out.
type Line struct {
	Number int     `json:"number,omitempty"`
	At     float64 `json:"at,omitempty"`
	Text   string  `json:"text"`
	Error  bool    `json:"error,omitempty"`
}

// addLogs adds each container's log to the row of its pod, with a mark for each error line and each failed exit.
func (t *Timeline) addLogs(findings []judge.Finding) {
	citedLines := map[int][]int{}
	for _, f := range findings {
		if f.Where.Line > 0 {
			citedLines[f.Where.Container] = append(citedLines[f.Where.Container], f.Where.Line)
		}
	}
	for i := range t.recording.Containers {
		container := &t.recording.Containers[i]
		pod := t.rowByUID[container.Pod]
		if pod == nil {
			continue
		}
		log := Log{Container: i + 1, Title: logTitle(container), finished: t.offset(container.Finished)}
		log.Lines = t.excerpt(container, citedLines[log.Container])
		pod.Logs = append(pod.Logs, log)
		for _, line := range log.Lines {
			if line.Error && !container.Log[line.Number-1].At.IsZero() {
				pod.addMark(line.At, LogError, container.Log[line.Number-1].Text)
			}
		}
		if container.ExitCode != 0 && !container.Finished.IsZero() {
			pod.addMark(log.finished, LogError, fmt.Sprintf("%s exited %d", container.Name, container.ExitCode))
		}
	}
}

// linkLogsToOwners lets each row show its own logs and those of the rows below it, as a Job shows those of its pods.
func (t *Timeline) linkLogsToOwners() {
	var ancestry []*Row
	for i, row := range t.Rows {
		ancestry = append(ancestry[:row.Depth], row)
		if len(row.Logs) == 0 {
			continue
		}
		for _, owner := range ancestry {
			owner.LogRows = append(owner.LogRows, i)
		}
	}
}

// excerpt returns the lines at both ends of a container's log, and those around the cited line numbers.
func (t *Timeline) excerpt(container *record.Container, cited []int) []Line {
	var lines []Line
	skipped := 0
	for i, line := range container.Log {
		number := i + 1
		nearAnEnd := i < linesAtEachEnd || i >= len(container.Log)-linesAtEachEnd
		if !nearAnEnd && !isNearAny(number, cited) {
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
		lines = append(lines, Line{
			Number: number,
			At:     t.offset(line.At),
			Text:   printable(line.Text),
			Error:  slices.Contains(cited, number) || logline.IsError(line.Text),
		})
	}
	if container.LogLost != "" {
		lines = append(lines, Line{Text: "the log could not be read to its end: " + terminal.CleanLine(container.LogLost)})
	}
	return lines
}

func isNearAny(number int, cited []int) bool {
	return slices.ContainsFunc(cited, func(c int) bool { return c-linesOfContext <= number && number <= c+linesOfContext })
}

// printable shortens a long line and escapes its control characters.
func printable(line string) string { return terminal.CleanLine(terminal.Truncate(line, maxLineRunes)) }

// logTitle returns a phrase such as "cleanup, attempt 2, bitnami/kubectl, exited 1".
func logTitle(container *record.Container) string {
	title := container.Name
	if container.Attempt > 0 {
		title += fmt.Sprintf(", attempt %d", container.Attempt+1)
	}
	title += ", " + container.Image
	switch container.Mode {
	case record.ModeSimulated:
		return title + ", simulated"
	case record.ModeToolbox:
		title += ", run in the toolbox"
	}
	if !container.Finished.IsZero() {
		title += fmt.Sprintf(", exited %d", container.ExitCode)
	}
	return title
}
