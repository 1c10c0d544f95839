package observe

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// version is a state of an object, and when the watch showed it.
type version struct {
	object *unstructured.Unstructured
	seen   time.Time
}

// unrestored returns what the parties' writes have left different on an object that was there before them.
func (s *Session) unrestored(v *View, o *Object) (found []record.Difference) {
	first := o.initial
	if o.Party == record.PartyBystander && len(o.versions) > 0 {
		first = o.versions[0].object // some come only just before a hook
	}
	if first == nil || len(o.Changes) == 0 || !o.Survived() {
		return nil
	}
	steps := s.steps(v, o)
	for _, d := range kube.Differences(s.observer.state(first), s.observer.state(o.Live)) {
		if d.Act = writerOf(steps, d.Field, d.New); d.By.Party != "" && d.By.User != record.UserHarness {
			found = append(found, d)
		}
	}
	return found
}

// upgraded returns what an upgrade's installer wrote to a Secret's data or over a pod's work.
func (s *Session) upgraded(v *View, o *Object) (found []record.Difference) {
	if o.outdated == nil || o.before == nil || o.outdated == o.before || len(o.Changes) == 0 {
		return nil
	}
	steps := s.steps(v, o)
	for _, d := range kube.Differences(s.observer.state(o.outdated), s.observer.state(o.before)) {
		d.Act = writerOf(steps, d.Field, d.Old)
		if writerOf(steps, d.Field, d.New).By.User == record.UserInstaller && (d.By.Pod != "" && d.Old != "" || o.Is(kube.Secret) && strings.HasPrefix(d.Field, "data")) {
			found = append(found, d)
		}
	}
	return found
}

// steps returns the differences from each version to the next, each with the write that made it.
func (s *Session) steps(v *View, o *Object) (all []record.Difference) {
	for i := 1; i < len(o.versions); i++ {
		var act record.Act
		for _, e := range o.writes {
			// A Secret's entries have no version, so there it is the last write in time.
			if e.version == o.versions[i].object.GetResourceVersion() || e.version == "" && !e.At.After(o.versions[i].seen) && e.Verb != "delete" {
				act = record.Act{At: e.At, By: v.identify(e.By)}
			}
		}
		for _, d := range kube.Differences(s.observer.state(o.versions[i-1].object), s.observer.state(o.versions[i].object)) {
			d.Act = act
			all = append(all, d)
		}
	}
	return all
}

func writerOf(steps []record.Difference, field, value string) record.Act {
	for _, step := range slices.Backward(steps) {
		if step.Field == field && step.New == value {
			return step.Act
		}
	}
	return record.Act{}
}
