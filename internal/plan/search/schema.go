package search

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
)

// valuesSchema is a chart's values.schema.json. It is compiled when it is first needed.
type valuesSchema struct {
	text     []byte
	compiled *jsonschema.Schema
	// tolerated holds the violations of the values without any choice. It is nil until those were checked.
	tolerated map[string]bool
}

// root returns nil if there is no schema, or if it refers to other files. Helm's render then has the last word.
func (v *valuesSchema) root() *jsonschema.Schema {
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

// property is what the schemas say about one key.
type property struct {
	enum, examples []any
	// zero is the zero value of its type, or nil.
	zero any
}

func (f *finder) schemaAt(key *trace.Key) (found property) {
	for _, c := range f.scopes {
		if !key.Within(f.program.Values.At(c.Path...)) {
			continue
		}
		schemas := alternatives(nil, c.schema.root())
		for _, step := range key.Steps()[len(c.Path):] {
			var inner []*jsonschema.Schema
			for _, s := range schemas {
				inner = alternatives(inner, schemaWithin(s, step))
			}
			schemas = inner
		}
		for _, s := range schemas {
			found.add(s)
		}
	}
	return found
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

func (p *property) add(s *jsonschema.Schema) {
	if s.Enum != nil {
		p.enum = appendScalars(p.enum, s.Enum.Values...)
	}
	if s.Const != nil {
		p.enum = appendScalars(p.enum, *s.Const)
	}
	p.examples = appendScalars(p.examples, s.Examples...)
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

// schemaFailure returns the first violation of a schema that the choices of a state bring about, or nil.
func (f *finder) schemaFailure(s *state) *trace.Failure {
	for _, c := range f.scopes {
		if enabled, _, _ := f.isEnabled(c, s); !enabled || c.schema.root() == nil {
			continue
		}
		if c.schema.tolerated == nil {
			c.schema.tolerated = map[string]bool{}
			for _, violation := range f.violations(c, f.defaults) {
				// Helm has not checked a subchart that is disabled by default.
				c.schema.tolerated[violation.Message], _, _ = f.isEnabled(c, f.defaults)
			}
		}
		for _, violation := range f.violations(c, s) {
			if !c.schema.tolerated[violation.Message] {
				return violation
			}
		}
	}
	return nil
}

// stepsOfValidation is about what a validation costs.
const stepsOfValidation = 1000

func (f *finder) violations(c *scope, s *state) (all []*trace.Failure) {
	f.program.Steps += stepsOfValidation
	top := f.program.Values.At(c.Path...)
	invalid, isInvalid := errors.AsType[*jsonschema.ValidationError](c.schema.root().Validate(s.valueAt(top)))
	if !isInvalid {
		return nil
	}
	for pending := []*jsonschema.ValidationError{invalid}; len(pending) > 0; pending = pending[1:] {
		if pending = append(pending, pending[0].Causes...); len(pending[0].Causes) == 0 {
			all = append(all, violationOf(pending[0], top, s))
		}
	}
	slices.SortFunc(all, func(a, b *trace.Failure) int { return cmp.Compare(a.Message, b.Message) })
	return all
}

func violationOf(invalid *jsonschema.ValidationError, key *trace.Key, s *state) *trace.Failure {
	for _, name := range invalid.InstanceLocation {
		_, isList := s.valueAt(key).([]any)
		if index, err := strconv.Atoi(name); isList && err == nil {
			key = key.Item(index)
		} else {
			key = key.At(name)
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
