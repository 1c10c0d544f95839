package judge

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const namespaceWrong = "namespace-wrong"

var _ = define(definition{
	name:    namespaceWrong,
	summary: "An object, or a reference to one of the release's own, names the wrong namespace.",
	doc: `An object has a namespace other than the release's, or a binding's subject, a webhook or an APIService names one of the release's objects in a namespace where it is not, or a hook's script looks for one there. A hard-coded "default" works until someone installs the chart elsewhere, which is why each run takes a fresh namespace.

Not a fault: the binding to "extension-apiserver-authentication-reader", and objects in a namespace that the chart creates. An object in a system namespace, or in one that the values name, is a note.

To fix it, write "{{ .Release.Namespace }}".`,
	run: func(rel *index.Release) []*fault {
		homes := map[record.Ref][]record.Ref{} // by the name without a namespace
		for _, m := range rel.Manifests.All {
			key := kube.RefTo(kube.KindOf(m.Ref), "", m.Name)
			homes[key] = ordered.Add(homes[key], rel.Manifests.InstalledRef(m))
		}
		var found []*fault
		for _, m := range rel.Manifests.All {
			for _, f := range []*fault{strayFault(rel, m), misdirectedFault(rel, m, homes)} {
				if f != nil {
					f.static = true
					found = append(found, f)
				}
			}
		}
		return append(found, strayScripts(rel)...)
	},
})

func strayFault(rel *index.Release, m *record.Manifest) *fault {
	if !m.Namespaced || m.Namespace == "" || m.Namespace == rel.Namespace || rel.Manifests.Get(kube.RefTo(kube.Namespace, "", m.Namespace)) != nil ||
		kube.IsBinding(m.Ref) && kube.Decode[rbacv1.RoleBinding](m.Body).RoleRef.Name == "extension-apiserver-authentication-reader" {
		return nil
	}
	f := newFault(rel, m.Ref).is("fixed", "It goes to namespace %s wherever the release is installed.", m.Namespace)
	f.state("rendered with namespace %s for a release in %s", m.Namespace, rel.Namespace)
	t := template(rel, m)
	line := t.NamespaceLine(t.Children(t.Path("metadata"), "namespace"), m.Namespace)
	switch {
	case strings.HasPrefix(m.Namespace, "kube-") || strings.HasPrefix(m.Namespace, "openshift"):
		f.is("system", "It goes to the system namespace %s.", m.Namespace).Severity = Note
	case chosen(rel, t, line, m.Namespace):
		f.is("from-values", "It goes to namespace %s, which the values name.", m.Namespace).Severity = Note
	}
	if f.Severity == Note {
		f.remedy(t.Place(line), "Nothing, if that is meant.")
	} else {
		f.remedy(t.SetValue(line, namespaceValue(rel)), "Set metadata.namespace to %s.", namespaceValue(rel))
	}
	return f
}

// chosen reports whether a namespace came from the values. "default" stands in
// most values for something else, so a template that spells it out is not believed.
func chosen(rel *index.Release, t edit.Template, line int, namespace string) bool {
	return slices.Contains(rel.NamespacesInValues, namespace) && (line < 0 || strings.Contains(t.Value(line), "{{"))
}

func misdirectedFault(rel *index.Release, m *record.Manifest, homes map[record.Ref][]record.Ref) *fault {
	targets := kube.BackendServices(m.Ref, m.Body)
	if kube.IsBinding(m.Ref) {
		for _, s := range kube.Decode[rbacv1.RoleBinding](m.Body).Subjects {
			if account, ok := kube.SubjectServiceAccount(rel.Manifests.InstalledRef(m).Namespace, s); ok {
				targets = append(targets, account)
			}
		}
	}
	for _, target := range targets {
		places := homes[kube.RefTo(kube.KindOf(target), "", target.Name)]
		// One right reference makes the others deliberate, and so does an object that is there.
		if len(places) == 0 || len(rel.Objects.AllNamed(target)) > 0 || slices.ContainsFunc(places, func(r record.Ref) bool { return slices.Contains(targets, r) }) {
			continue
		}
		home := places[0]
		f := newFault(rel, rel.Manifests.InstalledRef(m)).is("reference", "It refers to the release's %s, but in the wrong namespace.", target)
		f.state("it names namespace %s, but %s is in %s", target.Namespace, home, home.Namespace)
		t := template(rel, m)
		line := t.NamespaceLine(t.Keyed("namespace"), target.Namespace)
		switch {
		case target.Namespace == rel.Namespace:
			f.suspect(home, namespaceMissing, namespaceWrong)
			f.remedy(template(rel, rel.Manifests.Get(home)).Place(-1), "The reference is right. Set metadata.namespace to %s on %s.", namespaceValue(rel), home)
		case target.Namespace == rel.ContextNamespace && m.Namespace == "":
			f.suspect(f.Object, namespaceMissing)
			f.remedy(t.Place(-1), "Set metadata.namespace to %s on the binding.", namespaceValue(rel))
		default:
			if chosen(rel, t, line, target.Namespace) && target.Namespace != "default" {
				f.Severity = Note
			}
			f.remedy(t.SetValue(line, namespaceValue(rel)), "Set the namespace in the reference to %s.", namespaceValue(rel))
		}
		return f
	}
	return nil
}
