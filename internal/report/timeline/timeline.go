// Package timeline turns a recording into the data that the HTML report draws: a row for each object's life,
// a band for each phase, and a mark for each thing that went wrong.
//
// All times are in seconds since the start of their lifecycle, that is, of one install and uninstall.
package timeline

import (
	"math"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// minSeconds is the least length of a timeline. The page divides by the length, so it must not be zero.
const minSeconds = 0.001

// Timeline shows one lifecycle: the ordinary one, or that of a probe.
type Timeline struct {
	Probe   record.Probe `json:"probe,omitempty"`
	Release string       `json:"release"`
	// Values are the flags that set the values of a variant's lifecycle.
	Values string `json:"values,omitempty"`
	// Seconds is the length of the lifecycle.
	Seconds float64 `json:"seconds"`
	Phases  []Span  `json:"phases,omitempty"`
	// Rows are ordered by section. Within a section, each object comes before the objects that came from it.
	Rows []*Row `json:"rows,omitempty"`

	recording *record.Recording
	rowByUID  map[string]*Row
	// rowsByRef has several rows for an object that was deleted and created again.
	rowsByRef map[record.Ref][]*Row
}

// Span is a period of time. Only the span of a phase has a name and an error.
type Span struct {
	Name  string  `json:"name,omitempty"`
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Error string  `json:"error,omitempty"`
}

// New returns a timeline for the ordinary lifecycle, followed by one for each other. It returns nil if nothing ran.
func New(recording *record.Recording, findings []judge.Finding) []*Timeline {
	if len(recording.Phases) == 0 {
		return nil
	}
	var timelines []*Timeline
	for i, lifecycle := range recording.Lifecycles() {
		var ownFindings []judge.Finding
		for _, f := range findings {
			if f.Where.Lifecycle == i {
				ownFindings = append(ownFindings, f)
			}
		}
		timelines = append(timelines, newTimeline(lifecycle, ownFindings))
	}
	return timelines
}

func newTimeline(recording *record.Recording, findings []judge.Finding) *Timeline {
	t := &Timeline{
		Probe:     recording.Probe,
		Release:   recording.Release.Name,
		Values:    recording.Settings.String(),
		recording: recording,
		rowByUID:  map[string]*Row{},
		rowsByRef: map[record.Ref][]*Row{},
	}
	t.Seconds = max(t.offset(recording.End), minSeconds)
	for _, phase := range recording.Phases {
		t.Phases = append(t.Phases, Span{
			Name:  strings.TrimSpace(string(phase.Name) + " " + phase.Release),
			From:  t.offset(phase.Start),
			To:    t.endOffset(phase.End),
			Error: phase.Error,
		})
	}
	t.addRows()
	t.addSeverities(findings)
	t.addMarks()
	t.addLogs(findings)
	t.linkLogsToOwners()
	for _, row := range t.Rows {
		if row.object.UID != "" {
			row.Facts = append(row.Facts, t.history(row.object)...)
		}
		if row.Kind == "Pod" && row.Section == Hooks {
			row.WithoutServiceAccount = t.spansWithoutServiceAccount(row)
		}
		row.sortAndLimitMarks()
	}
	return t
}

// offset returns the seconds since the lifecycle's start, rounded to the millisecond. An earlier time gives 0.
func (t *Timeline) offset(when time.Time) float64 {
	return max(math.Round(when.Sub(t.recording.Start).Seconds()*1000)/1000, 0)
}

// endOffset returns the offset of the time at which something ended.
// A zero time means that it never ended, and gives the end of the lifecycle.
func (t *Timeline) endOffset(when time.Time) float64 {
	if when.IsZero() {
		return t.Seconds
	}
	return min(t.offset(when), t.Seconds)
}
