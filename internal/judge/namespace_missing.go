package judge

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const namespaceMissing = "namespace-missing"

var _ = define(definition{
	name:    namespaceMissing,
	summary: "A namespaced object renders without metadata.namespace.",
	doc: `"helm install" puts such an object in the release's namespace. "helm template | kubectl apply" puts it in whichever namespace the context has. If other objects do name the release's namespace, the release is split in two: a ServiceAccount lands in one namespace while its binding names the other, and its pods have no permissions.

It is an error when the installer is "template", or when that splits the release and the installer is neither Flux nor Argo CD. Otherwise it is a warning, as it always is for hooks.

Not a fault: cluster-scoped kinds, custom ones included, and test hooks.

To fix it, set "namespace: {{ .Release.Namespace }}" on every namespaced object, in subcharts too.`,
	run: func(rel *index.Release) []*fault {
		var named *record.Manifest
		for _, m := range rel.Manifests.All {
			if named == nil && m.Namespaced && m.Hook == nil && m.Namespace == rel.Namespace {
				named = m
			}
		}
		var found []*fault
		for _, m := range rel.Manifests.All {
			if m.Namespaced && m.Namespace == "" && !rel.HasStandInCRD(m.Ref) {
				found = append(found, unplacedFault(rel, m, named))
			}
		}
		return found
	},
})

// unplacedFault reports an object without a namespace; named is one that has the release's, or nil.
func unplacedFault(rel *index.Release, m, named *record.Manifest) *fault {
	ref := rel.Manifests.InstalledRef(m)
	f := newFault(rel, ref).is("unset", "It has no metadata.namespace, so kubectl apply puts it in the context's namespace.")
	f.static, f.Severity, f.Source = true, Warning, m.Source
	// Whoever tests with Flux or Argo CD installs with it, and it gives each object the namespace.
	if traits := rel.Environment.Traits; m.Hook == nil && (named != nil && !traits.Reconciles || !traits.DefaultsNamespace) {
		f.Severity = Error
	}
	if m.Hook == nil && named != nil {
		f.is("splits-release", "It has no metadata.namespace while other objects do, so kubectl apply splits the release over two namespaces.")
	}
	o := rel.Objects.Latest(ref)
	switch {
	case o != nil && ref.Namespace != rel.Namespace:
		f.prove(o.Created.At, "created in namespace %s, not in %s", ref.Namespace, rel.Namespace)
	case named != nil:
		f.state("rendered without a namespace, while %s has %s", named.Ref, named.Namespace)
	default:
		f.state("rendered without a namespace")
	}
	if o != nil {
		f.Where.UID = o.UID
	}
	t, line := template(rel, m), "namespace: "+namespaceValue(rel)
	change := t.AddAfter(t.Path("metadata"), "name", line)
	if key := t.Path("metadata", "namespace"); key >= 0 && !t.Conditional(key) {
		change = t.SetDefault(key, namespaceValue(rel)) // it rendered as empty
	}
	f.remedy(change, "Set metadata.namespace to %s.", namespaceValue(rel))
	return f
}
