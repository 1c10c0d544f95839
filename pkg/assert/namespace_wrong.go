package assert

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var namespaceWrongCheck = definition{
	name:    namespaceWrong,
	summary: "An object, or a reference to one of the release's own, names the wrong namespace.",
	doc: `An object has a namespace other than the release's, or a binding's subject, a webhook or an APIService names one of the release's objects in a namespace where it is not. A hard-coded "default" works until someone installs the chart elsewhere, which is why each run takes a fresh namespace.

Not a fault: the binding to "extension-apiserver-authentication-reader", and objects in a namespace that the chart creates. An object in a system namespace, or in one that the values name, is a note.

To fix it, write "{{ .Release.Namespace }}".`,
	run: func(v *view) []*fault {
		homes := map[record.Ref][]record.Ref{} // by the name without a namespace
		for _, m := range v.rendered() {
			key := refTo(kindOf(m.Ref), "", m.Name)
			homes[key] = appendNew(homes[key], v.landed(m))
		}
		var found []*fault
		for _, m := range v.rendered() {
			for _, f := range []*fault{v.strayFault(m), v.misdirectedFault(m, homes)} {
				if f != nil {
					f.static = true
					found = append(found, f)
				}
			}
		}
		return found
	},
}

func (v *view) strayFault(m *record.Manifest) *fault {
	if !m.Namespaced || m.Namespace == "" || m.Namespace == v.Release.Namespace || v.manifest(refTo(namespaceKind, "", m.Namespace)) != nil ||
		isBinding(m.Ref) && decode[rbacv1.RoleBinding](m.Body).RoleRef.Name == "extension-apiserver-authentication-reader" {
		return nil
	}
	f := v.newFault(m.Ref, "It goes to namespace %s wherever the release is installed.", m.Namespace)
	f.state("rendered with namespace %s for a release in %s", m.Namespace, v.Release.Namespace)
	t := v.template(m)
	line := t.namespaceLine(t.children(t.path("metadata"), "namespace"), m.Namespace)
	switch {
	case strings.HasPrefix(m.Namespace, "kube-") || strings.HasPrefix(m.Namespace, "openshift"):
		f.Severity, f.Message = Note, "It goes to the system namespace "+m.Namespace+"."
	case v.chosen(t, line, m.Namespace):
		f.Severity, f.Message = Note, "It goes to namespace "+m.Namespace+", which the values name."
	}
	if f.Severity == Note {
		f.remedy(t.place(line), "Nothing, if that is meant.")
	} else {
		f.remedy(t.setValue(line, v.namespaceValue()), "Set metadata.namespace to %s.", v.namespaceValue())
	}
	return f
}

// chosen reports whether a namespace came from the values. "default" stands in
// most values for something else, so a template that spells it out is not believed.
func (v *view) chosen(t template, line int, namespace string) bool {
	return slices.Contains(v.Release.NamespacesInValues, namespace) && (line < 0 || strings.Contains(t.value(line), "{{"))
}

// namespaceLine picks the line that rendered a namespace.
func (t template) namespaceLine(lines []int, namespace string) int {
	for _, line := range lines {
		if len(lines) == 1 || unquote(t.value(line)) == namespace {
			return line
		}
	}
	return -1
}

func (v *view) misdirectedFault(m *record.Manifest, homes map[record.Ref][]record.Ref) *fault {
	targets := backends(m.Ref, m.Body)
	if isBinding(m.Ref) {
		for _, s := range decode[rbacv1.RoleBinding](m.Body).Subjects {
			if account, ok := subjectAccount(s, v.landed(m)); ok {
				targets = append(targets, account)
			}
		}
	}
	for _, target := range targets {
		places := homes[refTo(kindOf(target), "", target.Name)]
		// One right reference makes the others deliberate, and so does an object that is there.
		if len(places) == 0 || len(v.lives[target]) > 0 || slices.ContainsFunc(places, func(r record.Ref) bool { return slices.Contains(targets, r) }) {
			continue
		}
		home := places[0]
		f := v.newFault(v.landed(m), "It refers to the release's %s, but in the wrong namespace.", target)
		f.state("it names namespace %s, but %s is in %s", target.Namespace, home, home.Namespace)
		t := v.template(m)
		var lines []int
		for i := t.from; i < t.to; i++ {
			if t.key(i) == "namespace" && !slices.Contains(t.block(t.path("metadata")), i) {
				lines = append(lines, i)
			}
		}
		line := t.namespaceLine(lines, target.Namespace)
		switch {
		case target.Namespace == v.Release.Namespace:
			f.suspect(home, namespaceMissing, namespaceWrong)
			f.remedy(v.template(v.manifest(home)).place(-1), "The reference is right. Set metadata.namespace to %s on %s.", v.namespaceValue(), home)
		case target.Namespace == v.Release.ContextNamespace && m.Namespace == "":
			f.suspect(f.Object, namespaceMissing)
			f.remedy(t.place(-1), "Set metadata.namespace to %s on the binding.", v.namespaceValue())
		default:
			if v.chosen(t, line, target.Namespace) && target.Namespace != "default" {
				f.Severity = Note
			}
			f.remedy(t.setValue(line, v.namespaceValue()), "Set the namespace in the reference to %s.", v.namespaceValue())
		}
		return f
	}
	return nil
}
