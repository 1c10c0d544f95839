// Package manifest reads Kubernetes objects from YAML, plain files and
// kustomizations, and remembers where each was written.
package manifest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Set is rendered objects with the text of the files that they came from.
type Set struct {
	Docs  []Doc
	Files map[string]string
	// Dropped are the objects that Helm leaves out, for a hook event that it does not know.
	Dropped []Doc
}

// Doc is one rendered object.
type Doc struct {
	*unstructured.Unstructured
	Source   record.Source
	Hook     *record.Hook
	FromCRDs bool
	// text is the YAML document that held it.
	text string
}

// Text returns the YAML document that held the object.
func (d Doc) Text() string { return d.text }
