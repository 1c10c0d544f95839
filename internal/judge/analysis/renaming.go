package analysis

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// NameIsFixedByAPI reports whether an object's name means something to Kubernetes, so that the object cannot be renamed.
func NameIsFixedByAPI(ref record.Ref) bool {
	return slices.Contains([]schema.GroupKind{kube.CRD, kube.APIService, kube.CSIDriver}, kube.KindOf(ref))
}

// NameIsItsPurpose reports whether others find an object by its name, so that it is of no use under another: Kubernetes, the
// chart's users, or a program that asks the API server for it.
func NameIsItsPurpose(rel *index.Release, m *record.Manifest) bool {
	ref := rel.Manifests.InstalledRef(m)
	kind := kube.KindOf(ref)
	isChosenByUsers := strings.HasSuffix(m.Kind, "Class") || kind == kube.Namespace || kube.IsCustomGroup(m.Group) && !m.Namespaced
	if NameIsFixedByAPI(ref) || isChosenByUsers || strings.HasPrefix(m.Name, "system:") {
		return true
	}
	if !remedy.NameIsSpelledOut(rel, m) || m.Group == kube.Role.Group {
		return false
	}
	mayAskForIt := func(workload *record.Manifest) bool {
		spec := kube.PodSpec(workload.Ref, workload.Body)
		namespace := rel.Manifests.InstalledRef(workload).Namespace
		return spec != nil && rel.RBAC().May(kube.ServiceAccountOf(namespace, spec), ref, "get", "list")
	}
	isUnmounted := (kind == kube.ConfigMap || kind == kube.Secret) && len(rel.UsedBy()[ref]) == 0
	return m.Name == "default" || strings.HasPrefix(m.Namespace, "kube-") ||
		isUnmounted && slices.ContainsFunc(rel.Manifests.All, mayAskForIt)
}

// ProposeRename proposes to put a prefix before an object's name and before the references to it. An upgrade deletes and
// recreates a renamed object. So "lifecycle fix" does not write the edits if the object's kind holds data, or if something
// outside the chart may refer to the object by name.
func ProposeRename(rel *index.Release, draft *finding.Draft, m *record.Manifest, prefix string) {
	ref := rel.Manifests.InstalledRef(m)
	draft.Propose(remedy.PrefixName(m, prefix))
	switch kube.KindOf(ref) {
	case kube.ConfigMap, kube.ServiceAccount:
		for _, user := range rel.UsedBy()[ref] {
			draft.Propose(remedy.PrefixReferences(user, ref, prefix))
		}
		for _, grant := range rel.RBAC().ByServiceAccount[ref] {
			draft.Propose(remedy.PrefixReferences(rel.Manifests.Get(grant.Binding), ref, prefix))
		}
	case kube.Role, kube.ClusterRole:
		proposeRenamedBindings(rel, draft, ref, prefix)
	case kube.RoleBinding, kube.ClusterRoleBinding, kube.ValidatingWebhooks, kube.MutatingWebhooks, kube.CronJob:
		// Nothing refers to these by name.
	default:
		if m.Hook == nil || !kube.IsJobOrPod(ref) {
			draft.Withheld = "an upgrade would replace the " + m.Kind + " of every installed release"
		}
	}
	// A name in a script cannot be edited with certainty.
	for _, other := range rel.Manifests.All {
		if other != m && kube.IsWorkload(other.Ref) && HasWord(rel.Script(other).Text, m.Name) {
			draft.Withheld = "the command of " + other.String() + " names it too"
		}
	}
}

// proposeRenamedBindings proposes to update the bindings of a role that is renamed. A binding's roleRef is immutable, so each
// binding needs a new name too, or the upgrade of an installed release would fail.
func proposeRenamedBindings(rel *index.Release, draft *finding.Draft, role record.Ref, prefix string) {
	for _, grant := range rel.RBAC().Grants {
		binding := rel.Manifests.Get(grant.Binding)
		if binding == nil || grant.Role != role {
			continue
		}
		bindingPrefix := prefix
		if !binding.Namespaced {
			bindingPrefix = remedy.ClusterUniquePrefix(rel, binding)
		}
		draft.Propose(remedy.PrefixReferences(binding, role, prefix), remedy.PrefixName(binding, bindingPrefix))
	}
}
