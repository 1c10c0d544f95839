// Package timeline lays a recording out for the HTML report: a row for each
// object's life, the phases as bands, and what went wrong as marks.
//
// Every time in it counts in seconds from its lifecycle's start.
package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Timeline is one lifecycle.
type Timeline struct {
	Probe   record.Probe `json:"probe,omitempty"`
	Release string       `json:"release"`
	Seconds float64      `json:"seconds"`
	Phases  []Span       `json:"phases,omitempty"`
	// Rows are in reading order: by section, and each object before its children.
	Rows []*Row `json:"rows,omitempty"`

	recording *record.Recording
	byUID     map[string]*Row
	byName    map[record.Ref][]*Row
}

// Span is a stretch of time.
type Span struct {
	Name  string  `json:"name,omitempty"`
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Error string  `json:"error,omitempty"`
}

// Row is one object's life.
type Row struct {
	Section   Section `json:"section"`
	Depth     int     `json:"depth,omitempty"`
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	Namespace string  `json:"namespace,omitempty"`
	Life      Span    `json:"life"`
	// Terminating lasts from the request to delete it until it was gone.
	Terminating Span `json:"terminating,omitzero"`
	// Unaccounted is when a hook's pod was alive and its ServiceAccount was not.
	Unaccounted []Span `json:"unaccounted,omitempty"`
	Survived    bool   `json:"survived,omitempty"`
	// Severity is that of its gravest finding that is not allowed.
	Severity judge.Severity `json:"severity,omitempty"`
	Facts    []string       `json:"facts,omitempty"`
	Marks    []Mark         `json:"marks,omitempty"`
	Logs     []Log          `json:"logs,omitempty"`

	object *record.Object
}

// Section is a heading among the rows.
type Section string

// The sections. The page folds the last one away.
const (
	Hooks   Section = "Hooks"
	Release Section = "Release"
	Others  Section = "Around the release"
	SetUp   Section = "Set-up"
)

var sections = []Section{Hooks, Release, Others, SetUp}

// Spot is a finding's place among a scenario's timelines.
type Spot struct {
	Lifecycle int `json:"lifecycle"`
	// Row and LogRow are indexes into Timeline.Rows, or -1.
	Row       int     `json:"row"`
	Seconds   float64 `json:"seconds,omitempty"`
	LogRow    int     `json:"logRow"`
	Container int     `json:"container,omitempty"`
	Line      int     `json:"line,omitempty"`
}

// New returns a timeline for the ordinary lifecycle and then one for each
// probe's, or none if nothing ran.
func New(recording *record.Recording, findings []judge.Finding) []*Timeline {
	if len(recording.Phases) == 0 {
		return nil
	}
	var timelines []*Timeline
	for n, lifecycle := range append([]*record.Recording{recording}, recording.Probes...) {
		own := slices.DeleteFunc(slices.Clone(findings), func(f judge.Finding) bool { return f.Where.Lifecycle != n })
		timelines = append(timelines, layOut(lifecycle, own))
	}
	return timelines
}

// Locate returns nil for a finding that has no place on the timelines.
func Locate(timelines []*Timeline, f judge.Finding) *Spot {
	where := f.Where
	if where.Lifecycle < 0 || where.Lifecycle >= len(timelines) {
		return nil
	}
	t := timelines[where.Lifecycle]
	spot := &Spot{Lifecycle: where.Lifecycle, Row: slices.Index(t.Rows, t.rowOf(f)), Seconds: where.Seconds, LogRow: -1}
	if containers := t.recording.Containers; where.Container > 0 && where.Container <= len(containers) {
		spot.LogRow = slices.Index(t.Rows, t.byUID[containers[where.Container-1].Pod])
		spot.Container, spot.Line = where.Container, where.Line
	}
	if spot.Row < 0 {
		spot.Row = spot.LogRow
	}
	if spot.Row < 0 && spot.Seconds == 0 {
		return nil
	}
	return spot
}

func layOut(recording *record.Recording, findings []judge.Finding) *Timeline {
	t := &Timeline{Probe: recording.Probe, Release: recording.Release.Name, recording: recording, byUID: map[string]*Row{}, byName: map[record.Ref][]*Row{}}
	t.Seconds = max(t.at(recording.End), 0.001)
	for _, p := range recording.Phases {
		t.Phases = append(t.Phases, Span{strings.TrimSpace(string(p.Name) + " " + p.Release), t.at(p.Start), t.until(p.End), p.Error})
	}
	var rows []*Row
	for i := range recording.Objects {
		o := &recording.Objects[i]
		row := &Row{Kind: o.Kind, Name: o.Name, Namespace: o.Namespace, Survived: o.Survived(), object: o}
		row.Life = Span{From: t.at(o.Created.At), To: t.until(o.Gone)}
		if !o.Deleted.At.IsZero() {
			row.Terminating = Span{From: t.at(o.Deleted.At), To: row.Life.To}
		}
		t.byUID[o.UID], t.byName[o.Ref] = row, append(t.byName[o.Ref], row)
		rows = append(rows, row)
	}
	t.arrange(rows)
	for _, f := range findings {
		row := t.rowOf(f)
		if row != nil && f.Allowed == "" && row.Severity != judge.Error && (row.Severity == "" || f.Severity != judge.Note) {
			row.Severity = f.Severity
		}
	}
	t.addMarks()
	t.addLogs(findings)
	for _, row := range t.Rows {
		if row.object.UID != "" {
			row.Facts = append(row.Facts, t.facts(row)...)
		}
		if row.Kind == "Pod" && row.Section == Hooks {
			row.Unaccounted = t.unaccounted(row)
		}
		row.thinMarks()
	}
	return t
}

// arrange orders the rows as trees along their chains of origin.
func (t *Timeline) arrange(rows []*Row) {
	slices.SortStableFunc(rows, func(a, b *Row) int { return a.object.Created.At.Compare(b.object.Created.At) })
	hooks := map[string]record.Manifest{}
	for _, m := range t.recording.Release.Manifests {
		if m.Hook != nil {
			hooks[m.String()] = m
		}
	}
	children := map[*Row][]*Row{}
	for _, row := range rows {
		row.Section = section(row.object.Party)
		if m, ok := hooks[row.object.String()]; ok && row.Section == Release && row.object.Parent == "" {
			row.Section = Hooks
			row.Facts = []string{fmt.Sprintf("A %s hook of weight %d.", strings.Join(m.Hook.Events, ", "), m.Hook.Weight)}
		}
		parent := t.byUID[row.object.Parent]
		children[parent] = append(children[parent], row)
	}
	roots := children[nil]
	slices.SortStableFunc(roots, func(a, b *Row) int {
		return cmp.Compare(slices.Index(sections, a.Section), slices.Index(sections, b.Section))
	})
	placed := map[*Row]bool{}
	var place func(row *Row, in Section, depth int)
	place = func(row *Row, in Section, depth int) {
		if placed[row] {
			return
		}
		placed[row], row.Section, row.Depth = true, in, depth
		t.Rows = append(t.Rows, row)
		for _, child := range children[row] {
			place(child, in, depth+1)
		}
	}
	// Objects that own each other hang from no root, and come last.
	for _, row := range slices.Concat(roots, rows) {
		place(row, row.Section, 0)
	}
}

func section(party record.Party) Section {
	switch party {
	case record.PartyRelease:
		return Release
	case record.PartyUser, record.PartyRequired, record.PartyNeighbour:
		return Others
	default:
		return SetUp
	}
}

// rowOf returns the row that shows a finding, or nil.
func (t *Timeline) rowOf(f judge.Finding) *Row {
	if row := t.byUID[f.Where.UID]; row != nil {
		return row
	}
	for _, row := range slices.Backward(t.Rows) {
		if row.Kind == f.Object.Kind && row.Name == f.Object.Name && cmp.Or(f.Object.Namespace, row.Namespace) == row.Namespace {
			return row
		}
	}
	return nil
}

func (t *Timeline) facts(row *Row) []string {
	o := row.object
	var facts []string
	tell := func(what string, act record.Act) {
		if !act.At.IsZero() {
			facts = append(facts, fmt.Sprintf("%s at +%.3fs%s.", what, t.at(act.At), t.by(act.By)))
		}
	}
	if o.Created.At.IsZero() {
		facts = append(facts, "There beforehand.")
	}
	tell("Created", o.Created)
	if n := len(o.Changes); n > 0 {
		tell("Last changed", o.Changes[n-1])
	}
	tell("Deleted", o.Deleted)
	tell("Gone", record.Act{At: o.Gone})
	if row.Survived {
		facts = append(facts, "Still there at the end.")
	}
	return facts
}

func (t *Timeline) by(actor record.Actor) string {
	if pod := t.byUID[actor.Pod]; pod != nil {
		return " by " + pod.object.String()
	}
	if actor.User == "" {
		return ""
	}
	return " by " + actor.User[strings.LastIndex(actor.User, ":")+1:]
}

// unaccounted returns the parts of a pod's working life in which its account did not exist.
func (t *Timeline) unaccounted(pod *Row) []Span {
	var state struct {
		Spec   struct{ ServiceAccountName string }
		Status struct{ Phase string }
	}
	if pod.object.Decode(&state) != nil {
		return nil
	}
	accounts := t.byName[record.Ref{Kind: "ServiceAccount", Namespace: pod.Namespace, Name: state.Spec.ServiceAccountName}]
	if len(accounts) == 0 {
		return nil
	}
	from, to := pod.Life.From, cmp.Or(pod.Terminating.From, pod.Life.To)
	if state.Status.Phase == "Succeeded" || state.Status.Phase == "Failed" {
		ended := from
		for _, log := range pod.Logs {
			ended = max(ended, log.finished)
		}
		to = min(to, ended)
	}
	var gaps []Span
	for _, account := range slices.SortedFunc(slices.Values(accounts), func(a, b *Row) int { return cmp.Compare(a.Life.From, b.Life.From) }) {
		gaps = append(gaps, Span{From: from, To: min(account.Life.From, to)})
		from = max(from, account.Life.To)
	}
	return slices.DeleteFunc(append(gaps, Span{From: from, To: to}), func(s Span) bool { return s.To-s.From < statusLag })
}

// statusLag is how much later than the fact a container's end may be seen.
const statusLag = 0.1

// at rounds to the millisecond; what was before the start is at 0.
func (t *Timeline) at(when time.Time) float64 {
	return max(math.Round(when.Sub(t.recording.Start).Seconds()*1000)/1000, 0)
}

// until is at for an end, which is the lifecycle's if it never came.
func (t *Timeline) until(when time.Time) float64 {
	if when.IsZero() {
		return t.Seconds
	}
	return min(t.at(when), t.Seconds)
}
