package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const nameCollision = "name-collision"

var _ = define(definition{
	name:    nameCollision,
	summary: "Two releases of the chart render the same object.",
	doc: `The neighbour probe installs the chart twice more: as NAME-2 in the same namespace, and as NAME in another. An object whose name lacks the release's name collides with the first; a cluster-scoped one whose name lacks the namespace collides with the second. Helm then refuses the later install, and other installers let one release take over, and later delete, the other's object.

Not a fault: the CRDs from crds/, which Helm installs only once. A hook that is deleted after its run is a warning, since it collides only when two installs overlap.

To fix it, put the release's name into every name, and its namespace too into cluster-scoped ones. For a chart that is meant to be installed once in a cluster, leave the probe off.`,
	run: func(rel *index.Release) []*fault {
		var found []*fault
		// The neighbour in another namespace comes first, since the fix for it may serve both.
		for _, sameNamespace := range []bool{false, true} {
			for i := range rel.Neighbours {
				if other := &rel.Neighbours[i]; (other.Namespace == rel.Namespace) == sameNamespace {
					found = append(found, collisions(rel, other)...)
				}
			}
		}
		return found
	},
})

func collisions(rel *index.Release, other *record.Release) []*fault {
	var found []*fault
	rendered := index.ManifestsOf(other)
	for _, theirs := range rendered.All {
		m := rel.Manifests.Get(rendered.InstalledRef(theirs))
		if m == nil || m.FromCRDs || kube.Metadata(m.Body).GenerateName != "" {
			continue
		}
		code, where, prefix := "same-namespace", "in the same namespace", "{{ .Release.Name }}-"
		if other.Namespace != rel.Namespace {
			code, where, prefix = "other-namespace", "in another namespace", namespacePrefix(rel, m)
		}
		f := newFault(rel, rel.Manifests.InstalledRef(m)).is(code, "A second release %s renders an object of the same name.", where)
		f.static = true
		f.state("release %s in namespace %s renders it too", other.Name, other.Namespace)
		for _, p := range rel.Phases {
			if p.Release == other.Name && p.Namespace == other.Namespace && strings.Contains(p.Error, m.Name) {
				f.prove(p.End, "its install failed: %s", prose.Brief(p.Error))
			}
		}
		if m.Hook != nil && slices.Contains(m.Hook.DeletePolicies, "hook-succeeded") {
			f.Severity = Warning
		}
		switch t := template(rel, m); {
		case kube.KindOf(m.Ref) == kube.CRD:
			f.remedy(t.Place(-1), "Move it to the chart's crds/ folder, or let the values turn it off.")
		case nameIsFixed(m.Ref):
			f.is("fixed-name", "Its name is fixed by the API, so a cluster can have only one release that renders it.")
			f.remedy(t.Place(-1), "Let the values turn it off. If the chart is meant to be installed once in a cluster, allow name-collision.")
		default:
			f.remedy(t.Rename(prefix), "Begin its name, and the references to it, with %s.", strings.TrimSuffix(prefix, "-"))
			renameReferences(rel, f, m, prefix)
		}
		found = append(found, f)
	}
	return found
}

func namespacePrefix(rel *index.Release, m *record.Manifest) string {
	if !strings.Contains(m.Name, rel.Name) || spelledOut(rel, m) || templated(rel, m.Name) == m.Name {
		return "{{ .Release.Namespace }}-{{ .Release.Name }}-"
	}
	return "{{ .Release.Namespace }}-"
}

// renameReferences completes a new name. An upgrade replaces what is renamed, so that is
// withheld for a kind that holds anything, or that others may know by its name.
func renameReferences(rel *index.Release, f *fault, m *record.Manifest, prefix string) {
	ref := rel.Manifests.InstalledRef(m)
	follow := func(user *record.Manifest, keys ...string) {
		t := template(rel, user)
		lines := t.References(m.Name, keys...)
		if len(lines) == 0 {
			lines = []int{-1}
		}
		for _, line := range lines {
			f.change(t.Affix(line, prefix, ""))
		}
	}
	switch kind := kube.KindOf(ref); {
	case kind == kube.ConfigMap || kind == kube.ServiceAccount:
		for _, user := range rel.UsedBy()[ref] {
			follow(user, podReferences[kind]...)
		}
		for _, g := range rel.RBAC().ByServiceAccount[ref] {
			follow(rel.Manifests.Get(g.Binding), "subjects")
		}
	case kind == kube.Role || kind == kube.ClusterRole:
		for _, g := range rel.RBAC().Grants {
			if binding := rel.Manifests.Get(g.Binding); binding != nil && g.Role == ref {
				// A roleRef cannot change, so an installed release needs a new binding too.
				own := prefix
				if !binding.Namespaced {
					own = namespacePrefix(rel, binding)
				}
				follow(binding, "roleRef")
				f.change(template(rel, binding).Rename(own))
			}
		}
	case kube.IsBinding(ref), kind == kube.ValidatingWebhooks, kind == kube.MutatingWebhooks, kind == kube.CronJob, m.Hook != nil && kube.IsJobOrPod(ref):
	default:
		f.Withheld = "an upgrade would replace the " + m.Kind + " of every installed release"
	}
	// What a pod's script or settings say cannot be followed.
	for _, other := range rel.Manifests.All {
		if kube.IsWorkload(other.Ref) && other != m && spelling(m.Name).MatchString(rel.Script(other).Text) {
			f.Withheld = "the command of " + other.String() + " names it too"
		}
	}
}

// spelledOut reports whether a name that seems to hold the release's is in
// fact fixed, as when the release is named after its chart.
func spelledOut(rel *index.Release, m *record.Manifest) bool {
	t := template(rel, m)
	return slices.ContainsFunc(t.Children(t.Path("metadata"), "name"), func(line int) bool { return edit.Unquote(t.Value(line)) == m.Name })
}

// nameIsFixed reports whether an object's name means something to Kubernetes, so that renaming it is no fix.
func nameIsFixed(ref record.Ref) bool {
	return kube.KindOf(ref) == kube.CRD || kube.KindOf(ref) == kube.APIService || ref.Group == kube.StorageClass.Group && ref.Kind == "CSIDriver"
}
