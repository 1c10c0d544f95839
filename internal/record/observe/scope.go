package observe

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Scope is the part of a cluster that a lifecycle may affect. A ledger stores it as JSON.
type Scope struct {
	// Namespaces are the namespaces that the lifecycle is known to use.
	Namespaces []string
	// Random lists those of the Namespaces whose names were generated for the lifecycle.
	Random []string
	// Everything is set if no other lifecycle uses the cluster at the same time.
	Everything bool
}

// reservation holds the cluster-scoped objects and the API groups that no other session uses at the same time.
type reservation struct {
	// objects are cluster-scoped.
	objects []record.Ref
	// groups are API groups, with their CRDs and all their objects.
	groups []string
}

// includes reports whether an object is reserved.
func (r reservation) includes(object record.Ref) bool {
	if kube.KindOf(object) == kube.CRD {
		_, group, _ := strings.Cut(object.Name, ".")
		return slices.Contains(r.groups, group)
	}
	return slices.Contains(r.groups, object.Group) || object.Namespace == "" && slices.Contains(r.objects, object)
}

// Scope returns the scope that the session began with.
func (s *Session) Scope() Scope { return s.scope }

// ExtendScope adds cluster-scoped objects and API groups to the session's scope. It reports whether
// the cluster already has a cluster-scoped object or a CRD in the part that is new to the scope.
func (s *Session) ExtendScope(objects []record.Ref, groups []string) (alreadyInUse bool) {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	added := reservation{objects: ordered.Without(objects, s.reserved.objects), groups: ordered.Without(groups, s.reserved.groups)}
	if len(added.objects) == 0 && len(added.groups) == 0 {
		return false
	}
	s.reserved.objects = append(s.reserved.objects, added.objects...)
	s.reserved.groups = append(s.reserved.groups, added.groups...)
	for _, w := range s.observer.watchers {
		if w.Namespaced {
			continue
		}
		for _, watched := range w.objects {
			if added.includes(watched.ref()) {
				return true
			}
		}
	}
	return false
}

func (s *Session) usesNamespace(name string) bool { return slices.Contains(s.scope.Namespaces, name) }

// inScope reports whether an object is in the session's scope. It is used both for watched objects and for the targets of
// requests. The caller holds the Observer's lock.
func (s *Session) inScope(object record.Ref) bool {
	isOwnNamespace := kube.KindOf(object) == kube.Namespace && s.usesNamespace(object.Name)
	return s.scope.Everything || s.usesNamespace(object.Namespace) || isOwnNamespace || s.reserved.includes(object)
}

// objectInScope reports whether the session tracks an object.
func (s *Session) objectInScope(watched *watchedObject, isPreexisting bool) bool {
	switch {
	case s.inScope(watched.ref()):
		return true
	case watched.resource.GroupResource() == persistentVolumes:
		return s.usesNamespace(kube.Field(watched.object, "spec", "claimRef", "namespace"))
	}
	return isPreexisting && watched.resource.GroupKind() == kube.ClusterRole // a RoleBinding of the release may name it
}

// targetInScope reports whether a request may be for an object that the session tracks.
func (s *Session) targetInScope(request *apirequest.Request) bool {
	if request.GroupResource() == persistentVolumes {
		return true // a request does not show which PVC the volume is bound to
	}
	kind := schema.GroupKind{Group: request.Group}
	if w := s.observer.watchers[request.GroupResource()]; w != nil {
		kind = w.GroupKind()
	}
	return s.inScope(kube.RefTo(kind, request.Namespace, request.Name))
}
