package assert

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var nameCollisionCheck = definition{
	name:    nameCollision,
	summary: "Two releases of the chart render the same object.",
	doc: `The neighbour probe installs the chart twice more: as NAME-2 in the same namespace, and as NAME in another. An object whose name lacks the release's name collides with the first; a cluster-scoped one whose name lacks the namespace collides with the second. Helm then refuses the later install, and other installers let one release take over, and later delete, the other's object.

Not a fault: the CRDs from crds/, which Helm installs only once. A hook that is deleted after its run is a warning, since it collides only when two installs overlap.

To fix it, put the release's name into every name, and its namespace too into cluster-scoped ones. For a chart that is meant to be installed once in a cluster, leave the probe off.`,
	run: func(v *view) []*fault {
		var found []*fault
		// The neighbour in another namespace comes first, since the fix for it may serve both.
		for _, sameNamespace := range []bool{false, true} {
			for i := range v.Neighbours {
				if other := &v.Neighbours[i]; (other.Namespace == v.Release.Namespace) == sameNamespace {
					found = append(found, v.collisions(other)...)
				}
			}
		}
		return found
	},
}

func (v *view) collisions(other *record.Release) []*fault {
	var found []*fault
	for _, theirs := range renderedOf(other) {
		m := v.manifest(landedIn(other, theirs))
		if m == nil || m.FromCRDs || metadata(m.Body).GenerateName != "" {
			continue
		}
		where, prefix := "in the same namespace", "{{ .Release.Name }}-"
		if other.Namespace != v.Release.Namespace {
			where, prefix = "in another namespace", "{{ .Release.Namespace }}-"
			if !strings.Contains(m.Name, v.Release.Name) || v.spelledOut(m) {
				prefix += "{{ .Release.Name }}-"
			}
		}
		f := v.newFault(v.landed(m), "A second release %s renders an object of the same name.", where)
		f.static = true
		f.state("release %s in namespace %s renders it too", other.Name, other.Namespace)
		for _, p := range v.Phases {
			if p.Release == other.Name && p.Namespace == other.Namespace && strings.Contains(p.Error, m.Name) {
				v.prove(f, p.End, "its install failed: %s", brief(p.Error))
			}
		}
		if m.Hook != nil && slices.Contains(m.Hook.DeletePolicies, "hook-succeeded") {
			f.Severity = Warning
		}
		switch t := v.template(m); {
		case kindOf(m.Ref) == crdKind:
			f.remedy(t.place(-1), "Move it to the chart's crds/ folder, or let the values turn it off.")
		case nameIsFixed(m.Ref):
			f.Message = "Its name is fixed by the API, so a cluster can have only one release that renders it."
			f.remedy(t.place(-1), "Let the values turn it off. If the chart is meant to be installed once in a cluster, allow name-collision.")
		default:
			f.remedy(t.rename(prefix), "Begin its name, and the references to it, with %s.", strings.TrimSuffix(prefix, "-"))
		}
		found = append(found, f)
	}
	return found
}

// spelledOut reports whether a name that seems to hold the release's is in
// fact fixed, as when the release is named after its chart.
func (v *view) spelledOut(m *record.Manifest) bool {
	t := v.template(m)
	return slices.ContainsFunc(t.children(t.path("metadata"), "name"), func(line int) bool { return unquote(t.value(line)) == m.Name })
}

// nameIsFixed reports whether an object's name means something to Kubernetes, so that renaming it is no fix.
func nameIsFixed(ref record.Ref) bool {
	return kindOf(ref) == crdKind || kindOf(ref) == apiServiceKind || ref.Group == storageClassKind.Group && ref.Kind == "CSIDriver"
}
