package assert

import "github.com/lifecycle/lifecycle/pkg/record"

var namespaceMissingCheck = definition{
	name:    namespaceMissing,
	summary: "A namespaced object renders without metadata.namespace.",
	doc: `"helm install" puts such an object in the release's namespace. "helm template | kubectl apply" puts it in whichever namespace the context has. If other objects do name the release's namespace, the release is split in two: a ServiceAccount lands in one namespace while its binding names the other, and its pods have no permissions.

It is an error when that splits the release, or when the installer is "template". Otherwise it is a warning, as it always is for hooks.

Not a fault: cluster-scoped kinds, custom ones included, and test hooks.

To fix it, set "namespace: {{ .Release.Namespace }}" on every namespaced object, in subcharts too.`,
	run: func(v *view) []*fault {
		var named *record.Manifest
		for _, m := range v.rendered() {
			if named == nil && m.Namespaced && m.Hook == nil && m.Namespace == v.Release.Namespace {
				named = m
			}
		}
		var found []*fault
		for _, m := range v.rendered() {
			if m.Namespaced && m.Namespace == "" && !v.stoodIn(m.Ref) {
				found = append(found, v.unplacedFault(m, named))
			}
		}
		return found
	},
}

// unplacedFault reports an object without a namespace; named is one that has the release's, or nil.
func (v *view) unplacedFault(m, named *record.Manifest) *fault {
	ref := v.landed(m)
	f := v.newFault(ref, "It has no metadata.namespace, so kubectl apply puts it in the context's namespace.")
	f.static, f.Severity, f.Source = true, Warning, m.Source
	if m.Hook == nil && (named != nil || v.Environment.Installer == "template") {
		f.Severity = Error
	}
	if m.Hook == nil && named != nil {
		f.Message = "It has no metadata.namespace while other objects do, so kubectl apply splits the release over two namespaces."
	}
	o := v.latest(ref)
	switch {
	case o != nil && ref.Namespace != v.Release.Namespace:
		v.prove(f, o.Created.At, "created in namespace %s, not in %s", ref.Namespace, v.Release.Namespace)
	case named != nil:
		f.state("rendered without a namespace, while %s has %s", named.Ref, named.Namespace)
	default:
		f.state("rendered without a namespace")
	}
	if o != nil {
		f.Where.UID = o.UID
	}
	t, line := v.template(m), "namespace: "+v.namespaceValue()
	change := t.nest(t.path("metadata"), line)
	if key := t.path("metadata", "namespace"); key >= 0 && !t.conditional(key) {
		change = t.setValue(key, v.namespaceValue()) // it rendered as empty
	}
	f.remedy(change, "Set metadata.namespace to %s.", v.namespaceValue())
	return f
}
