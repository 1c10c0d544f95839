package timeline

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Mark is a symbol that the timeline draws on a row, at the moment when something went wrong.
type Mark struct {
	At   float64  `json:"at"`
	Kind MarkKind `json:"kind"`
	Text string   `json:"text"`
}

// MarkKind decides the shape in which the page draws a mark.
type MarkKind string

const (
	// Denial marks a request that the API server answered with 401 or 403.
	Denial MarkKind = "denial"
	// LogError marks an error line in a log, or a container that failed.
	LogError MarkKind = "log"
	// Warning marks a warning Event.
	Warning MarkKind = "warning"
)

// maxMarks limits the marks of one kind on one row, because a retry loop can cause thousands.
const maxMarks = 60

func (row *Row) addMark(at float64, kind MarkKind, text string) {
	row.Marks = append(row.Marks, Mark{At: at, Kind: kind, Text: printable(text)})
}

// addMarks adds a Mark for each denied request to the row of the pod that made it, and for each warning Event to the row of
// its object. Marks that belong to no recorded object get one extra row.
func (t *Timeline) addMarks() {
	extraRow := &Row{Section: Others, Kind: "Other", Name: "requests and events", object: &record.Object{}}
	for _, request := range t.recording.Requests {
		if request.Code == http.StatusUnauthorized || request.Code == http.StatusForbidden {
			row := cmp.Or(t.rowByUID[request.By.Pod], extraRow)
			row.addMark(t.offset(request.At), Denial, t.describeDenial(request))
		}
	}
	for _, event := range t.recording.Events {
		if event.Warning {
			row := cmp.Or(t.rowOfEvent(event), extraRow)
			row.addMark(t.offset(event.At), Warning, describeEvent(event))
		}
	}
	if len(extraRow.Marks) == 0 {
		return
	}
	endOfOthers := slices.IndexFunc(t.Rows, func(row *Row) bool { return row.Section == SetUp })
	if endOfOthers < 0 {
		endOfOthers = len(t.Rows)
	}
	t.Rows = slices.Insert(t.Rows, endOfOthers, extraRow)
}

// rowOfEvent returns the row of the object that an Event is about, or nil.
func (t *Timeline) rowOfEvent(event record.Event) *Row {
	if row := t.rowByUID[event.UID]; row != nil {
		return row
	}
	if rows := t.rowsByRef[event.Object]; len(rows) > 0 {
		return rows[len(rows)-1]
	}
	return nil
}

func (t *Timeline) describeDenial(request record.Request) string {
	target := strings.Trim(request.Resource+"/"+request.Name, "/")
	target = strings.Trim(target+"/"+request.Subresource, "/")
	text := fmt.Sprintf("%d %s %s%s", request.Code, request.Verb, target, t.byWhom(request.By))
	if request.Message != "" {
		text += ": " + request.Message
	}
	return text
}

func describeEvent(event record.Event) string {
	text := event.Reason + ": " + event.Message
	if event.Count > 1 {
		text += fmt.Sprintf(" (%d times)", event.Count)
	}
	return text
}

// sortAndLimitMarks sorts a row's marks by time. If one kind has more than maxMarks, it drops those in the middle.
func (row *Row) sortAndLimitMarks() {
	slices.SortStableFunc(row.Marks, func(a, b Mark) int { return cmp.Compare(a.At, b.At) })
	total := map[MarkKind]int{}
	for _, mark := range row.Marks {
		total[mark.Kind]++
	}
	seen := map[MarkKind]int{}
	var kept []Mark
	for _, mark := range row.Marks {
		seen[mark.Kind]++
		amongFirst := seen[mark.Kind] <= maxMarks/2
		amongLast := seen[mark.Kind] > total[mark.Kind]-maxMarks/2
		if amongFirst || amongLast {
			kept = append(kept, mark)
		}
	}
	if dropped := len(row.Marks) - len(kept); dropped > 0 {
		row.Facts = append(row.Facts, fmt.Sprintf("%d more marks are in the recording.", dropped))
	}
	row.Marks = kept
}
