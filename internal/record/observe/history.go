package observe

import (
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// replay gives each object the writes that made, changed and deleted it.
func (v *View) replay(entries []*entry) {
	type place struct {
		resource        schema.GroupResource
		namespace, name string
	}
	lives := map[place][]*Object{}
	for _, o := range v.Objects {
		for _, name := range []string{o.Name, ""} {
			at := place{o.Resource.GroupResource(), o.Namespace, name}
			lives[at] = append(lives[at], o)
		}
	}
	for _, e := range entries {
		evicted := e.Subresource == "eviction"
		if !e.isWrite() || !e.succeeded() || e.Subresource != "" && e.Subresource != "scale" && e.Subresource != "finalize" && !evicted {
			continue
		}
		act := record.Act{At: e.At, By: e.By}
		for _, o := range v.targets(e, lives[place{e.resource(), e.Namespace, e.Name}]) {
			o.lastWrite, o.writes = e.At, append(o.writes, e)
			switch {
			case evicted || e.Verb == "delete" || e.Verb == "deletecollection":
				if o.Deleted.At.IsZero() {
					o.Deleted = act
				}
			case e.Code == http.StatusCreated:
				o.Created = act
			default:
				o.Changes = append(o.Changes, act)
			}
		}
	}
}

// targets returns what a write acted on. The entries of Secrets and of whole
// collections have no UID, so there it goes by name and by time.
func (v *View) targets(e *entry, named []*Object) []*Object {
	if e.uid != "" {
		if o := v.byUID[string(e.uid)]; o != nil {
			return []*Object{o}
		}
		return nil
	}
	if e.Verb == "deletecollection" {
		selector, err := labels.Parse(e.Selector)
		return slices.DeleteFunc(slices.Clone(named), func(o *Object) bool {
			return err != nil || o.seen.deleting.Before(e.At) || o.Created.At.After(e.At) || !selector.Matches(labels.Set(o.Live.GetLabels()))
		})
	}
	for _, o := range named {
		unborn := !o.Baseline && o.Created.At.IsZero()
		if e.Code == http.StatusCreated && e.Subresource == "" {
			if unborn && (e.Name != "" || o.Live.GetGenerateName() != "") {
				return []*Object{o}
			}
		} else if e.Name != "" && !unborn && (o.Survived() || o.Gone.After(e.At) && (o == named[len(named)-1] || o.Deleted.At.IsZero())) {
			return []*Object{o}
		}
	}
	return nil
}

// finish names the actors in an object's history, and lets the watch fill in
// what no request tells.
func (v *View) finish(o *Object) {
	if !o.Baseline && o.Created.At.IsZero() {
		o.Created.At = o.seen.seen
	}
	if !o.Survived() && !o.Deleted.At.IsZero() {
		o.Gone = o.lastWrite
	}
	if o.Deleted.At.IsZero() && !o.seen.deleting.IsZero() {
		o.Deleted.At = o.seen.deleting
		// A deleted CRD's objects are removed without any request.
		if crd := v.Last(o.Resource.CRD()); crd != nil {
			o.Deleted.By = crd.Deleted.By
		}
	}
	o.Created.By, o.Deleted.By = v.identify(o.Created.By), v.identify(o.Deleted.By)
	for i := range o.Changes {
		o.Changes[i].By = v.identify(o.Changes[i].By)
	}
	o.Changes = slices.DeleteFunc(o.Changes, func(act record.Act) bool { return act.By.Party == "" || act.By.User == record.UserHarness })
}

// Unaudited returns the objects that appeared within a time, and whose creation
// the audit log should show and does not.
func (v *View) Unaudited(from, to time.Time) []*Object {
	return slices.DeleteFunc(slices.Clone(v.Objects), func(o *Object) bool {
		// The policy leaves out heartbeats, and the API server does not read what it hands to another.
		exempt := o.Is(kube.Lease) || o.Resource.aggregated
		return exempt || o.Baseline || o.Created.By.User != "" || o.Created.At.Before(from) || o.Created.At.After(to)
	})
}
