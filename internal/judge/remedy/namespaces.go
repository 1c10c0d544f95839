package remedy

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// AddNamespace puts an object that renders without a namespace into the release's namespace.
func AddNamespace(m *record.Manifest) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, m)
		if key := t.Path("metadata", "namespace"); key != noLine && !t.Conditional(key) {
			return []edit.Change{t.SetDefault(key, ReleaseNamespace(rel))} // the key rendered as empty
		}
		return []edit.Change{t.AddAfter(t.Path("metadata"), "name", "namespace: "+ReleaseNamespace(rel))}
	}}
}

// NamespaceField is a field of a manifest that names a namespace.
type NamespaceField struct {
	manifest *record.Manifest
	find     func(edit.Template) int
}

// OwnNamespace returns an object's metadata.namespace.
func OwnNamespace(m *record.Manifest) NamespaceField {
	return NamespaceField{manifest: m, find: func(t edit.Template) int {
		return t.NamespaceLine(t.Children(t.Path("metadata"), "namespace"), m.Namespace)
	}}
}

// NamespaceInReference returns the field with which an object refers to something in a namespace, such as a binding's subject.
func NamespaceInReference(m *record.Manifest, namespace string) NamespaceField {
	return NamespaceField{manifest: m, find: func(t edit.Template) int { return t.NamespaceLine(t.Keyed("namespace"), namespace) }}
}

// IsSpelledOut reports whether the template hard-codes the namespace in the field, without a template action.
func (f NamespaceField) IsSpelledOut(rel *index.Release) bool {
	t := open(rel, f.manifest)
	line := f.find(t)
	return line != noLine && !gotemplate.HasAction(t.Value(line))
}

// Show points at the field.
func (f NamespaceField) Show() Intent {
	return inTemplate(f.manifest, func(t edit.Template) edit.Change { return t.PointAt(f.find(t)) })
}

// UseReleaseNamespace sets the field to the release's namespace.
func (f NamespaceField) UseReleaseNamespace() Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, f.manifest)
		return []edit.Change{t.SetValue(f.find(t), ReleaseNamespace(rel))}
	}}
}

// UseNamespaceOf gives the field the expression with which another object's template writes that object's namespace. It
// only points at the field if that expression would not work here.
func (f NamespaceField) UseNamespaceOf(other *record.Manifest) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, f.manifest)
		expression := open(rel, other).NamespaceExpression()
		if !gotemplate.HasAction(expression) || !slices.Equal(subchartsOf(other), subchartsOf(f.manifest)) {
			return []edit.Change{t.PointAt(f.find(t))}
		}
		return []edit.Change{t.SetValue(f.find(t), expression)}
	}}
}
