// Package index has the look-ups on one recorded lifecycle, so that no check
// searches the whole recording for each thing that it looks at. It judges nothing.
package index

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Lifecycle is a recording, indexed.
type Lifecycle struct {
	*record.Recording
	// Since is when the part that may be judged begins: after a probe has set its scene.
	Since   time.Time
	Objects *Objects
	Kinds   *Kinds
}

// New indexes a recording, without its probes. It leaves the recording as it is.
func New(rec *record.Recording) *Lifecycle {
	rec = completed(rec)
	l := &Lifecycle{Recording: rec, Objects: indexObjects(rec), Kinds: indexKinds(rec.Kinds)}
	if probe, _ := catalog.ProbeNamed(rec.Probe); probe.From != "" {
		l.Since = rec.End
		if p := rec.Phase(probe.From); p != nil {
			l.Since = p.Start
		}
	}
	return l
}

// PhaseAt returns the phase that had last begun at a time, or nil.
func (l *Lifecycle) PhaseAt(at time.Time) *record.Phase {
	var found *record.Phase
	for i := range l.Phases {
		if !l.Phases[i].Start.After(at) {
			found = &l.Phases[i]
		}
	}
	return found
}

// Failed reports whether a phase went wrong by itself.
func PhaseFailed(p *record.Phase) bool {
	return p != nil && !p.Staged && (p.Error != "" || p.Stop != nil)
}

// StoodIn reports whether an object's CRD is the harness's stand-in, whose scope is a guess.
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
