package index

import (
	"github.com/lifecycle/lifecycle/internal/model/randomname"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Portable replaces each of the lifecycle's random namespaces in a text with "*".
func (l *Lifecycle) Portable(text string) string {
	return randomname.MaskNamespaces(text, l.RandomNamespaces)
}

// PortableRef returns a reference that is the same in every run. It has a "*" for each part
// that is known to be random, and for each that looks random and occurs nowhere in the chart.
func (l *Lifecycle) PortableRef(ref record.Ref) record.Ref {
	facts := l.randomFacts(ref)
	facts.Release = &l.Release
	ref.Name = randomname.Mask(ref.Name, facts)
	ref.Namespace = l.Portable(ref.Namespace)
	return ref
}

// HasRandomName reports whether an object's name is known to have a random part other than a namespace.
func (l *Lifecycle) HasRandomName(ref record.Ref) bool {
	return randomname.Mask(ref.Name, l.randomFacts(ref)) != l.Portable(ref.Name)
}

func (l *Lifecycle) randomFacts(ref record.Ref) randomname.Facts {
	facts := randomname.Facts{Namespaces: l.RandomNamespaces, Words: l.Release.RandomWords}
	if object := l.Objects.Latest(ref); object != nil {
		facts.GenerateName = object.Meta.GenerateName
	}
	return facts
}
