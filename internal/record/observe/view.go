package observe

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// View is a session at one moment, with each object's history and origin worked out.
// Views share their contents, which must not be changed.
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

	seen life
	marks
	writes    []*entry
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
	if a.log != nil {
		return a.log.last().Text
	} else if len(a.Log) > 0 {
		return a.Log[len(a.Log)-1].Text
	}
	return ""
}

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return o.Resource.GroupKind() == kind }

// Terminating reports whether it is deleted but not gone.
func (o *Object) Terminating() bool { return o.Survived() && !o.seen.deleting.IsZero() }

// FromLifecycle reports whether it came to be through the lifecycle.
func (o *Object) FromLifecycle() bool { return o.Party != record.PartyCluster }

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

// ViewOf returns a recording's end as a view, so that what reads views needs no cluster.
func ViewOf(r *record.Recording) *View {
	v := &View{Now: r.End, Requests: r.Requests, Events: r.Events, byUID: map[string]*Object{}, byName: map[record.Ref][]*Object{}}
	kinds := map[schema.GroupKind]record.Kind{}
	for _, kind := range r.Kinds {
		kinds[schema.GroupKind{Group: kind.Group, Kind: kind.Kind}] = kind
	}
	for _, recorded := range r.Objects {
		o := &Object{Object: recorded, Live: kube.Decode[unstructured.Unstructured](recorded.State), Baseline: recorded.Created.At.IsZero()}
		o.Resource = &Resource{Kind: cmp.Or(kinds[kube.KindOf(o.Ref)], record.Kind{Group: o.Group, Kind: o.Kind, Namespaced: o.Namespace != ""})}
		o.Changed, o.seen.deleting = cmp.Or(o.Gone, o.Deleted.At, o.Created.At), o.Deleted.At
		v.add(o)
	}
	for _, c := range r.Containers {
		if pod := v.byUID[c.Pod]; pod != nil {
			pod.Attempts = append(pod.Attempts, Attempt{Container: c, Read: true})
		}
	}
	return v
}

// View returns the session as it stands. Only a change makes it work that out again.
func (s *Session) View() *View {
	s.viewing.Lock()
	defer s.viewing.Unlock()
	now := time.Now()
	select {
	case <-s.stale:
		s.view = nil
	default:
	}
	if s.view == nil {
		s.stale = s.Changed()
		s.view = s.newView()
		s.ledger.follow(s.view)
	}
	v := *s.view
	v.Now = now
	return &v
}

func (s *Session) newView() *View {
	v := &View{byUID: map[string]*Object{}, byName: map[record.Ref][]*Object{}}
	s.observer.mu.Lock()
	for _, t := range s.tracks {
		v.add(t.snapshot())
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
		s.past.claim(o)
	}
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

func (t *track) snapshot() *Object {
	o := &Object{Resource: t.resource, Live: t.object, Baseline: t.baseline, Changed: t.changed, seen: *t.life, marks: t.marks}
	o.Ref, o.UID, o.Gone = kube.RefOf(t.object), string(t.object.GetUID()), t.gone
	for _, a := range t.attempts {
		o.Attempts = append(o.Attempts, Attempt{a.Container, a.done || a.log == nil, a.log})
	}
	return o
}

func (v *View) add(o *Object) {
	v.Objects = append(v.Objects, o)
	v.byUID[o.UID] = o
	v.byName[o.Ref] = append(v.byName[o.Ref], o)
}

func eventOf(l life) record.Event {
	event := kube.As[corev1.Event](l.object)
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

// IsFixture reports whether the harness put it there only to be found.
func (o *Object) IsFixture() bool {
	return o.Party == record.PartyBystander || o.Party == record.PartyPlanted
}

// ChangedByLifecycle reports whether one of the lifecycle's parties changed or deleted it.
func (o *Object) ChangedByLifecycle() bool { return len(o.Changes) > 0 || o.Deleted.By.Party != "" }
