// Package manifest reads Kubernetes objects from YAML, plain files and
// kustomizations, and remembers where each was written.
package manifest

import (
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Set holds rendered objects and the text of the files that they came from.
type Set struct {
	Docs []Doc
	// Files holds the text of each file by the name that a Doc's Source has.
	Files map[string]string
	// Dropped are the objects that Helm does not install because it does not know one of their hook events.
	Dropped []Doc
}

// AddBelow adds copies of another set's objects and files, with a folder in front of their file names.
func (s *Set) AddBelow(folder string, other *Set) {
	for _, doc := range other.Docs {
		doc.Unstructured = doc.DeepCopy()
		doc.Source.File = path.Join(folder, doc.Source.File)
		s.Docs = append(s.Docs, doc)
	}
	for name, text := range other.Files {
		s.Files[path.Join(folder, name)] = text
	}
}

// Doc is one rendered object.
type Doc struct {
	*unstructured.Unstructured
	Source record.Source
	// Hook is nil for an ordinary object.
	Hook *record.Hook
	// FromCRDs is set for an object from a chart's crds/ folder.
	FromCRDs bool
	// LogIsInNotes is set for a hook whose log the chart's NOTES.txt tells its user to read.
	LogIsInNotes bool
	// text is the YAML document that the object was read from.
	text string
}

// Text returns the YAML document that held the object.
func (d Doc) Text() string { return d.text }
