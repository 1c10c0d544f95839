package guess

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/text/matching"
)

// Schema is a chart's values.schema.json. It is compiled when it is first needed.
type Schema struct {
	text     []byte
	compiled *jsonschema.Schema
}

// NewSchema returns the schema with a text, which may be empty.
func NewSchema(text []byte) *Schema { return &Schema{text: text} }

// root returns nil if there is no schema, or if it refers to other files. Helm's render then has the last word.
func (v *Schema) root() *jsonschema.Schema {
	if len(v.text) == 0 {
		return v.compiled
	}
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(v.text))
	v.text = nil
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err == nil && compiler.AddResource(address, document) == nil {
		v.compiled, _ = compiler.Compile(address)
	}
	return v.compiled
}

// Property is what the schemas say about one key.
type Property struct {
	enum, examples []any
	// matches are texts that its patterns match.
	matches []any
	// zero is the zero value of its type, or nil.
	zero any
}

// Describe adds what the schema says about the key that some steps lead to from the top of its chart's values.
func (v *Schema) Describe(p *Property, steps []*trace.Key) {
	schemas := alternatives(nil, v.root())
	for _, step := range steps {
		var inner []*jsonschema.Schema
		for _, s := range schemas {
			inner = alternatives(inner, schemaWithin(s, step))
		}
		schemas = inner
	}
	for _, s := range schemas {
		p.add(s)
	}
}

// alternatives appends a schema, and all that it refers to or is composed of.
func alternatives(all []*jsonschema.Schema, s *jsonschema.Schema) []*jsonschema.Schema {
	if s == nil || slices.Contains(all, s) {
		return all
	}
	all = append(all, s)
	for _, part := range slices.Concat([]*jsonschema.Schema{s.Ref}, s.AllOf, s.AnyOf, s.OneOf) {
		all = alternatives(all, part)
	}
	return all
}

func schemaWithin(s *jsonschema.Schema, step *trace.Key) *jsonschema.Schema {
	if step.Index >= 0 {
		items, _ := s.Items.(*jsonschema.Schema)
		return cmp.Or(items, s.Items2020)
	}
	others, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return cmp.Or(s.Properties[step.Name], others)
}

var zeroOfType = map[string]any{
	"boolean": false, "string": "", "integer": int64(0), "number": int64(0), "array": []any{}, "object": map[string]any{},
}

func (p *Property) add(s *jsonschema.Schema) {
	if s.Enum != nil {
		p.enum = appendScalars(p.enum, s.Enum.Values...)
	}
	if s.Const != nil {
		p.enum = appendScalars(p.enum, *s.Const)
	}
	p.examples = appendScalars(p.examples, s.Examples...)
	if s.Pattern != nil {
		const extraRepeats = 2
		for _, text := range matching.Texts(s.Pattern.String(), extraRepeats) {
			p.matches = append(p.matches, text)
		}
	}
	if s.Types == nil {
		return
	}
	for _, name := range s.Types.ToStrings() {
		if p.zero == nil {
			p.zero = zeroOfType[name]
		}
	}
}

func appendScalars(all []any, values ...any) []any {
	for _, value := range values {
		switch value := value.(type) {
		case string, bool:
			all = append(all, value)
		case json.Number:
			if number, err := value.Int64(); err == nil {
				all = append(all, number)
			}
		}
	}
	return all
}

// Violations returns how a chart's values, which stand at the key top, break the schema.
func (v *Schema) Violations(top *trace.Key, values any) (all []*trace.Failure) {
	if v.root() == nil {
		return nil
	}
	invalid, isInvalid := errors.AsType[*jsonschema.ValidationError](v.root().Validate(values))
	if !isInvalid {
		return nil
	}
	for pending := []*jsonschema.ValidationError{invalid}; len(pending) > 0; pending = pending[1:] {
		if pending = append(pending, pending[0].Causes...); len(pending[0].Causes) == 0 {
			all = append(all, violationOf(pending[0], top, values))
		}
	}
	slices.SortFunc(all, func(a, b *trace.Failure) int { return cmp.Compare(a.Message, b.Message) })
	return all
}

func violationOf(invalid *jsonschema.ValidationError, key *trace.Key, value any) *trace.Failure {
	for _, name := range invalid.InstanceLocation {
		list, isList := value.([]any)
		if index, err := strconv.Atoi(name); isList && err == nil {
			key, value = key.Item(index), list[index]
		} else {
			table, _ := value.(map[string]any)
			key, value = key.At(name), table[name]
		}
	}
	switch cause := invalid.ErrorKind.(type) {
	case *kind.Required:
		key = key.At(cause.Missing[0])
	case *kind.AdditionalProperties:
		key = key.At(slices.Min(cause.Properties))
	}
	rule := strings.Join(invalid.ErrorKind.KeywordPath(), "/")
	return &trace.Failure{Message: fmt.Sprintf("%s breaks the rule %q of values.schema.json", key, rule), Reasons: []*trace.Key{key}}
}
