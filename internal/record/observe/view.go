package observe

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// View is a snapshot of a session, with the history and the origin of each object worked out.
// Views share their contents, which must not be changed.
type View struct {
	Now time.Time
	// Objects include those that are gone.
	Objects []*Object
	// Requests are in order of time.
	Requests []record.Request
	Events   []record.Event

	byUID map[string]*Object
	// byName lists, for each kind, namespace and name, all objects that ever had them, oldest first.
	byName map[record.Ref][]*Object
}

func newView() *View {
	return &View{byUID: map[string]*Object{}, byName: map[record.Ref][]*Object{}}
}

func (v *View) add(o *Object) {
	v.Objects = append(v.Objects, o)
	v.byUID[o.UID] = o
	v.byName[o.Ref] = append(v.byName[o.Ref], o)
}

// ByUID returns the object with a UID, or nil.
func (v *View) ByUID(uid string) *Object { return v.byUID[uid] }

// Last returns the newest object that ref refers to, even if that object is gone. It returns nil if there never was one.
func (v *View) Last(ref record.Ref) *Object {
	if objects := v.byName[ref]; len(objects) > 0 {
		return objects[len(objects)-1]
	}
	return nil
}

// Exists reports whether the object that ref refers to exists now.
func (v *View) Exists(ref record.Ref) bool {
	o := v.Last(ref)
	return o != nil && o.Survived()
}

// Root returns the topmost owner of an object, such as the Deployment of a pod, or else the object itself.
func (v *View) Root(o *Object) *Object {
	for o.Link == record.LinkOwner {
		o = v.byUID[o.Parent]
	}
	return o
}

// View returns the current snapshot of the session. It is rebuilt only after a change.
func (s *Session) View() *View {
	s.viewMu.Lock()
	defer s.viewMu.Unlock()
	now := time.Now()
	select {
	case <-s.viewOutdated:
		s.view = nil
	default:
	}
	if s.view == nil {
		s.viewOutdated = s.Changed()
		s.view = s.buildView()
		s.ledger.noteObjects(s.view)
	}
	v := *s.view
	v.Now = now
	return &v
}

func (s *Session) buildView() *View {
	v := newView()
	s.observer.mu.Lock()
	for _, tracked := range s.objects {
		v.add(tracked.snapshot())
	}
	requests := slices.Clone(s.requests)
	watchedEvents := make([]watchedObject, len(s.events))
	for i, event := range s.events {
		watchedEvents[i] = *event
	}
	s.observer.mu.Unlock()

	// Each of these steps needs the one before it to be complete for all objects.
	slices.SortStableFunc(requests, func(a, b *apirequest.Request) int { return a.At.Compare(b.At) })
	v.assignWrites(requests)
	for _, o := range v.Objects {
		s.resumedFrom.setOrigin(o)
	}
	for _, o := range v.Objects {
		v.traceOrigin(o)
	}
	for _, o := range v.Objects {
		v.completeHistory(o)
	}
	for _, request := range requests {
		recorded := request.Request
		recorded.By = v.withParty(request.By)
		if isInstallerOrPod(recorded.By) || s.isNotableRefusal(request) {
			v.Requests = append(v.Requests, recorded)
		}
	}
	for _, event := range watchedEvents {
		v.Events = append(v.Events, eventOf(event))
	}
	return v
}

// isNotableRefusal reports whether a request that is not the lifecycle's own was refused in one of its namespaces, in a way
// that may explain a failure: it had no valid token, or it was a forbidden write, such as a controller's creation of a pod.
func (s *Session) isNotableRefusal(request *apirequest.Request) bool {
	isUnauthenticated := request.By.User == "" && request.Code >= http.StatusBadRequest
	isForbiddenWrite := request.IsWrite() && request.Code == http.StatusForbidden
	return s.usesNamespace(request.Namespace) && (isUnauthenticated || isForbiddenWrite)
}

// snapshot returns a copy that stays as it is when the tracked object changes.
func (t *trackedObject) snapshot() *Object {
	o := &Object{
		Object:        record.Object{Ref: kube.RefOf(t.object), UID: string(t.object.GetUID()), Gone: t.goneSeen},
		Resource:      t.resource,
		Live:          t.object,
		Preexisting:   t.isPreexisting,
		Changed:       t.lastChanged,
		watched:       *t.watchedObject,
		earlierStates: t.earlierStates,
	}
	for _, run := range t.runs {
		o.Attempts = append(o.Attempts, Attempt{Container: run.Container, Read: run.logDone || run.log == nil, log: run.log})
	}
	return o
}

func eventOf(watched watchedObject) record.Event {
	event := kube.As[corev1.Event](watched.object)
	involved := event.InvolvedObject
	count := event.Count
	if event.Series != nil {
		count = event.Series.Count
	}
	return record.Event{
		At:      watched.firstSeen,
		Last:    watched.lastChanged,
		Count:   int(max(1, count)),
		Object:  kube.RefTo(involved.GroupVersionKind().GroupKind(), involved.Namespace, involved.Name),
		UID:     string(involved.UID),
		Warning: event.Type == corev1.EventTypeWarning,
		Reason:  event.Reason,
		Message: event.Message,
	}
}

// ViewOf returns the end of a recording as a view, so that code that reads views can run without a cluster.
func ViewOf(r *record.Recording) *View {
	v := newView()
	v.Now = r.End
	v.Requests = r.Requests
	v.Events = r.Events
	kinds := map[schema.GroupKind]record.Kind{}
	for _, kind := range r.Kinds {
		kinds[schema.GroupKind{Group: kind.Group, Kind: kind.Kind}] = kind
	}
	for _, o := range r.Objects {
		guessedKind := record.Kind{Group: o.Group, Kind: o.Kind, Namespaced: o.Namespace != ""}
		v.add(&Object{
			Object:      o,
			Resource:    &Resource{Kind: cmp.Or(kinds[kube.KindOf(o.Ref)], guessedKind)},
			Live:        kube.Decode[unstructured.Unstructured](o.State),
			Preexisting: o.Created.At.IsZero(),
			Changed:     cmp.Or(o.Gone, o.Deleted.At, o.Created.At),
			watched:     watchedObject{deletionSeen: o.Deleted.At},
		})
	}
	for _, container := range r.Containers {
		if pod := v.byUID[container.Pod]; pod != nil {
			pod.Attempts = append(pod.Attempts, Attempt{Container: container, Read: true})
		}
	}
	return v
}
