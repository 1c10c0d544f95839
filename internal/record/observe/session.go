package observe

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Scope is the part of a cluster that a lifecycle may affect.
type Scope struct {
	// Namespaces are those that the lifecycle is known to use.
	Namespaces []string
	// Random are those of them whose names were made up for it.
	Random []string
	// Everything is set when no other lifecycle runs meanwhile.
	Everything bool
}

// Session gathers all that happens in a scope.
type Session struct {
	observer *Observer
	id       string
	scope    Scope
	start    time.Time
	ctx      context.Context
	cancel   context.CancelFunc

	// claimed are the cluster-scoped objects, and groups the API groups, that are its alone besides.
	claimed []record.Ref
	groups  []string

	changed signal
	// tracks are in the order in which they were first seen.
	tracks  []*track
	byUID   map[types.UID]*track
	events  []*life
	entries []*entry
	secrets *redact.Secrets
	// written holds the resources that may have changed since the last Sync.
	written map[schema.GroupResource]bool
	expired map[schema.GroupResource]bool
	// outage is set if the API server was away for some of the time.
	outage error
	// ledger is nil unless one is kept, and past unless the session was resumed from one.
	ledger *ledger
	past   *past

	// viewing guards view, and makes waiters share one rebuild. It is taken before the Observer's lock.
	viewing sync.Mutex
	view    *View
	// stale is closed at the first change that view lacks.
	stale <-chan struct{}
}

// track is a life as one session knows it.
type track struct {
	*life
	baseline bool
	marks
	attempts []*attempt
}

// marks are an object's earlier states.
type marks struct {
	// These are from when the install, the upgrade and the uninstall began.
	initial, outdated, before *unstructured.Unstructured
	// versions are the latest of all that the watch showed, oldest first.
	versions []version
}

// Begin starts a session. What exists by then is its baseline. The session adds the secrets that it sees to secrets.
func (o *Observer) Begin(ctx context.Context, scope Scope, secrets *redact.Secrets) (*Session, error) {
	return o.begin(ctx, scope, secrets, nil)
}

func (o *Observer) begin(ctx context.Context, scope Scope, secrets *redact.Secrets, resumed *past) (*Session, error) {
	s := &Session{
		secrets: secrets, past: resumed, observer: o, id: rand.Text()[:8], scope: scope, start: time.Now(), byUID: map[types.UID]*track{},
		written: map[schema.GroupResource]bool{}, expired: map[schema.GroupResource]bool{},
	}
	s.ctx, s.cancel = context.WithCancel(o.ctx)
	o.mu.Lock()
	o.sessions[s] = true
	for _, w := range o.watchers {
		for _, l := range w.alive {
			s.see(l, true)
		}
		for _, namespace := range scope.Namespaces {
			if w.Namespaced && apierrors.IsForbidden(w.troubleIn("")) && w.streams[namespace] == nil {
				o.open(w, namespace)
			}
		}
	}
	o.mu.Unlock()
	if err := o.until(ctx, &o.changed, o.allListed); err != nil {
		s.End()
		return nil, err
	}
	return s, nil
}

// Scope returns what the session began with.
func (s *Session) Scope() Scope { return s.scope }

// End ends the session.
func (s *Session) End() {
	s.cancel()
	s.ledger.close()
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	delete(s.observer.sessions, s)
}

// Changed returns a channel that is closed at the next change.
func (s *Session) Changed() <-chan struct{} {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	return s.changed.wait()
}

// MarkInstall remembers each object's state, to show what the whole lifecycle changed.
func (s *Session) MarkInstall() {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	for _, t := range s.tracks {
		if t.gone.IsZero() {
			t.initial = t.object
		}
	}
	s.changed.fire()
}

// MarkUpgrade remembers each object's state, to show what the upgrade changed.
func (s *Session) MarkUpgrade() {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	for _, t := range s.tracks {
		if t.outdated == nil { // of several upgrades, the state before the first counts
			t.outdated = t.object
		}
	}
	s.changed.fire()
}

// MarkUninstall remembers each object's state, to show what the uninstall changed.
func (s *Session) MarkUninstall() {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	for _, t := range s.tracks {
		t.before = t.object
	}
	s.changed.fire()
}

func (s *Session) owns(namespace string) bool { return slices.Contains(s.scope.Namespaces, namespace) }

// ExtendScope adds to a session's scope. It reports whether the cluster already has any of that, other than from the session.
func (s *Session) ExtendScope(objects []record.Ref, groups []string) (taken bool) {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	fresh := &Session{claimed: ordered.Without(objects, s.claimed), groups: ordered.Without(groups, s.groups)}
	s.claimed, s.groups = append(s.claimed, fresh.claimed...), append(s.groups, fresh.groups...)
	for _, w := range s.observer.watchers {
		if w.Namespaced || len(fresh.claimed)+len(fresh.groups) == 0 {
			continue
		}
		for _, l := range w.alive {
			taken = taken || fresh.claims(l)
		}
	}
	return taken
}

func (s *Session) claims(l *life) bool {
	if l.resource.GroupResource() == crds {
		_, group, _ := strings.Cut(l.object.GetName(), ".")
		return slices.Contains(s.groups, group)
	}
	return slices.Contains(s.groups, l.resource.Group) || !l.resource.Namespaced && slices.Contains(s.claimed, kube.RefOf(l.object))
}

func (s *Session) covers(l *life, baseline bool) bool {
	switch {
	case s.scope.Everything, s.claims(l):
		return true
	case l.resource.Namespaced:
		return s.owns(l.object.GetNamespace())
	case l.resource.GroupResource() == volumes:
		return s.owns(kube.Field(l.object, "spec", "claimRef", "namespace"))
	case l.resource.GroupResource() == namespaces && s.owns(l.object.GetName()):
		return true
	}
	return baseline && l.resource.GroupKind() == kube.ClusterRole // a RoleBinding may name one
}

func (s *Session) see(l *life, baseline bool) {
	t := s.byUID[l.object.GetUID()]
	isEvent := l.resource.GroupResource() == events
	if t == nil {
		if s.past != nil {
			baseline = isEvent || s.past.baseline[l.object.GetUID()]
		}
		if !s.covers(l, baseline) || isEvent && baseline {
			return
		}
		t = &track{life: l, baseline: baseline}
		s.byUID[l.object.GetUID()] = t
		if isEvent {
			s.events = append(s.events, l)
		} else {
			s.tracks = append(s.tracks, t)
		}
	}
	if !isEvent && l.resource.GroupResource() != pods {
		const most = 200
		t.versions = append(t.versions[max(0, len(t.versions)-most):], version{l.object, l.changed})
	}
	switch l.resource.GroupResource() {
	case secrets:
		s.secrets.Learn(l.object)
	case pods:
		if !t.baseline && s.past == nil && (s.observer.audited || s.owns(l.object.GetNamespace())) {
			s.seePod(t)
		}
	}
	s.changed.fire()
}

func (s *Session) hear(e *entry) {
	account, isAccount := kube.ServiceAccountOfUser(e.By.User)
	ours := e.session == s.id || isAccount && s.owns(account.Namespace)
	nearby := s.scope.Everything || s.owns(e.Namespace) || e.resource() == volumes || e.resource() == namespaces && s.owns(e.Name)
	nearby = nearby || slices.Contains(s.groups, e.Group) || e.Namespace == "" && slices.ContainsFunc(s.claimed, func(ref record.Ref) bool { return ref.Name == e.Name }) ||
		e.resource() == crds && slices.ContainsFunc(s.groups, func(group string) bool { return strings.HasSuffix(e.Name, "."+group) })
	if !ours && (!nearby || e.session != "") {
		return
	}
	if e.isWrite() && e.succeeded() {
		s.written[e.resource()] = true
	}
	// The control plane's reads and status updates are many, and tell nothing.
	routine := !e.isWrite() || e.succeeded() && (e.Subresource == "status" || e.resource() == events)
	fromPod := e.By.Pod != "" || isAccount && (account.Namespace != "kube-system" || ours) || e.By.User == ""
	if !routine || fromPod {
		s.entries = append(s.entries, e)
		s.changed.fire()
	}
}
