// Package index provides look-ups on one recorded lifecycle, so that no check or probe has to search the whole
// recording for each object that it examines. It states facts, and leaves it to the checks to call them faults.
package index

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Lifecycle is a recording together with its indexes.
type Lifecycle struct {
	*record.Recording
	// Since is the time from which the checks judge the recording. What a probe does earlier is only its setup. Since is
	// zero if the whole recording is judged.
	Since   time.Time
	Objects *Objects
	Kinds   *Kinds
}

// New indexes a recording, but not the recordings of its probes. It does not change the recording.
func New(rec *record.Recording) *Lifecycle {
	rec = withMissingFacts(rec)
	l := &Lifecycle{Recording: rec, Objects: indexObjects(rec), Kinds: indexKinds(rec.Kinds)}
	if probe, _ := catalog.ProbeNamed(rec.Probe); probe.From != "" {
		l.Since = rec.End
		if p := rec.Phase(probe.From); p != nil {
			l.Since = p.Start
		}
	}
	return l
}

// PhaseAt returns the last phase that had begun by a time, or nil.
func (l *Lifecycle) PhaseAt(at time.Time) *record.Phase {
	var found *record.Phase
	for i := range l.Phases {
		if !l.Phases[i].Start.After(at) {
			found = &l.Phases[i]
		}
	}
	return found
}

// PhaseFailed reports whether a phase failed. A failure that a probe brought about on purpose does not count.
func PhaseFailed(p *record.Phase) bool {
	return p != nil && !p.Staged && (p.Error != "" || p.Stop != nil)
}

// HasStandInCRD reports whether an object's CRD is a stand-in that the harness created. Whether the kind is namespaced is
// then only a guess.
func (l *Lifecycle) HasStandInCRD(ref record.Ref) bool {
	crd := l.Objects.Latest(l.Kinds.CRDOf(ref))
	return crd != nil && crd.Party == record.PartyHarness
}

// Instances returns the recorded objects of the kind that a CRD defines.
func (l *Lifecycle) Instances(crd *Object) []*Object {
	resource, group, _ := strings.Cut(crd.Name, ".")
	kind, _ := l.Kinds.Served(group, resource)
	return l.Objects.OfKind(schema.GroupKind{Group: group, Kind: kind.Kind})
}
