// Package sample gets a custom resource of any kind: it finds the examples that come with a chart, and makes one up from a
// CRD's schema where there are none.
package sample

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Request says what object to make up.
type Request struct {
	CRD     *apiextensionsv1.CustomResourceDefinition
	Version string
	Name    string
	// Others maps kinds to the name of an object of each. A field that refers to one of those kinds gets that name.
	Others map[string]string
}

// NameFor returns the name of the made-up object of a kind. It is short, since operators add to it to name their objects.
func NameFor(kind string) string {
	const longest = 30
	name := "sample-" + strings.ToLower(kind)
	return strings.TrimRight(name[:min(len(name), longest)], "-")
}

// Smallest returns an object with only the fields that the schema requires, and with a spec if the schema has one. It does not
// look at validation rules, which MakeUp does.
func (r Request) Smallest() *unstructured.Unstructured {
	fields, _ := r.root().smallest().(map[string]any)
	u := &unstructured.Unstructured{Object: fields}
	u.SetAPIVersion(r.CRD.Spec.Group + "/" + r.Version)
	u.SetKind(r.CRD.Spec.Names.Kind)
	if u.GetName() == "" {
		u.SetName(r.Name)
	}
	return u
}

// root returns the field that stands for the whole object.
func (r Request) root() field {
	var root props
	for _, version := range r.CRD.Spec.Versions {
		if version.Name == r.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			root = *version.Schema.OpenAPIV3Schema
		}
	}
	// The name is a field like any other, so that a rule about it can be met.
	name := root.Properties["metadata"].Properties["name"]
	name.Type = "string"
	properties := map[string]props{
		"metadata": {Type: "object", Required: []string{"name"}, Properties: map[string]props{"name": name}},
	}
	for key, property := range root.Properties {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) {
			properties[key] = property
		}
	}
	root.Required = append(slices.Clone(root.Required), "metadata")
	if _, hasSpec := properties["spec"]; hasSpec {
		root.Required = append(root.Required, "spec")
	}
	root.Type = "object"
	root.Properties = properties
	root.XEmbeddedResource = false
	return field{props: root, request: &r}
}
