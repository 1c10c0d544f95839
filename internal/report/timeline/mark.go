package timeline

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Mark is something that went wrong at one moment.
type Mark struct {
	At   float64  `json:"at"`
	Kind MarkKind `json:"kind"`
	Text string   `json:"text"`
}

// MarkKind decides a mark's shape.
type MarkKind string

// The kinds of mark.
const (
	Denial   MarkKind = "denial"  // a 401 or 403
	LogError MarkKind = "log"     // an error line, or a container that failed
	Warning  MarkKind = "warning" // an Event
)

// maxMarks is the limit for each kind on one row, where a retry loop can make thousands.
const maxMarks = 60

func (row *Row) mark(at float64, kind MarkKind, text string) {
	row.Marks = append(row.Marks, Mark{at, kind, terminal.CleanLine(terminal.Truncate(text, maxLineRunes))})
}

func (t *Timeline) addMarks() {
	var loose *Row
	rowOr := func(row *Row) *Row {
		if row != nil {
			return row
		}
		if loose == nil {
			loose = &Row{Section: Others, Kind: "Other", Name: "requests and events", object: &record.Object{}}
		}
		return loose
	}
	for _, q := range t.recording.Requests {
		if q.Code == http.StatusUnauthorized || q.Code == http.StatusForbidden {
			target := strings.Trim(strings.Trim(q.Resource+"/"+q.Name, "/")+"/"+q.Subresource, "/")
			text := fmt.Sprintf("%d %s %s%s", q.Code, q.Verb, target, t.by(q.By))
			if q.Message != "" {
				text += ": " + q.Message
			}
			rowOr(t.byUID[q.By.Pod]).mark(t.at(q.At), Denial, text)
		}
	}
	for _, e := range t.recording.Events {
		if e.Warning {
			text := e.Reason + ": " + e.Message
			if e.Count > 1 {
				text += fmt.Sprintf(" (%d times)", e.Count)
			}
			row := t.byUID[e.UID]
			if named := t.byName[e.Object]; row == nil && len(named) > 0 {
				row = named[len(named)-1]
			}
			rowOr(row).mark(t.at(e.At), Warning, text)
		}
	}
	if loose != nil {
		at := slices.IndexFunc(t.Rows, func(row *Row) bool { return row.Section == SetUp })
		if at < 0 {
			at = len(t.Rows)
		}
		t.Rows = slices.Insert(t.Rows, at, loose)
	}
}

// thinMarks orders the marks, and of too many of one kind keeps the first and the last.
func (row *Row) thinMarks() {
	slices.SortStableFunc(row.Marks, func(a, b Mark) int { return cmp.Compare(a.At, b.At) })
	total, seen := map[MarkKind]int{}, map[MarkKind]int{}
	for _, m := range row.Marks {
		total[m.Kind]++
	}
	before := len(row.Marks)
	var kept []Mark
	for _, m := range row.Marks {
		if seen[m.Kind]++; seen[m.Kind] <= maxMarks/2 || seen[m.Kind] > total[m.Kind]-maxMarks/2 {
			kept = append(kept, m)
		}
	}
	row.Marks = kept
	if left := before - len(kept); left > 0 {
		row.Facts = append(row.Facts, fmt.Sprintf("%d more marks are in the recording.", left))
	}
}
