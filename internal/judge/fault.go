package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// fault is a finding with what Judge needs to relate it to others and to gaps.
type fault struct {
	Finding
	// advice and changes become Fix and Edits.
	advice  string
	changes []edit.Change
	// of is the release whose files it names.
	of *record.Release
	// start is the lifecycle's, from which evidence counts its times.
	start time.Time
	// portable puts a template's action in the place of a namespace that was made up for the run.
	portable *strings.Replacer
	// proven is set when no made-up object could have caused it, although one may have led there.
	proven bool
	// suspects are the findings that would explain this one, the likeliest first.
	suspects []subject
	// outlives is set when a finding of an earlier lifecycle may explain it too.
	outlives bool
	// aftermath is set on a fault that follows a failure and so never explains one.
	aftermath bool
	// static is set when the manifests alone prove it, so that no gap can cause it.
	static bool
	// survivor is the object that outlived the release.
	survivor *index.Object
	// hook is the run that it is about, and phase the step that failed.
	hook  *index.HookRun
	phase *record.Phase
	// awaited is what was missing, if it might have come from something that did not run.
	awaited *record.Ref

	cause *fault
}

// subject tells the faults of one lifecycle apart.
type subject struct {
	check  string
	object record.Ref
}

func (f *fault) subject() subject { return subject{f.Check, f.Object} }

func (s Severity) rank() int {
	switch s {
	case Error:
		return 3
	case Warning:
		return 2
	case Note:
		return 1
	}
	return 0
}

// newFault starts an error about an object, at its place in the chart.
func newFault(rel *index.Release, ref record.Ref) *fault {
	f := &fault{Finding: Finding{Severity: Error, Object: ref, Evidence: []string{}}, of: rel.Release, start: rel.Start, portable: strings.NewReplacer()}
	if slices.Contains(rel.RandomNamespaces, rel.Namespace) {
		f.portable = strings.NewReplacer(rel.Namespace, "{{ .Release.Namespace }}")
	}
	if m := rel.Manifests.Get(ref); m != nil {
		f.Source, f.About = m.Source, about(m)
	}
	return f
}

// is says which of its check's faults it is, and gives the cause. Scenario files
// match parts of a message, so one that was released is never reworded.
func (f *fault) is(code, format string, args ...any) *fault {
	f.Code, f.Message = code, fmt.Sprintf(format, args...)
	return f
}

// prove adds a line of evidence. The first one with a time becomes the finding's place on the timeline.
func (f *fault) prove(at time.Time, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if !at.IsZero() {
		line = offset(f.start, at) + "  " + line
		if f.Where.Seconds == 0 {
			f.Where.Seconds = math.Round(at.Sub(f.start).Seconds()*1000) / 1000
		}
	}
	f.Evidence = append(f.Evidence, line)
}

// remedy sets the fix. The sentence must do without the change, which has lines
// only where the template could be quoted.
func (f *fault) remedy(c edit.Change, format string, args ...any) {
	f.advice, f.changes = fmt.Sprintf(format, args...), nil
	f.DestroysData, f.Withheld = false, ""
	f.change(c)
}

// change adds to the fix. The first change that has a place gives the finding its own.
func (f *fault) change(changes ...edit.Change) {
	for _, c := range changes {
		if c.Source.File == "" {
			continue
		}
		if f.changes = append(f.changes, c); len(f.changes) == 1 && !c.AddsFile() {
			f.Source = c.Source
		}
	}
}

// destroys says that the fix removes data, and how to keep it instead.
func (f *fault) destroys(toKeepIt string) {
	f.DestroysData = true
	f.advice += " That destroys the data. " + toKeepIt
}

// finding prints the fix. It shows the edit at Source; any others are only in Edits.
func (f *fault) finding() Finding {
	found := f.Finding
	found.Advice = f.portable.Replace(f.advice)
	found.Fix = found.Advice
	for i, c := range f.changes {
		c = c.Replacing(f.portable)
		if e, ok := c.Edit(); !ok && len(found.Edits) > 0 {
			found.Withheld = cmp.Or(found.Withheld, fmt.Sprintf("a part of it is in %s, which is written in a way that no edit fits", c.Source.File))
		} else if ok {
			if found.Edits = append(found.Edits, Edit(e)); i == 0 && !c.AddsFile() {
				found.Fix += "\n" + strings.Join(c.Lines(), "\n")
			}
		}
	}
	return found
}

func about(m *record.Manifest) string {
	if m.Hook == nil || len(m.Hook.Events) == 0 {
		return ""
	}
	return "a " + prose.List(m.Hook.Events, "and") + " hook"
}

// state adds evidence that has no time.
func (f *fault) state(format string, args ...any) {
	f.Evidence = append(f.Evidence, fmt.Sprintf(format, args...))
}

// suspect names findings that, if they exist, explain this one.
func (f *fault) suspect(object record.Ref, checks ...string) {
	for _, check := range checks {
		f.suspects = append(f.suspects, subject{check, object})
	}
}

// suspectTrouble points at whatever kept a Job or workload from doing its work.
func (f *fault) suspectTrouble(object record.Ref) {
	f.suspect(object, hookServiceAccount, hookDependency, rbacDenied, hookFailed)
}

// hookFault starts an error about one run of a hook.
func hookFault(rel *index.Release, h *index.HookRun) *fault {
	f := newFault(rel, h.Ref)
	f.hook, f.Source, f.About = h, h.Manifest.Source, about(h.Manifest)
	if h.Object != nil {
		f.Where.UID = h.Object.UID
	}
	return f
}
