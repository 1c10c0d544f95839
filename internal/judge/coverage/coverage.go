// Package coverage counts how much of a scenario's charts was rendered, and how much really ran.
package coverage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Coverage says how much of a scenario's charts was tested.
type Coverage struct {
	// Hooks are the hook Jobs and Pods, tests included. One ran if a container of it did, and was not simulated.
	Hooks Counts `json:"hooks"`
	// Templates are the files that can give objects, and HookTemplates those that can give a hook of any kind. One ran if an
	// object from it was created.
	Templates     Counts `json:"templates"`
	HookTemplates Counts `json:"hookTemplates"`
	// Variants is nil if none were looked for.
	Variants *Variants `json:"variants,omitempty"`
	// HooksNotRun lists each of Hooks that did not run.
	HooksNotRun []Hook `json:"hooksNotRun,omitempty"`
}

// Counts say how many things there are, how many of them were rendered with some values, and how many ran.
type Counts struct {
	Total    int `json:"total"`
	Rendered int `json:"rendered"`
	Ran      int `json:"ran"`
}

// Plus returns the sum of two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{Total: c.Total + other.Total, Rendered: c.Rendered + other.Rendered, Ran: c.Ran + other.Ran}
}

// Variants say how many other sets of values were rendered, and how many were installed and uninstalled.
type Variants struct {
	Rendered       int `json:"rendered"`
	Lifecycles     int `json:"lifecycles"`
	MostLifecycles int `json:"mostLifecycles"`
}

// Hook is a hook that did not run.
type Hook struct {
	// Object lacks what is not known of a hook that never rendered.
	Object   record.Ref    `json:"object,omitzero"`
	Source   record.Source `json:"source,omitzero"`
	Events   []string      `json:"events,omitempty"`
	Rendered bool          `json:"rendered"`
	// Values render the hook, if the scenario's own do not.
	Values record.Settings `json:"values,omitempty"`
	// Message names the hook, and says why it did not run or what it waits for.
	Message string `json:"message"`
}

// Tally gathers the coverage of a scenario from its lifecycles.
type Tally struct {
	recording *record.Recording
	templates map[template]progress
	// hooks has the hooks of all kinds, in the order in which they were met.
	hooks []*hook
}

// template identifies a file of one release's chart.
type template struct{ release, file string }

// progress says how far a template or a hook has come in any lifecycle.
type progress int

const (
	notRendered progress = iota
	rendered
	created
	simulated
	ran
)

// hook is a hook of a chart, whatever it is called in one lifecycle or another.
type hook struct {
	record.WaitingHook
	release  string
	progress progress
}

// NewTally returns a tally that knows what the recording's charts hold, and what their variants rendered.
func NewTally(rec *record.Recording) *Tally {
	t := &Tally{recording: rec, templates: map[template]progress{}}
	for _, outline := range rec.Outlines {
		for _, file := range outline.Templates {
			t.templates[template{outline.Release, file}] = notRendered
		}
		for _, waiting := range outline.Waiting {
			t.hooks = append(t.hooks, &hook{WaitingHook: waiting, release: outline.Release})
		}
	}
	if rec.Search != nil {
		for _, variant := range rec.Search.Variants {
			for i := range variant.Changed {
				t.advance(rec.Search.Base.Name, &variant.Changed[i], rendered)
			}
		}
	}
	return t
}

// Add counts what one release rendered and ran in one lifecycle.
func (t *Tally) Add(rel *index.Release) {
	if !slices.ContainsFunc(t.recording.Outlines, func(outline record.Outline) bool { return outline.Release == rel.Name }) {
		return
	}
	reached := progressOfManifests(rel)
	for i := range rel.Release.Manifests {
		m := &rel.Release.Manifests[i]
		// A probe may install another version of the chart, and a variant's hooks are among the waiting ones.
		if m.Hook != nil && rel.Probe == "" && len(rel.Settings) == 0 {
			t.addOwnHook(rel, m)
		}
		t.advance(rel.Name, m, max(rendered, reached[m]))
	}
}

// addOwnHook adds a hook that the scenario's own values render. It may have been waiting only for a cluster.
func (t *Tally) addOwnHook(rel *index.Release, m *record.Manifest) {
	own := record.WaitingHook{Manifest: *m}
	own.Ref = rel.PortableRef(m.Ref)
	if known := t.find(rel.Name, m); known != nil {
		known.WaitingHook = own
		return
	}
	t.hooks = append(t.hooks, &hook{WaitingHook: own, release: rel.Name})
}

// find returns the hook that a manifest was rendered from, or nil. Names may be random, so they count only where the line in
// the template is not known.
func (t *Tally) find(release string, m *record.Manifest) *hook {
	for _, h := range t.hooks {
		if h.release != release || h.Source.File != m.Source.File || h.Kind != "" && h.Kind != m.Kind {
			continue
		}
		isOnlyKnownByFile := h.Name == "" && h.Source.Line == 0
		if isOnlyKnownByFile || h.Source.Line == m.Source.Line && (m.Source.Line > 0 || h.Name == m.Name) {
			return h
		}
	}
	return nil
}

func (t *Tally) advance(release string, m *record.Manifest, reached progress) {
	key := template{release, m.Source.File}
	if known, isTemplate := t.templates[key]; isTemplate {
		t.templates[key] = max(known, reached)
	}
	if m.Hook == nil {
		return
	}
	if h := t.find(release, m); h != nil {
		h.progress = max(h.progress, reached)
	}
}

// Ran reports whether the hook that a manifest was rendered from really ran in some lifecycle. The manifest may be nil.
func (t *Tally) Ran(release string, m *record.Manifest) bool {
	if m == nil {
		return false
	}
	h := t.find(release, m)
	return h != nil && h.progress == ran
}

// progressOfManifests says how far the manifests of a release came whose objects were created.
func progressOfManifests(rel *index.Release) map[*record.Manifest]progress {
	reached := map[*record.Manifest]progress{}
	for _, o := range rel.Objects.All {
		m := rel.TestManifestOf(o)
		if rel.Owns(o) {
			m = o.Manifest
		}
		if m == nil {
			continue
		}
		reached[m] = max(reached[m], created)
		for _, pod := range o.Pods() {
			if pod.ReallyRan() {
				reached[m] = ran
			} else if pod.RanInMode(record.ModeSimulated) {
				reached[m] = max(reached[m], simulated)
			}
		}
	}
	return reached
}

// Result returns the coverage, or nil if the recording does not say what its charts hold.
func (t *Tally) Result() *Coverage {
	if len(t.recording.Outlines) == 0 {
		return nil
	}
	c := &Coverage{}
	for _, reached := range t.templates {
		c.Templates.add(reached, created)
	}
	hookTemplates := map[template]progress{}
	for _, h := range t.hooks {
		key := template{h.release, h.Source.File}
		hookTemplates[key] = max(hookTemplates[key], h.progress)
		if !h.runsPods() {
			continue
		}
		c.Hooks.add(h.progress, ran)
		if h.progress < ran {
			c.HooksNotRun = append(c.HooksNotRun, t.notRun(h))
		}
	}
	for _, reached := range hookTemplates {
		c.HookTemplates.add(reached, created)
	}
	slices.SortStableFunc(c.HooksNotRun, func(a, b Hook) int {
		return cmp.Or(strings.Compare(a.Source.File, b.Source.File), cmp.Compare(a.Source.Line, b.Source.Line))
	})
	if search := t.recording.Search; search != nil {
		c.Variants = &Variants{Lifecycles: len(search.Lifecycles), MostLifecycles: search.MostLifecycles}
		for _, variant := range search.Variants {
			if len(variant.About) == 0 { // the others only have fewer of the same values
				c.Variants.Rendered++
			}
		}
	}
	return c
}

// OthersNotCreated returns the hooks that are neither Jobs nor Pods, and that no lifecycle created.
func (t *Tally) OthersNotCreated() []Hook {
	var others []Hook
	for _, h := range t.hooks {
		if !h.runsPods() && h.progress < created {
			others = append(others, t.notRun(h))
		}
	}
	return others
}

// runsPods reports whether a hook is a Job or a Pod, or may be one.
func (h *hook) runsPods() bool { return h.Kind == "" || kube.IsJobOrPod(h.Ref) }

func (c *Counts) add(reached, countsAsRun progress) {
	c.Total++
	if reached >= rendered {
		c.Rendered++
	}
	if reached >= countsAsRun {
		c.Ran++
	}
}
