package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Row shows the life of one object.
type Row struct {
	Section Section `json:"section"`
	// Depth is the number of the object's ancestors. A Job's pod has depth 1.
	Depth     int    `json:"depth,omitempty"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Life      Span   `json:"life"`
	// Terminating lasts from the request to delete the object until it was gone.
	Terminating Span `json:"terminating,omitzero"`
	// WithoutServiceAccount lists the periods in which a hook's pod was running and its ServiceAccount did not exist.
	WithoutServiceAccount []Span `json:"withoutServiceAccount,omitempty"`
	// Survived is set if the object still existed at the end of the lifecycle.
	Survived bool `json:"survived,omitempty"`
	// Severity is the highest severity among the object's findings that are not allowed.
	Severity judge.Severity `json:"severity,omitempty"`
	// Facts are sentences about the object, such as who created it and when.
	Facts []string `json:"facts,omitempty"`
	Marks []Mark   `json:"marks,omitempty"`
	Logs  []Log    `json:"logs,omitempty"`
	// LogRows are the indexes in Timeline.Rows of the rows whose logs this row shows: its own, and those of its pods.
	LogRows []int `json:"logRows,omitempty"`

	object *record.Object
}

// Section is the heading of a group of rows.
type Section string

// These are the sections. SetUp holds the objects of the cluster and of the test itself, and the page hides it at first.
const (
	Hooks   Section = "Hooks"
	Release Section = "Release"
	Others  Section = "Around the release"
	SetUp   Section = "Set-up"
)

var sectionOrder = []Section{Hooks, Release, Others, SetUp}

func sectionOf(party record.Party) Section {
	switch party {
	case record.PartyRelease:
		return Release
	case record.PartyUser, record.PartyRequired, record.PartyNeighbour, record.PartyTest:
		return Others
	default:
		return SetUp
	}
}

// addRows adds a row for each recorded object.
func (t *Timeline) addRows() {
	// The key is "Kind/name", because a manifest may leave out its namespace.
	hooks := map[string]*record.Hook{}
	for _, manifest := range t.recording.Release.Manifests {
		if manifest.Hook != nil {
			hooks[manifest.String()] = manifest.Hook
		}
	}
	var rows []*Row
	for i := range t.recording.Objects {
		object := &t.recording.Objects[i]
		row := t.newRow(object, hooks[object.String()])
		t.rowByUID[object.UID] = row
		t.rowsByRef[object.Ref] = append(t.rowsByRef[object.Ref], row)
		rows = append(rows, row)
	}
	t.Rows = t.inTreeOrder(rows)
}

// newRow returns the row of an object. hook is nil unless the chart has a hook of the object's kind and name.
func (t *Timeline) newRow(object *record.Object, hook *record.Hook) *Row {
	row := &Row{
		Section:   sectionOf(object.Party),
		Kind:      object.Kind,
		Name:      object.Name,
		Namespace: object.Namespace,
		Life:      Span{From: t.offset(object.Created.At), To: t.endOffset(object.Gone)},
		Survived:  object.Survived(),
		object:    object,
	}
	if !object.Deleted.At.IsZero() {
		row.Terminating = Span{From: t.offset(object.Deleted.At), To: row.Life.To}
	}
	if hook != nil && row.Section == Release && object.Parent == "" {
		row.Section = Hooks
		row.Facts = []string{fmt.Sprintf("A %s hook of weight %d.", strings.Join(hook.Events, ", "), hook.Weight)}
	}
	return row
}

// inTreeOrder sorts rows by section and creation time, and puts each object below the one that it came from.
// It sets the depth of each row, and moves each child into the section of its parent.
func (t *Timeline) inTreeOrder(rows []*Row) []*Row {
	slices.SortStableFunc(rows, func(a, b *Row) int { return a.object.Created.At.Compare(b.object.Created.At) })
	children := map[*Row][]*Row{}
	for _, row := range rows {
		parent := t.rowByUID[row.object.Parent]
		children[parent] = append(children[parent], row)
	}
	roots := children[nil]
	slices.SortStableFunc(roots, func(a, b *Row) int {
		return cmp.Compare(slices.Index(sectionOrder, a.Section), slices.Index(sectionOrder, b.Section))
	})

	var sorted []*Row
	visited := map[*Row]bool{}
	var visit func(row *Row, section Section, depth int)
	visit = func(row *Row, section Section, depth int) {
		if visited[row] {
			return
		}
		visited[row] = true
		row.Section = section
		row.Depth = depth
		sorted = append(sorted, row)
		for _, child := range children[row] {
			visit(child, section, depth+1)
		}
	}
	// Objects that own each other cannot be reached from a root, so all rows are visited after the roots.
	for _, row := range slices.Concat(roots, rows) {
		visit(row, row.Section, 0)
	}
	return sorted
}

// addSeverities gives each row the highest severity among its findings that are not allowed.
func (t *Timeline) addSeverities(findings []judge.Finding) {
	ascending := []judge.Severity{judge.Note, judge.Warning, judge.Error}
	for _, f := range findings {
		row := t.rowOf(f)
		if row == nil || f.Allowed != "" {
			continue
		}
		if slices.Index(ascending, f.Severity) > slices.Index(ascending, row.Severity) {
			row.Severity = f.Severity
		}
	}
}

// history returns sentences that say when an object was created, changed and deleted, and by whom.
func (t *Timeline) history(object *record.Object) []string {
	var sentences []string
	describe := func(what string, act record.Act) {
		if !act.At.IsZero() {
			sentences = append(sentences, fmt.Sprintf("%s at +%.3fs%s.", what, t.offset(act.At), t.byWhom(act.By)))
		}
	}
	if object.Created.At.IsZero() {
		sentences = append(sentences, "There beforehand.")
	}
	describe("Created", object.Created)
	if len(object.Changes) > 0 {
		describe("Last changed", object.Changes[len(object.Changes)-1])
	}
	describe("Deleted", object.Deleted)
	describe("Gone", record.Act{At: object.Gone})
	if object.Survived() {
		sentences = append(sentences, "Still there at the end.")
	}
	return sentences
}

// byWhom returns a phrase such as " by Pod/cleanup-x7k2p", or "" if the actor is unknown.
func (t *Timeline) byWhom(actor record.Actor) string {
	if pod := t.rowByUID[actor.Pod]; pod != nil {
		return " by " + pod.object.String()
	}
	if actor.User == "" {
		return ""
	}
	// Of a name such as "system:serviceaccount:kube-system:job-controller", the last part says enough.
	return " by " + actor.User[strings.LastIndex(actor.User, ":")+1:]
}
