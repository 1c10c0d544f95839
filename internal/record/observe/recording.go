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

// Fill adds to a recording all that the session has seen. Call Sync and DrainLogs first.
// The data of Secrets is replaced by fingerprints, but nothing else is masked yet: see package redact.
func (s *Session) Fill(r *record.Recording) {
	v := s.View()
	r.Start = s.start
	r.End = v.Now
	r.Requests = slices.Clone(v.Requests) // masking changes them in place
	namedByBindings := v.namedByBindings()
	recordedUIDs := map[string]bool{}
	for _, o := range v.Objects {
		if concernsLifecycle(o, r) || namedByBindings[o.Ref] || s.differsSinceInstall(v, o) {
			recordedUIDs[o.UID] = true
			r.Objects = append(r.Objects, s.recordOf(v, o))
			r.Containers = append(r.Containers, containersWithLogs(o)...)
		}
	}
	for _, event := range v.Events {
		if recordedUIDs[event.UID] {
			r.Events = append(r.Events, event)
		}
	}
	r.Kinds = s.kindsIn(v, r)
	r.Gaps = slices.Concat(r.Gaps, s.outageGaps(), s.unwatchedGaps(r), s.unknownOriginGaps(v, r))
	if !s.recordsWholeCluster() {
		r.Gaps = append(r.Gaps, record.Gap{
			Kind:    record.GapShared,
			Message: "others may use the cluster, so what changed outside the lifecycle's namespaces is not all recorded",
		})
	}
}

// concernsLifecycle reports whether the lifecycle created or changed an object, or whether
// the object is a Namespace or was already in the namespace of a release under test.
func concernsLifecycle(o *Object, r *record.Recording) bool {
	if o.FromLifecycle() || o.ChangedByLifecycle() || o.Is(kube.Namespace) {
		return true
	}
	sharesNamespace := func(release record.Release) bool { return release.Namespace == o.Namespace }
	return o.Preexisting && (sharesNamespace(r.Release) || slices.ContainsFunc(r.Stack, sharesNamespace))
}

// recordOf returns an object with its states and the differences between them.
func (s *Session) recordOf(v *View, o *Object) record.Object {
	object := o.Object
	object.State = s.observer.recordedState(o.Live)
	object.Changes = slices.Clone(o.Changes)
	if o.atUninstall != nil && o.atUninstall != o.Live {
		if before := s.observer.recordedState(o.atUninstall); !bytes.Equal(before, object.State) {
			object.Before = before
		}
	}
	if s.editedSinceInstall(o) {
		object.Initial = s.observer.recordedState(o.atInstall)
	}
	object.Unrestored = s.unrestoredFields(v, o)
	object.Upgraded = s.fieldsOverwrittenByUpgrade(v, o)
	return object
}

func containersWithLogs(pod *Object) []record.Container {
	var containers []record.Container
	for _, attempt := range pod.Attempts {
		if attempt.log != nil {
			attempt.Log = attempt.log.Lines()
		}
		containers = append(containers, attempt.Container)
	}
	return containers
}

// recordsWholeCluster reports whether any change in the cluster may be due to the lifecycle. A cluster
// without an audit log is a user's own, and its other objects must stay out of a recording.
func (s *Session) recordsWholeCluster() bool { return s.scope.Everything && s.observer.audited }

// differsSinceInstall reports whether an object was created, removed or changed between the start of the install and now.
func (s *Session) differsSinceInstall(v *View, o *Object) bool {
	if !s.recordsWholeCluster() && !s.usesNamespace(o.Namespace) {
		return false
	}
	namespace := v.Last(kube.RefTo(kube.Namespace, "", o.Namespace))
	if namespace != nil && namespace.atInstall != nil && namespace.atInstall.GetDeletionTimestamp() != nil {
		return false // the namespace is an earlier lifecycle's, and was already being deleted
	}
	existedAtInstall := o.atInstall != nil
	if existedAtInstall != o.Survived() {
		return existedAtInstall || !o.Preexisting
	}
	return !o.Is(kube.Lease) && s.editedSinceInstall(o) // a Lease is renewed all the time
}

// editedSinceInstall reports whether more than an object's resourceVersion has changed since the install began.
func (s *Session) editedSinceInstall(o *Object) bool {
	if o.atInstall == nil || o.atInstall == o.Live {
		return false
	}
	initial := o.atInstall.DeepCopy()
	initial.SetResourceVersion(o.Live.GetResourceVersion())
	return !bytes.Equal(s.observer.recordedState(initial), s.observer.recordedState(o.Live))
}

// Manifests returns rendered objects as a recording holds them, and the text of the files that they came from.
func (s *Session) Manifests(set *manifest.Set, namespaced func(schema.GroupKind) bool) ([]record.Manifest, map[string]string) {
	for _, doc := range set.Docs {
		if kube.ObjectKind(doc.Unstructured) == kube.Secret {
			s.secrets.Learn(doc.DeepCopy()) // the recording will hold only fingerprints of its values
		}
	}
	return s.observer.Manifests(set, namespaced)
}

// Manifests is like Session.Manifests, for objects that no lifecycle installs.
func (o *Observer) Manifests(set *manifest.Set, namespaced func(schema.GroupKind) bool) ([]record.Manifest, map[string]string) {
	var manifests []record.Manifest
	files := map[string]string{}
	for _, doc := range set.Docs {
		manifests = append(manifests, record.Manifest{
			Ref:          kube.RefOf(doc.Unstructured),
			Namespaced:   namespaced(kube.ObjectKind(doc.Unstructured)),
			Hook:         doc.Hook,
			Source:       doc.Source,
			FromCRDs:     doc.FromCRDs,
			LogIsInNotes: doc.LogIsInNotes,
			Body:         o.recordedState(doc.Unstructured),
		})
		if text, ok := set.Files[doc.Source.File]; ok {
			files[doc.Source.File] = text
		}
	}
	return manifests, files
}

// namedByBindings returns the roles and ServiceAccounts that the lifecycle's RoleBindings and ClusterRoleBindings name.
func (v *View) namedByBindings() map[record.Ref]bool {
	named := map[record.Ref]bool{}
	for _, o := range v.Objects {
		if !kube.IsBinding(o.Ref) || !o.FromLifecycle() {
			continue
		}
		binding := kube.As[rbacv1.RoleBinding](o.Live)
		named[kube.RoleOf(o.Namespace, binding)] = true
		for _, subject := range binding.Subjects {
			if serviceAccount, ok := kube.SubjectServiceAccount(o.Namespace, subject); ok {
				named[serviceAccount] = true
			}
		}
	}
	return named
}

// kindsIn returns the served kinds that a recording's manifests, requests and objects mention.
func (s *Session) kindsIn(v *View, r *record.Recording) []record.Kind {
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
	for _, o := range v.Objects { // the CRD of an object may be gone by now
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
