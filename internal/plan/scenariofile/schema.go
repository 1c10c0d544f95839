package scenariofile

import (
	"bytes"
	_ "embed"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"sync"

	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// schema is the part of JSON Schema that the format needs.
type schema struct {
	Schema        string             `json:"$schema,omitempty"`
	Title         string             `json:"title,omitempty"`
	Description   string             `json:"description,omitempty"`
	Ref           string             `json:"$ref,omitempty"`
	Type          any                `json:"type,omitempty"` // a name, or a list of them
	Enum          []string           `json:"enum,omitempty"`
	Maximum       int                `json:"maximum,omitempty"`
	AnyOf         []*schema          `json:"anyOf,omitempty"`
	Items         *schema            `json:"items,omitempty"`
	Required      []string           `json:"required,omitempty"`
	Properties    map[string]*schema `json:"properties,omitempty"`
	PropertyNames *schema            `json:"propertyNames,omitempty"`
	Additional    any                `json:"additionalProperties,omitempty"` // false, or a schema
	Definitions   map[string]*schema `json:"definitions,omitempty"`
}

// Schema returns the format's JSON Schema, for editors.
func Schema() ([]byte, error) {
	defined := definitions{}
	root := defined.object(reflect.TypeFor[File]())
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Title = "A lifecycle scenario.yaml or .lifecycle.yaml"
	root.Definitions = defined

	var out bytes.Buffer
	err := terminal.WriteJSON(&out, root)
	return out.Bytes(), err
}

// definitions holds the schemas that several keys share.
type definitions map[string]*schema

// define stores a schema under a name, and returns a reference to it.
func (d definitions) define(name string, s *schema) *schema {
	d[name] = s
	return &schema{Ref: "#/definitions/" + name}
}

// object returns the schema of a struct type.
func (d definitions) object(t reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, Additional: false}
	for _, k := range keysOf(t) {
		s.Properties[k.name] = d.schemaOf(k.Type, k.Tag)
		s.Properties[k.name].Description = describeKey(t, k)
		if k.required {
			s.Required = append(s.Required, k.name)
		}
	}
	return s
}

// schemaOf returns the schema of a key, given the type and the tag of its field.
func (d definitions) schemaOf(t reflect.Type, tag reflect.StructTag) *schema {
	switch {
	case isText(t):
		return d.text(tag.Get("enum"), tag.Get("rule"))
	case t == reflect.TypeFor[Values]():
		return &schema{Type: []string{"object", "null"}}
	case t == reflect.TypeFor[Object]():
		return &schema{Type: "object", Required: []string{"apiVersion", "kind", "metadata"}}
	case t == reflect.TypeFor[Chart]():
		return d.define("chart", &schema{AnyOf: []*schema{{Type: "string"}, d.object(t)}})
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.schemaOf(t.Elem(), tag)
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer", Maximum: Version}
	case reflect.Map:
		return &schema{Type: "object", PropertyNames: d.text("", tag.Get("keys")), Additional: d.schemaOf(t.Elem(), tag)}
	case reflect.Slice:
		list := &schema{Type: "array", Items: d.schemaOf(t.Elem(), tag)}
		if isText(t.Elem()) {
			return &schema{AnyOf: []*schema{list, list.Items}}
		}
		return list
	}
	return d.define(strings.ToLower(t.Name()), d.object(t))
}

// text returns the schema of a scalar, given its tags "enum" and "rule".
func (d definitions) text(enum, rule string) *schema {
	if names, ok := nameRules[rule]; ok {
		return d.define(rule, &schema{Enum: names()})
	}
	if enum != "" {
		return &schema{Enum: strings.Split(enum, ",")}
	}
	// An editor takes an unquoted 1.10 for a number.
	return &schema{Type: []string{"string", "number"}}
}

// formatSource is the Go source of the format's types, whose comments describe the keys.
//
//go:embed file.go
var formatSource string

// fieldComments maps "Type.Field" to the comment of that field in file.go, as one line.
var fieldComments = sync.OnceValue(func() map[string]string {
	// Parsing cannot fail, since the same source was compiled.
	file, _ := parser.ParseFile(token.NewFileSet(), "", formatSource, parser.ParseComments)
	comments := map[string]string{}
	typeName := ""
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			typeName = node.Name.Name
		case *ast.Field:
			if node.Doc != nil && len(node.Names) == 1 {
				comments[typeName+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
			}
		}
	}
	return comments
})

// describeKey returns the description of a key of the struct type t.
func describeKey(t reflect.Type, k key) string {
	declaringType := t
	if embeddedAt := k.Index[:len(k.Index)-1]; len(embeddedAt) > 0 {
		declaringType = t.FieldByIndex(embeddedAt).Type
	}
	return fieldComments()[declaringType.Name()+"."+k.Name]
}
