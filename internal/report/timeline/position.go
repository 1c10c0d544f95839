package timeline

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
)

// Position says where the timelines of a scenario show a finding.
type Position struct {
	// Lifecycle is an index into the timelines that New returns.
	Lifecycle int `json:"lifecycle"`
	// Row is the index in Timeline.Rows of the finding's object, or -1.
	Row     int     `json:"row"`
	Seconds float64 `json:"seconds,omitempty"`
	// LogRow is the index in Timeline.Rows of the pod whose log the finding cites, or -1.
	LogRow int `json:"logRow"`
	// Container and Line match Log.Container and Line.Number of the cited line.
	Container int `json:"container,omitempty"`
	Line      int `json:"line,omitempty"`
}

// Locate returns the position of a finding, or nil if it has neither a row nor a time.
func Locate(timelines []*Timeline, f judge.Finding) *Position {
	where := f.Where
	if where.Lifecycle < 0 || where.Lifecycle >= len(timelines) {
		return nil
	}
	t := timelines[where.Lifecycle]
	position := &Position{Lifecycle: where.Lifecycle, Row: slices.Index(t.Rows, t.rowOf(f)), Seconds: where.Seconds, LogRow: -1}
	if where.Container > 0 && where.Container <= len(t.recording.Containers) {
		podUID := t.recording.Containers[where.Container-1].Pod
		position.LogRow = slices.Index(t.Rows, t.rowByUID[podUID])
		position.Container = where.Container
		position.Line = where.Line
	} else if position.Row >= 0 {
		t.pointAtLastError(position)
	}
	if position.Row < 0 {
		position.Row = position.LogRow
	}
	if position.Row < 0 && position.Seconds == 0 {
		return nil
	}
	return position
}

// pointAtLastError completes the position of a finding that cites no log. If a pod of the finding's object logged an error,
// the position gets the last such line.
func (t *Timeline) pointAtLastError(position *Position) {
	for _, podRow := range t.Rows[position.Row].LogRows {
		for _, log := range t.Rows[podRow].Logs {
			for _, line := range log.Lines {
				if line.Error {
					position.LogRow = podRow
					position.Container = log.Container
					position.Line = line.Number
				}
			}
		}
	}
}

// rowOf returns the row of a finding's object, or nil. If the finding has no UID, it is the last row with the object's name.
func (t *Timeline) rowOf(f judge.Finding) *Row {
	if row := t.rowByUID[f.Where.UID]; row != nil {
		return row
	}
	for _, row := range slices.Backward(t.Rows) {
		namespaceMatches := f.Object.Namespace == "" || f.Object.Namespace == row.Namespace
		if row.Kind == f.Object.Kind && row.Name == f.Object.Name && namespaceMatches {
			return row
		}
	}
	return nil
}
