// Package index has the look-ups on one recorded lifecycle, so that no check
// searches the whole recording for each thing that it looks at. It judges nothing.
package index

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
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

// Portable puts a "*" for each of the lifecycle's random namespaces in a text.
func (l *Lifecycle) Portable(text string) string {
	// The longest first, since one may be another with a suffix.
	for _, namespace := range slices.SortedFunc(slices.Values(l.RandomNamespaces), func(a, b string) int { return len(b) - len(a) }) {
		if namespace != "" {
			text = strings.ReplaceAll(text, namespace, "*")
		}
	}
	return text
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// PortableRef puts a "*" for each part of a reference that another run would make up anew.
func (l *Lifecycle) PortableRef(ref record.Ref) record.Ref {
	if o := l.Objects.Latest(ref); o != nil && o.Meta.GenerateName != "" {
		ref.Name = o.Meta.GenerateName + "*"
	}
	ref.Namespace, ref.Name = l.Portable(ref.Namespace), uuid.ReplaceAllString(l.Portable(ref.Name), "*")
	ref.Name = kube.NamePart.ReplaceAllStringFunc(ref.Name, func(part string) string {
		if slices.Contains(l.Release.RandomWords, part) {
			return "*"
		}
		return part
	})
	return ref
}
