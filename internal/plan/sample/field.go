package sample

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

type props = apiextensionsv1.JSONSchemaProps

// mostItems bounds the items of a list and the entries of a map that are made up to meet a minimum.
const mostItems = 16

// field is a place in an object, with the schema of its value.
type field struct {
	props
	// parent is nil for the object itself.
	parent *field
	// key is the field's key in its parent, or its index if that is a list.
	key     string
	request *Request
}

// child returns the field at a key or an index. If the schema does not describe it, its type is empty.
func (f field) child(key string) field {
	child := field{parent: &f, key: key, request: f.request}
	property, isProperty := f.Properties[key]
	switch {
	case isProperty:
		child.props = property
	case f.Items != nil && f.Items.Schema != nil:
		child.props = *f.Items.Schema
	case f.isMap():
		child.props = *f.AdditionalProperties.Schema
	}
	return child
}

func (f field) isMap() bool {
	return f.AdditionalProperties != nil && f.AdditionalProperties.Schema != nil
}

func (f field) isRequired() bool { return f.parent == nil || slices.Contains(f.parent.Required, f.key) }

// keys returns the names of the field's properties, sorted.
func (f field) keys() []string { return slices.Sorted(maps.Keys(f.Properties)) }

// choices returns the alternatives of the field's oneOf and anyOf.
func (f field) choices() []props { return slices.Concat(f.OneOf, f.AnyOf) }

// choosing returns the field with one of its choices in the place of them all.
func (f field) choosing(choice props) field {
	f.OneOf = nil
	f.AnyOf = nil
	f.props = narrowed(f.props, choice)
	return f
}

// narrowed adds to a schema the constraints of one of the schemas in its allOf, oneOf or anyOf.
func narrowed(s, more props) props {
	s.Required = slices.Concat(s.Required, more.Required)
	s.AllOf = slices.Concat(s.AllOf, more.AllOf)
	s.Pattern = cmp.Or(more.Pattern, s.Pattern)
	s.Format = cmp.Or(more.Format, s.Format)
	s.Minimum = cmp.Or(more.Minimum, s.Minimum)
	s.Maximum = cmp.Or(more.Maximum, s.Maximum)
	s.MinLength = cmp.Or(more.MinLength, s.MinLength)
	s.MinItems = cmp.Or(more.MinItems, s.MinItems)
	if len(more.Enum) > 0 {
		s.Enum = more.Enum
	}
	if len(more.OneOf)+len(more.AnyOf) > 0 {
		s.OneOf = more.OneOf
		s.AnyOf = more.AnyOf
	}
	if len(more.Properties) > 0 && s.Properties != nil {
		s.Properties = maps.Clone(s.Properties)
		for key, property := range more.Properties {
			s.Properties[key] = narrowed(s.Properties[key], property)
		}
	}
	return s
}

// smallest returns the smallest value that the field's schema allows, apart from its validation rules.
func (f field) smallest() any {
	switch {
	case len(f.AllOf) > 0:
		first := f.AllOf[0]
		f.AllOf = f.AllOf[1:]
		f.props = narrowed(f.props, first)
		return f.smallest()
	case len(f.choices()) > 0:
		return f.choosing(f.choices()[0]).smallest()
	case f.Default != nil && f.Type != "object":
		return decode(*f.Default)
	case len(f.Enum) > 0:
		values := f.enumValues()
		return values[max(0, slices.IndexFunc(values, func(value any) bool { return value != nil && value != "" }))]
	case f.XIntOrString, f.Type == "integer", f.Type == "number":
		return f.number()
	case f.Type == "boolean":
		return false
	case f.Type == "string":
		return f.text()
	case f.Type == "array":
		return f.list(ptr.Deref(f.MinItems, 0))
	}
	return f.object()
}

// filled is like smallest, but returns true for a boolean, and a list or a map with something in it.
func (f field) filled() any {
	switch {
	case f.Type == "boolean":
		return true
	case f.Type == "array":
		return f.list(max(1, ptr.Deref(f.MinItems, 0)))
	case f.isMap():
		f.MinProperties = new(max(1, ptr.Deref(f.MinProperties, 0)))
	}
	return f.smallest()
}

func decode(raw apiextensionsv1.JSON) (value any) {
	_ = utiljson.Unmarshal(raw.Raw, &value) // the API server has accepted it; if it is empty, it is null
	return value
}

func (f field) enumValues() []any {
	var values []any
	for _, raw := range f.Enum {
		values = append(values, decode(raw))
	}
	return values
}

// number returns the valid number that is nearest to 1.
func (f field) number() any {
	lowest := ptr.Deref(f.Minimum, math.MinInt32)
	highest := ptr.Deref(f.Maximum, math.MaxInt32)
	step := ptr.Deref(f.MultipleOf, 1)
	if step <= 0 {
		step = 1
	}
	first := math.Ceil(lowest/step) * step
	if f.ExclusiveMinimum && first == lowest {
		first += step
	}
	last := math.Floor(highest/step) * step
	if f.ExclusiveMaximum && last == highest {
		last -= step
	}
	value := max(first, min(last, math.Ceil(1/step)*step))
	if first > last && f.Maximum != nil { // no whole number is between the bounds
		value = (lowest + highest) / 2
	}
	if value != math.Trunc(value) {
		return value
	}
	return int64(value)
}

func (f field) list(length int64) []any {
	items := []any{}
	for i := range int(min(length, mostItems)) {
		items = append(items, f.child(strconv.Itoa(i)).smallest())
	}
	return items
}

func (f field) object() map[string]any {
	fields := map[string]any{}
	for _, key := range f.Required {
		fields[key] = f.child(key).smallest()
	}
	optional := f.keys()
	for i := range mostItems {
		optional = append(optional, distinct(plainText, i))
	}
	for _, key := range optional {
		if int64(len(fields)) >= ptr.Deref(f.MinProperties, 0) {
			break
		}
		fields[key] = f.child(key).smallest()
	}
	if f.XEmbeddedResource {
		fields["apiVersion"] = "v1"
		fields["kind"] = "ConfigMap"
	}
	return fields
}

// valueIn returns the field's value in an object, or nil if it has none.
func (f field) valueIn(object map[string]any) any {
	if f.parent == nil {
		return object
	}
	switch container := f.parent.valueIn(object).(type) {
	case map[string]any:
		return container[f.key]
	case []any:
		if i, err := strconv.Atoi(f.key); err == nil && i >= 0 && i < len(container) {
			return container[i]
		}
	}
	return nil
}

// set returns a copy of an object in which the field has a value, or is absent if that is nil. It adds the parents that are
// missing. The copy shares all else with the object.
func (f field) set(object map[string]any, value any) map[string]any {
	if f.parent == nil {
		replaced, _ := value.(map[string]any)
		return replaced
	}
	container := f.parent.valueIn(object)
	if container == nil {
		container = f.parent.smallest()
	}
	if items, isList := container.([]any); isList {
		i, _ := strconv.Atoi(f.key)
		i = max(0, min(i, len(items)))
		changed := slices.Clone(items[:i])
		if value != nil {
			changed = append(changed, value)
		}
		return f.parent.set(object, append(changed, items[min(i+1, len(items)):]...))
	}
	changed := map[string]any{}
	if fields, isObject := container.(map[string]any); isObject {
		maps.Copy(changed, fields)
	}
	changed[f.key] = value
	if value == nil {
		delete(changed, f.key)
	}
	return f.parent.set(object, changed)
}
