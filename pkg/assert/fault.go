package assert

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// fault is a finding with what Judge needs to relate it to others and to gaps.
type fault struct {
	Finding
	// suspects are the findings that would explain this one, the likeliest first.
	suspects []findingID
	// aftermath is set on a fault that follows a failure and so never explains one.
	aftermath bool
	// static is set when the manifests alone prove it, so that no gap can cause it.
	static bool
	// survivor is the object that outlived the release.
	survivor *object
	// hook is the run that it is about, and phase the step that failed.
	hook  *hookRun
	phase *record.Phase
	// awaited is what was missing, if it might have come from something that did not run.
	awaited *record.Ref

	cause *fault
}

type findingID struct {
	check  string
	object record.Ref
}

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
func (v *view) newFault(ref record.Ref, format string, args ...any) *fault {
	f := &fault{Finding: Finding{Severity: Error, Object: ref, Message: fmt.Sprintf(format, args...), Evidence: []string{}}}
	if m := v.manifest(ref); m != nil {
		f.Source, f.About = m.Source, about(m)
	}
	return f
}

func about(m *record.Manifest) string {
	if m.Hook == nil || len(m.Hook.Events) == 0 {
		return ""
	}
	return "a " + list(m.Hook.Events, "and") + " hook"
}

// prove adds a line of evidence. The first one with a time becomes the finding's place on the timeline.
func (v *view) prove(f *fault, at time.Time, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if !at.IsZero() {
		line = v.offset(at) + "  " + line
		if f.Where.Seconds == 0 {
			f.Where.Seconds = math.Round(at.Sub(v.Start).Seconds()*1000) / 1000
		}
	}
	f.Evidence = append(f.Evidence, line)
}

// state adds evidence that has no time.
func (f *fault) state(format string, args ...any) {
	f.Evidence = append(f.Evidence, fmt.Sprintf(format, args...))
}

// remedy sets the fix. The sentence must do without the edit, which is only
// there when the template could be quoted.
func (f *fault) remedy(e edit, format string, args ...any) {
	f.Fix = strings.Join(append([]string{fmt.Sprintf(format, args...)}, e.lines...), "\n")
	if e.source.File != "" {
		f.Source = e.source
	}
}

// suspect names findings that, if they exist, explain this one.
func (f *fault) suspect(object record.Ref, checks ...string) {
	for _, check := range checks {
		f.suspects = append(f.suspects, findingID{check, object})
	}
}

// suspectTrouble points at whatever kept a Job or workload from doing its work.
func (f *fault) suspectTrouble(object record.Ref) {
	f.suspect(object, hookServiceAccount, hookDependency, rbacDenied, hookFailed)
}

func (v *view) offset(at time.Time) string {
	return fmt.Sprintf("%+.1fs", at.Sub(v.Start).Seconds())
}

// addToFix extends the sentence of the fix, ahead of its edit.
func (f *fault) addToFix(text string) {
	sentence, _, _ := strings.Cut(f.Fix, "\n")
	f.Fix = sentence + text + f.Fix[len(sentence):]
}
