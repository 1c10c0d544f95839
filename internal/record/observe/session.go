package observe

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/internal/record/redact"
)

// Session collects the objects, requests, Events and logs of one lifecycle.
type Session struct {
	observer *Observer
	id       string
	scope    Scope
	start    time.Time
	ctx      context.Context
	cancel   context.CancelFunc
	secrets  *redact.Secrets
	// ledger is nil unless KeepLedger was called.
	ledger *ledger
	// resumedFrom is nil unless the session was resumed from a ledger.
	resumedFrom *savedSession

	// The Observer's lock guards the fields from here to viewMu.
	reserved reservation
	changed  changeNotifier
	// objects are in the order in which they were first seen. They include no Events.
	objects  []*trackedObject
	byUID    map[types.UID]*trackedObject
	events   []*watchedObject
	requests []*apirequest.Request
	// writeCount counts the successful writes in the session's scope. Its value serves as each write's sequence number.
	writeCount int
	// unsyncedWrites holds, for each resource whose watch may still lag behind, the sequence number of its last write.
	unsyncedWrites map[schema.GroupResource]int
	// expiredWatches holds the resources that had to be listed again, and so may have missed a change.
	expiredWatches map[schema.GroupResource]bool
	// outage is set if the API server was unreachable for some of the time.
	outage error

	// viewMu guards the fields below, so that concurrent callers of View share one rebuild.
	// It is taken before the Observer's lock.
	viewMu sync.Mutex
	view   *View
	// viewOutdated is closed at the first change that view lacks.
	viewOutdated <-chan struct{}
}

// trackedObject is a watched object with what one session knows about it.
type trackedObject struct {
	*watchedObject
	// isPreexisting is set if the object existed when the session began.
	isPreexisting bool
	earlierStates
	// runs has, for a pod, one entry for each start or restart of each container.
	runs []*containerRun
	// keepsLogs is set by KeepLogs.
	keepsLogs bool
}

// earlierStates are the past states of an object.
type earlierStates struct {
	// These are the states when the install, the upgrade and the uninstall began. Each is nil if there was none.
	atInstall, atUpgrade, atUninstall *unstructured.Unstructured
	// versions are the latest states that the watch showed, oldest first.
	versions []objectVersion
}

// maxVersions bounds how many earlier versions are kept of one object.
const maxVersions = 200

// Begin starts a session. The objects that exist at that moment count as preexisting. The session adds the values of the
// Secrets that it sees to secrets, which may be nil.
func (o *Observer) Begin(ctx context.Context, scope Scope, secrets *redact.Secrets) (*Session, error) {
	return o.begin(ctx, scope, secrets, nil)
}

func (o *Observer) begin(ctx context.Context, scope Scope, secrets *redact.Secrets, saved *savedSession) (*Session, error) {
	s := &Session{
		observer:       o,
		id:             rand.Text()[:8],
		scope:          scope,
		start:          time.Now(),
		secrets:        secrets,
		resumedFrom:    saved,
		byUID:          map[types.UID]*trackedObject{},
		unsyncedWrites: map[schema.GroupResource]int{},
		expiredWatches: map[schema.GroupResource]bool{},
	}
	s.ctx, s.cancel = context.WithCancel(o.ctx)
	o.mu.Lock()
	o.sessions[s] = true
	for _, w := range o.watchers {
		for _, watched := range w.objects {
			s.handleObject(watched, true)
		}
		// Credentials that may not watch all namespaces may still watch the session's own.
		for _, namespace := range scope.Namespaces {
			if w.Namespaced && apierrors.IsForbidden(w.errorIn("")) && w.streams[namespace] == nil {
				o.startStream(w, namespace)
			}
		}
	}
	o.mu.Unlock()
	if err := o.waitUntil(ctx, &o.changed, o.allStreamsTried); err != nil {
		s.End()
		return nil, err
	}
	return s, nil
}

// End stops the session from collecting anything more.
func (s *Session) End() {
	s.cancel()
	s.ledger.close()
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	delete(s.observer.sessions, s)
}

// Changed returns a channel that is closed when the session next sees a change.
func (s *Session) Changed() <-chan struct{} {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	return s.changed.next()
}

// MarkInstall remembers the state of each object, so that the recording can show what the whole lifecycle changed.
func (s *Session) MarkInstall() {
	s.updateEachObject(func(tracked *trackedObject) {
		if !tracked.isGone() {
			tracked.atInstall = tracked.object
		}
	})
}

// MarkUpgrade remembers the state of each object, so that the recording can show what the upgrade changed.
// With several upgrades, the state before the first one counts.
func (s *Session) MarkUpgrade() {
	s.updateEachObject(func(tracked *trackedObject) {
		if tracked.atUpgrade == nil {
			tracked.atUpgrade = tracked.object
		}
	})
}

// MarkUninstall remembers the state of each object, so that the recording can show what the uninstall changed.
func (s *Session) MarkUninstall() {
	s.updateEachObject(func(tracked *trackedObject) { tracked.atUninstall = tracked.object })
}

func (s *Session) updateEachObject(update func(*trackedObject)) {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	for _, tracked := range s.objects {
		update(tracked)
	}
	s.changed.notify()
}

// handleObject takes in a new state of an object. The caller holds the Observer's lock.
func (s *Session) handleObject(watched *watchedObject, isPreexisting bool) {
	tracked := s.byUID[watched.object.GetUID()]
	if tracked == nil {
		tracked = s.startTracking(watched, isPreexisting)
	}
	if tracked == nil {
		return
	}
	resource := watched.resource.GroupResource()
	if resource != events && resource != pods {
		kept := tracked.versions[max(0, len(tracked.versions)-maxVersions):]
		tracked.versions = append(kept, objectVersion{object: watched.object, seen: watched.lastChanged})
	}
	if resource == secrets {
		s.secrets.Learn(watched.object)
	}
	if resource == pods && s.recordsContainersOf(tracked) {
		s.handlePod(tracked)
	}
	s.changed.notify()
}

// startTracking adds an object to the session. It returns nil for an object outside the session's scope, and for a
// preexisting Event.
func (s *Session) startTracking(watched *watchedObject, isPreexisting bool) *trackedObject {
	isEvent := watched.resource.GroupResource() == events
	if s.resumedFrom != nil {
		isPreexisting = isEvent || s.resumedFrom.preexisting[watched.object.GetUID()]
	}
	if isEvent && isPreexisting || !s.objectInScope(watched, isPreexisting) {
		return nil
	}
	tracked := &trackedObject{watchedObject: watched, isPreexisting: isPreexisting}
	s.byUID[watched.object.GetUID()] = tracked
	if isEvent {
		s.events = append(s.events, watched)
	} else {
		s.objects = append(s.objects, tracked)
	}
	return tracked
}

// recordsContainersOf reports whether the session records a pod's containers and logs. A resumed session
// only cleans up, and on a user's own cluster the logs in other namespaces are not ours to read.
func (s *Session) recordsContainersOf(pod *trackedObject) bool {
	mayRead := s.observer.audited || s.usesNamespace(pod.object.GetNamespace())
	return mayRead && !pod.isPreexisting && s.resumedFrom == nil
}

// handleRequest takes in a request to the API server. The caller holds the Observer's lock.
func (s *Session) handleRequest(request *apirequest.Request) {
	serviceAccount, isServiceAccount := kube.ServiceAccountOfUser(request.By.User)
	isFromLifecycle := request.SessionID == s.id || isServiceAccount && s.usesNamespace(serviceAccount.Namespace)
	isFromOtherSession := request.SessionID != "" && request.SessionID != s.id
	if !isFromLifecycle && (isFromOtherSession || !s.targetInScope(request)) {
		return
	}
	if request.IsWrite() && request.Succeeded() {
		s.writeCount++
		s.unsyncedWrites[request.GroupResource()] = s.writeCount
	}
	// Reads, status updates and Events are many. They are kept only if a workload may have sent them.
	isStatusOrEvent := request.Subresource == "status" || request.GroupResource() == events
	isRoutine := !request.IsWrite() || request.Succeeded() && isStatusOrEvent
	isWorkloadAccount := isServiceAccount && (serviceAccount.Namespace != "kube-system" || isFromLifecycle)
	mayBeFromWorkload := request.By.Pod != "" || isWorkloadAccount || request.By.User == ""
	if !isRoutine || mayBeFromWorkload {
		s.requests = append(s.requests, request)
		s.changed.notify()
	}
}
