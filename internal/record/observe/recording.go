package observe

import (
	"bytes"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Fill adds to a recording all that the session has seen. Call Sync and
// DrainLogs first. Nothing in it is masked yet; see AddSecrets.
func (s *Session) Fill(r *record.Recording) {
	v := s.View()
	r.Start, r.End = s.start, v.Now
	r.Requests = slices.Clone(v.Requests) // masking changes them in place
	named := v.namedByBindings()
	recorded := map[string]bool{}
	for _, o := range v.Objects {
		related := o.FromLifecycle() || o.ChangedByLifecycle() || named[o.Ref] || o.Is(kube.Namespace) || o.Baseline && (o.Namespace == r.Release.Namespace ||
			slices.ContainsFunc(r.Stack, func(other record.Release) bool { return other.Namespace == o.Namespace }))
		if !related && !s.differs(v, o) {
			continue
		}
		recorded[o.UID] = true
		object := o.Object
		object.State, object.Changes = s.observer.state(o.Live), slices.Clone(o.Changes)
		if o.before != nil && o.before != o.Live {
			if before := s.observer.state(o.before); !bytes.Equal(before, object.State) {
				object.Before = before
			}
		}
		if s.edited(o) {
			object.Initial = s.observer.state(o.initial)
		}
		object.Unrestored, object.Upgraded = s.unrestored(v, o), s.upgraded(v, o)
		r.Objects = append(r.Objects, object)
		for _, a := range o.Attempts {
			if a.log != nil {
				a.Log = a.log.lines()
			}
			r.Containers = append(r.Containers, a.Container)
		}
	}
	for _, event := range v.Events {
		if recorded[event.UID] {
			r.Events = append(r.Events, event)
		}
	}
	r.Kinds = s.kinds(v, r)
	r.Gaps = slices.Concat(r.Gaps, s.outages(), s.blindSpots(r), s.unexplained(v, r))
	if !s.seesAll() {
		r.Gaps = append(r.Gaps, record.Gap{Kind: record.GapShared, Message: "others may use the cluster, so what changed outside the lifecycle's namespaces is not all recorded"})
	}
}

// seesAll reports whether any change in the cluster may be put down to the lifecycle. One
// without an audit log is someone's own, whose other objects must stay out of a recording.
func (s *Session) seesAll() bool { return s.scope.Everything && s.observer.audited }

// differs reports whether an object came, went or changed between the install's start and now.
func (s *Session) differs(v *View, o *Object) bool {
	namespace := v.Last(kube.RefTo(kube.Namespace, "", o.Namespace))
	switch {
	case !s.seesAll() && !s.owns(o.Namespace):
		return false
	case namespace != nil && namespace.initial != nil && namespace.initial.GetDeletionTimestamp() != nil:
		return false // an earlier lifecycle's, on its way out
	case (o.initial != nil) != o.Survived():
		return o.initial != nil || !o.Baseline
	}
	return !o.Is(kube.Lease) && s.edited(o) // a Lease is renewed all the time
}

// edited reports whether more than an object's version has changed since the install began.
func (s *Session) edited(o *Object) bool {
	if o.initial == nil || o.initial == o.Live {
		return false
	}
	initial := o.initial.DeepCopy()
	initial.SetResourceVersion(o.Live.GetResourceVersion())
	return !bytes.Equal(s.observer.state(initial), s.observer.state(o.Live))
}

// Manifests turns rendered objects into their record.
func (s *Session) Manifests(set *manifest.Set, namespaced func(schema.GroupKind) bool) ([]record.Manifest, map[string]string) {
	var manifests []record.Manifest
	files := map[string]string{}
	for _, doc := range set.Docs {
		if kube.ObjectKind(doc.Unstructured) == kube.Secret {
			s.observer.mu.Lock()
			s.secrets.Learn(doc.Unstructured)
			s.observer.mu.Unlock()
		}
		manifests = append(manifests, record.Manifest{
			Ref: kube.RefOf(doc.Unstructured), Namespaced: namespaced(kube.ObjectKind(doc.Unstructured)),
			Hook: doc.Hook, Source: doc.Source, FromCRDs: doc.FromCRDs, Body: s.observer.state(doc.Unstructured),
		})
		if text, ok := set.Files[doc.Source.File]; ok {
			files[doc.Source.File] = text
		}
	}
	return manifests, files
}

// namedByBindings returns the roles and accounts that the lifecycle's bindings name.
func (v *View) namedByBindings() map[record.Ref]bool {
	named := map[record.Ref]bool{}
	for _, o := range v.Objects {
		if !kube.IsBinding(o.Ref) || !o.FromLifecycle() {
			continue
		}
		binding := kube.As[rbacv1.RoleBinding](o.Live)
		named[kube.RoleOf(o.Namespace, binding)] = true
		for _, subject := range binding.Subjects {
			if account, ok := kube.SubjectServiceAccount(o.Namespace, subject); ok {
				named[account] = true
			}
		}
	}
	return named
}

func (s *Session) kinds(v *View, r *record.Recording) []record.Kind {
	kinds := map[schema.GroupKind]bool{}
	resources := map[schema.GroupResource]bool{}
	for _, release := range append([]record.Release{r.Release}, r.Stack...) {
		for _, m := range release.Manifests {
			kinds[kube.KindOf(m.Ref)] = true
		}
	}
	for _, request := range r.Requests {
		resources[schema.GroupResource{Group: request.Group, Resource: request.Resource}] = true
		for _, owner := range request.Owners {
			kinds[kube.KindOf(owner)] = true
		}
	}
	for _, o := range r.Objects {
		kinds[kube.KindOf(o.Ref)] = true
	}
	served := s.observer.Resources()
	for _, o := range v.Objects { // its CRD may be gone by now
		served[o.Resource.GroupKind()] = o.Resource
	}
	var found []record.Kind
	for kind, resource := range served {
		if kinds[kind] || resources[resource.GroupResource()] {
			found = append(found, resource.Kind)
		}
	}
	slices.SortFunc(found, func(a, b record.Kind) int { return strings.Compare(a.Group+"/"+a.Kind, b.Group+"/"+b.Kind) })
	return found
}
