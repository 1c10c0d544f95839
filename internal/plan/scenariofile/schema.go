package scenariofile

import (
	"bytes"
	"reflect"
	"strings"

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

func (d definitions) define(name string, s *schema) *schema {
	d[name] = s
	return &schema{Ref: "#/definitions/" + name}
}

func (d definitions) object(t reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, Additional: false}
	for _, k := range keysOf(t) {
		s.Properties[k.name] = d.of(k.Type, k.Tag)
		s.Properties[k.name].Description = k.Tag.Get("doc")
		if k.required {
			s.Required = append(s.Required, k.name)
		}
	}
	return s
}

func (d definitions) of(t reflect.Type, tag reflect.StructTag) *schema {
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
		return d.of(t.Elem(), tag)
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer", Maximum: Version}
	case reflect.Map:
		return &schema{Type: "object", PropertyNames: d.text("", tag.Get("keys")), Additional: d.of(t.Elem(), tag)}
	case reflect.Slice:
		list := &schema{Type: "array", Items: d.of(t.Elem(), tag)}
		if isText(t.Elem()) {
			return &schema{AnyOf: []*schema{list, list.Items}}
		}
		return list
	}
	return d.define(strings.ToLower(t.Name()), d.object(t))
}

func (d definitions) text(enum, rule string) *schema {
	if names, ok := vocabularies[rule]; ok {
		return d.define(rule, &schema{Enum: names()})
	}
	if enum != "" {
		return &schema{Enum: strings.Split(enum, ",")}
	}
	// An editor takes an unquoted 1.10 for a number.
	return &schema{Type: []string{"string", "number"}}
}
