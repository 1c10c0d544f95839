package analysis

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// NameIsFixedByAPI reports whether an object's name means something to Kubernetes, so that the object cannot be renamed.
func NameIsFixedByAPI(ref record.Ref) bool {
	csiDriver := schema.GroupKind{Group: kube.StorageClass.Group, Kind: "CSIDriver"}
	return slices.Contains([]schema.GroupKind{kube.CRD, kube.APIService, csiDriver}, kube.KindOf(ref))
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
