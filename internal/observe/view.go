package observe

import (
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// View is a session at one moment, with each object's history and origin worked out.
type View struct {
	Now     time.Time
	Objects []*Object
	// Requests are in order of time.
	Requests []record.Request
	Events   []record.Event

	byUID map[string]*Object
	// byName lists the lives under each name, oldest first.
	byName map[record.Ref][]*Object
}

// Object is a record.Object whose state is still at hand as an object.
type Object struct {
	record.Object
	Resource *Resource
	// Live is its last state, which must not be changed.
	Live *unstructured.Unstructured
	// Baseline is set for what was there when the session began.
	Baseline bool
	// Changed is when its watch last showed a change.
	Changed time.Time
	// Attempts are those of a pod's containers.
	Attempts []Attempt

	seen      life
	before    *unstructured.Unstructured
	lastWrite time.Time
	traced    bool
}

// Attempt is a record.Container whose log may still grow.
type Attempt struct {
	record.Container
	// Read is set once the log is complete, or was never wanted.
	Read bool
	log  *logBuffer
}

// LastLine returns the last line of the log so far.
func (a Attempt) LastLine() string {
	if a.log == nil {
		return ""
	}
	return a.log.last().Text
}

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return o.Resource.GroupKind() == kind }

// Terminating reports whether it is deleted but not gone.
func (o *Object) Terminating() bool { return o.Survived() && !o.seen.deleting.IsZero() }

// Ours reports whether it came to be through the lifecycle.
func (o *Object) Ours() bool { return o.Party != record.PartyCluster }

// ByUID returns an object, or nil.
func (v *View) ByUID(uid string) *Object { return v.byUID[uid] }

// Last returns the newest object of that name, living or not, or nil.
func (v *View) Last(ref record.Ref) *Object {
	if lives := v.byName[ref]; len(lives) > 0 {
		return lives[len(lives)-1]
	}
	return nil
}

// Exists reports whether an object of that name is there.
func (v *View) Exists(ref record.Ref) bool {
	o := v.Last(ref)
	return o != nil && o.Survived()
}

// Root returns the object at the top of an object's owners: a pod's Deployment.
func (v *View) Root(o *Object) *Object {
	for o.Link == record.LinkOwner {
		o = v.byUID[o.Parent]
	}
	return o
}

// View returns the session as it stands.
func (s *Session) View() *View {
	v := &View{Now: time.Now(), byUID: map[string]*Object{}, byName: map[record.Ref][]*Object{}}
	s.observer.mu.Lock()
	for _, t := range s.tracks {
		v.add(t)
	}
	entries := slices.Clone(s.entries)
	reports := make([]life, len(s.events))
	for i, l := range s.events {
		reports[i] = *l
	}
	s.observer.mu.Unlock()

	slices.SortStableFunc(entries, func(a, b *entry) int { return a.At.Compare(b.At) })
	v.replay(entries)
	for _, o := range v.Objects {
		v.trace(o)
	}
	for _, o := range v.Objects {
		v.finish(o)
	}
	for _, e := range entries {
		request := e.Request
		request.By = v.identify(e.By)
		refusedHere := e.Code >= http.StatusBadRequest && s.owns(e.Namespace) && (e.By.User == "" || e.isWrite() && e.Code == http.StatusForbidden)
		if request.By.Party != "" && request.By.User != record.UserHarness || refusedHere {
			v.Requests = append(v.Requests, request)
		}
	}
	for _, l := range reports {
		v.Events = append(v.Events, eventOf(l))
	}
	return v
}

func (v *View) add(t *track) {
	o := &Object{Resource: t.resource, Live: t.object, Baseline: t.baseline, Changed: t.changed, seen: *t.life, before: t.before}
	o.Ref, o.UID, o.Gone = manifest.RefOf(t.object), string(t.object.GetUID()), t.gone
	for _, a := range t.attempts {
		o.Attempts = append(o.Attempts, Attempt{a.Container, a.done || a.log == nil, a.log})
	}
	v.Objects = append(v.Objects, o)
	v.byUID[o.UID] = o
	v.byName[o.Ref] = append(v.byName[o.Ref], o)
}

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
			o.lastWrite = e.At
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
		if crd := v.Last(record.Ref{Group: manifest.CRD.Group, Kind: manifest.CRD.Kind, Name: o.Resource.GroupResource().String()}); crd != nil {
			o.Deleted.By = crd.Deleted.By
		}
	}
	o.Created.By, o.Deleted.By = v.identify(o.Created.By), v.identify(o.Deleted.By)
	for i := range o.Changes {
		o.Changes[i].By = v.identify(o.Changes[i].By)
	}
	o.Changes = slices.DeleteFunc(o.Changes, func(act record.Act) bool { return act.By.Party == "" || act.By.User == record.UserHarness })
}

func eventOf(l life) record.Event {
	event := manifest.As[corev1.Event](l.object)
	about := event.InvolvedObject
	count := event.Count
	if event.Series != nil {
		count = event.Series.Count
	}
	return record.Event{
		At: l.seen, Last: l.changed, Count: int(max(1, count)), UID: string(about.UID),
		Object:  record.Ref{Group: about.GroupVersionKind().Group, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
		Warning: event.Type == corev1.EventTypeWarning, Reason: event.Reason, Message: event.Message,
	}
}

// Owners returns the UIDs that it ever had in its ownerReferences.
func (o *Object) Owners() []types.UID { return o.seen.owners }

// Simulated reports whether it is a pod whose containers only pretend to run.
func (o *Object) Simulated() bool {
	return len(o.Attempts) > 0 && !slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.Mode != record.ModeSimulated })
}
