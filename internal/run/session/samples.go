package session

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// sampleNote is what the log knows of a sample.
type sampleNote struct {
	record.Sample
	fate record.Fate
}

// SetSample records that the object with a UID is a sample, and what is to become of it.
func (l *Log) SetSample(uid string, fate record.Fate, sample record.Sample) {
	l.samples.Store(uid, sampleNote{Sample: sample, fate: fate})
}

// Sample returns what SetSample recorded for a UID, or nil and the empty fate.
func (l *Log) Sample(uid string) (*record.Sample, record.Fate) {
	stored, _ := l.samples.Load(uid)
	note, isSample := stored.(sampleNote)
	if !isSample {
		return nil, ""
	}
	return &note.Sample, note.fate
}

// onlySamplesAreHeld reports whether all that is left to go are samples, and CRDs that wait for one, and no pod runs that could
// remove their finalizers. Nothing else can know a kind that the release itself defined, so there is no need to wait.
func (s *Session) onlySamplesAreHeld(view *observe.View, pending stall.Deletions) bool {
	var crds []record.Ref
	for _, o := range pending.Blocked {
		if sample, _ := s.Log.Sample(o.UID); sample == nil {
			return false
		}
		crds = append(crds, o.Resource.CRD())
	}
	waitsForOthers := func(o *observe.Object) bool { return !slices.Contains(crds, o.Ref) }
	return !slices.ContainsFunc(pending.WaitingForContents, waitsForOthers) && !stall.AnyPodRunning(view)
}

// KeepLogsOfControllers has the recording keep the log of each pod that deals with the resource of an object that a finalizer has
// held for a while. That log may say why.
func (s *Session) KeepLogsOfControllers(view *observe.View, held []*observe.Object) {
	resources := map[record.Kind]bool{}
	for _, o := range held {
		if view.Now.Sub(o.Deleted.At) > LongWait {
			resources[record.Kind{Group: o.Group, Resource: o.Resource.Resource}] = true
		}
	}
	kept := map[string]bool{}
	for _, r := range view.Requests {
		if !resources[record.Kind{Group: r.Group, Resource: r.Resource}] || kept[r.By.Pod] {
			continue
		}
		kept[r.By.Pod] = true
		if pod := view.ByUID(r.By.Pod); pod != nil && pod.Is(kube.Pod) && pod.Survived() && !pod.Terminating() {
			s.KeepLogs(pod.UID)
		}
	}
}
