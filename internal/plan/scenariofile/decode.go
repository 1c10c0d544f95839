package scenariofile

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// Read reads and validates a scenario file or a .lifecycle.yaml.
func Read(path string) (*File, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is like Read, but takes the text of the file at path.
func Parse(path string, text []byte) (*File, error) {
	file := &File{}
	root, err := expandedDocument(path, text)
	if err != nil || root == nil {
		return file, err
	}
	d := decoder{path}
	if err := d.checkKindAndVersion(root); err != nil {
		return nil, err
	}
	if err := d.decode(root, reflect.ValueOf(file).Elem(), key{name: "the file"}); err != nil {
		return nil, err
	}
	return file, nil
}

// key is a key of the file format, with the struct field that holds its value.
type key struct {
	// name is the key as it is written, or a phrase for errors, such as "an entry of allow".
	name     string
	required bool
	reflect.StructField
}

// keysOf returns the keys of a struct type. A key is required unless its tag says "omitempty".
func keysOf(t reflect.Type) []key {
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		if name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" {
			keys = append(keys, key{name: name, required: option == "", StructField: field})
		}
	}
	return keys
}

// decoder fills the types of file.go from YAML nodes. The YAML library's own decoding would
// neither suggest the key that was meant, nor keep the line on which a path is written.
type decoder struct{ file string }

func (d decoder) at(node *yaml.Node) userfile.Position {
	return userfile.Position{File: d.file, Line: node.Line}
}

// wrongType returns the error for a node that is not what a key takes. want describes the expected type, such as "a list".
func (d decoder) wrongType(node *yaml.Node, key, want string) error {
	got := map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list"}[node.Kind]
	if got == "" {
		got = fmt.Sprintf("%.80q", node.Value)
	}
	return d.at(node).Errorf("%s must be %s, not %s", key, want, got)
}

// notText returns the error for a mapping or a list that stands where a string is expected.
func (d decoder) notText(node *yaml.Node, key string) error {
	err := d.wrongType(node, key, "text")
	if node.Style&yaml.FlowStyle != 0 {
		return fmt.Errorf("%w; put text that begins with { or [ in quotes", err)
	}
	return err
}

// checkKindAndVersion refuses a Kubernetes manifest, and a file of a newer version of the format. It is called before
// decoding, because "unknown key" would be a misleading error for either.
func (d decoder) checkKindAndVersion(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return d.wrongType(root, "the file", "a mapping")
	}
	for pair := range slices.Chunk(root.Content, 2) {
		name, value := pair[0], pair[1]
		if name.Value == "apiVersion" {
			return d.at(name).Errorf(`this is a Kubernetes manifest, not a scenario; name it under "manifests" in a scenario.yaml`)
		}
		if name.Value != "version" || isNull(value) {
			continue
		}
		switch version, err := strconv.Atoi(value.Value); {
		case err != nil || version < 1:
			const format = `"version" is that of the file format, %d, not %.80q; a chart's goes in "chart: {name: …, version: …}"`
			return d.at(value).Errorf(format, Version, value.Value)
		case version > Version:
			const format = "the file has version %d, and this lifecycle reads up to version %d; upgrade lifecycle"
			return d.at(value).Errorf(format, version, Version)
		}
	}
	return nil
}

// decode validates node, which is the value of the key k, and stores the decoded value in the Go value "into".
func (d decoder) decode(node *yaml.Node, into reflect.Value, k key) (err error) {
	switch target := into.Addr().Interface().(type) {
	case *string:
		*target, err = d.text(node, k)
		return err
	case *Path:
		target.At = d.at(node)
		target.Text, err = d.text(node, k)
		return err
	case *Values:
		*target, err = d.values(node, k.name)
		return err
	case *Object:
		*target, err = d.object(node, k)
		return err
	case *int:
		*target, _ = strconv.Atoi(node.Value) // the only number is "version", which checkKindAndVersion has validated
		return nil
	case *bool:
		if node.Decode(target) != nil {
			return d.wrongType(node, k.name, "true or false")
		}
		return nil
	case *Chart: // a chart may be written as just its name, in place of a mapping
		if node.Kind != yaml.MappingNode {
			return d.decode(node, reflect.ValueOf(&target.Name).Elem(), k)
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem(), k)
	case reflect.Slice:
		return d.list(node, into, k)
	case reflect.Map:
		return d.textMap(node, into, k)
	}
	return d.structFields(node, into, k)
}

// object decodes a Kubernetes object that is written inline.
func (d decoder) object(node *yaml.Node, k key) (Object, error) {
	fields, err := d.values(node, k.name)
	if err != nil {
		return Object{}, err
	}
	u := unstructured.Unstructured{Object: fields}
	if u.GetKind() == "" || u.GetAPIVersion() == "" || u.GetName() == "" {
		return Object{}, d.at(node).Errorf(`%s needs "apiVersion", "kind" and metadata.name`, k.name)
	}
	return Object{Fields: fields, At: d.at(node)}, nil
}

// text returns a scalar as it is written, so that an unquoted 1.10 stays "1.10". It applies the tags "enum" and "rule".
func (d decoder) text(node *yaml.Node, k key) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", d.notText(node, k.name)
	}
	var err error
	enum := k.Tag.Get("enum")
	rule := k.Tag.Get("rule")
	// For an optional key of plain text, "" means the same as leaving the key out.
	mayBeEmpty := !k.required && k.Type == reflect.TypeFor[string]() || k.Tag.Get("empty") == "ok"
	switch {
	case isNull(node) || node.Value == "" && !mayBeEmpty:
		err = fmt.Errorf("%s has an empty value", k.name)
	case node.Value == "":
	case enum != "":
		err = suggest.OneOf(k.name, node.Value, strings.Split(enum, ","))
	case rule != "":
		err = applyRule(rule, node.Value)
	}
	if err != nil {
		return "", d.at(node).Errorf("%w", err)
	}
	return node.Value, nil
}

func isText(t reflect.Type) bool { return t.Kind() == reflect.String || t == reflect.TypeFor[Path]() }

// list decodes a sequence into a slice. For a list of text, a single scalar counts as a list of one.
func (d decoder) list(node *yaml.Node, into reflect.Value, k key) error {
	items := node.Content
	if node.Kind == yaml.ScalarNode && isText(into.Type().Elem()) {
		items = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode {
		return d.wrongType(node, k.name, "a list")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	k.name = "an entry of " + k.name
	caseNames := map[string]bool{}
	for i, item := range items {
		if err := d.decode(item, into.Index(i), k); err != nil {
			return err
		}
		if c, ok := into.Index(i).Interface().(Case); ok {
			if caseNames[c.Name] {
				return d.at(item).Errorf("two cases are named %q", c.Name)
			}
			caseNames[c.Name] = true
		}
	}
	return nil
}

// textMap decodes a mapping with keys of the user's choice and text as values, such as "images".
func (d decoder) textMap(node *yaml.Node, into reflect.Value, k key) error {
	entries, err := d.entries(node, k)
	if err != nil {
		return err
	}
	table := map[string]string{}
	for _, e := range entries {
		if rule := k.Tag.Get("keys"); rule != "" {
			if err := applyRule(rule, e.name.Value); err != nil {
				return d.at(e.name).Errorf("%w", err)
			}
		}
		if table[e.name.Value], err = d.text(e.value, k); err != nil {
			return err
		}
	}
	into.Set(reflect.ValueOf(table))
	return nil
}

// structFields decodes a mapping into a struct. Each key must be known, and each required one present.
func (d decoder) structFields(node *yaml.Node, into reflect.Value, k key) error {
	entries, err := d.entries(node, k)
	if err != nil {
		return err
	}
	keys := keysOf(into.Type())
	var names []string
	for _, known := range keys {
		names = append(names, known.name)
	}
	for _, e := range entries {
		if err := suggest.OneOf("key", e.name.Value, names); err != nil {
			return d.at(e.name).Errorf("%w", err)
		}
		if isNull(e.value) {
			continue
		}
		field := keys[slices.Index(names, e.name.Value)]
		if err := d.decode(e.value, into.FieldByIndex(field.Index), field); err != nil {
			return err
		}
	}
	for _, field := range keys {
		if field.required && into.FieldByIndex(field.Index).IsZero() {
			return d.at(node).Errorf("%s needs %q", k.name, field.name)
		}
	}
	if combined, ok := into.Interface().(keyCombination); ok {
		if err := combined.checkCombination(); err != nil {
			return d.at(node).Errorf("%w", err)
		}
	}
	return nil
}

// entry is a key of a YAML mapping with its value.
type entry struct{ name, value *yaml.Node }

// entries returns a mapping's own entries, and then those that it merges with "<<" and does not override.
func (d decoder) entries(node *yaml.Node, k key) ([]entry, error) {
	if node.Kind != yaml.MappingNode {
		return nil, d.wrongType(node, k.name, "a mapping")
	}
	var entries []entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0], pair[1]
		firstLine, isDuplicate := lines[name.Value]
		switch {
		case name.Kind != yaml.ScalarNode:
			return nil, d.notText(name, "a key")
		case name.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, value)
		case isDuplicate:
			return nil, d.at(name).Errorf("%.80q is already given on line %d", name.Value, firstLine)
		default:
			lines[name.Value] = name.Line
			entries = append(entries, entry{name, value})
		}
	}
	for _, other := range merged {
		more, err := d.entries(other, key{name: `what "<<" merges`})
		if err != nil {
			return nil, err
		}
		for _, e := range more {
			if _, overridden := lines[e.name.Value]; !overridden {
				lines[e.name.Value] = e.name.Line
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}
