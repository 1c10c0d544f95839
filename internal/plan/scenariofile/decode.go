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

// Read reads and validates a scenario file or a file of defaults.
func Read(path string) (*File, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is Read for the text of the file at path.
func Parse(path string, text []byte) (*File, error) {
	file := &File{}
	root, err := expandedDocument(path, text)
	if err != nil || root == nil {
		return file, err
	}
	d := decoder{path}
	if err := d.format(root); err != nil {
		return nil, err
	}
	if err := d.decode(root, reflect.ValueOf(file).Elem(), key{name: "the file"}); err != nil {
		return nil, err
	}
	return file, nil
}

// key is a field of one of the format's types.
type key struct {
	name     string
	required bool
	reflect.StructField
}

func keysOf(t reflect.Type) []key {
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		if name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" {
			keys = append(keys, key{name, option == "", field})
		}
	}
	return keys
}

// decoder fills the format's types from YAML. The library's own decoding is not
// used because it can give neither a suggestion nor, afterwards, a line.
type decoder struct{ file string }

func (d decoder) at(node *yaml.Node) userfile.Position {
	return userfile.Position{File: d.file, Line: node.Line}
}

func (d decoder) mismatch(node *yaml.Node, key, want string) error {
	got := map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list"}[node.Kind]
	if got == "" {
		got = fmt.Sprintf("%.80q", node.Value)
	}
	if want == "text" && node.Style&yaml.FlowStyle != 0 {
		got += "; put text that begins with { or [ in quotes"
	}
	return d.at(node).Errorf("%s must be %s, not %s", key, want, got)
}

// format refuses a file of another kind or version before any of its keys can be called unknown.
func (d decoder) format(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return d.mismatch(root, "the file", "a mapping")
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
			return d.at(value).Errorf(`"version" is that of the file format, %d, not %.80q; a chart's goes in "chart: {name: …, version: …}"`, Version, value.Value)
		case version > Version:
			return d.at(value).Errorf("the file has version %d, and this lifecycle reads up to version %d; upgrade lifecycle", version, Version)
		}
	}
	return nil
}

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
		target.At = d.at(node)
		if target.Fields, err = d.values(node, k.name); err == nil {
			if u := (unstructured.Unstructured{Object: target.Fields}); u.GetKind() == "" || u.GetAPIVersion() == "" || u.GetName() == "" {
				err = target.At.Errorf(`%s needs "apiVersion", "kind" and metadata.name`, k.name)
			}
		}
		return err
	case *int:
		*target, _ = strconv.Atoi(node.Value) // only "version", which format has checked
		return nil
	case *bool:
		if node.Decode(target) != nil {
			return d.mismatch(node, k.name, "true or false")
		}
		return nil
	case *Chart:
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
		return d.table(node, into, k)
	}
	return d.mapping(node, into, k)
}

// text takes a scalar as it is written, so that an unquoted 1.10 stays 1.10.
func (d decoder) text(node *yaml.Node, k key) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", d.mismatch(node, k.name, "text")
	}
	var err error
	switch enum, rule := k.Tag.Get("enum"), k.Tag.Get("rule"); {
	case isNull(node) || node.Value == "" && (k.required || k.Type != reflect.TypeFor[string]()):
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

func (d decoder) list(node *yaml.Node, into reflect.Value, k key) error {
	items := node.Content
	if node.Kind == yaml.ScalarNode && isText(into.Type().Elem()) {
		items = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode {
		return d.mismatch(node, k.name, "a list")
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

func (d decoder) table(node *yaml.Node, into reflect.Value, k key) error {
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

func (d decoder) mapping(node *yaml.Node, into reflect.Value, k key) error {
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
	if whole, ok := into.Interface().(consistent); ok {
		if err := whole.check(); err != nil {
			return d.at(node).Errorf("%w", err)
		}
	}
	return nil
}

type entry struct{ name, value *yaml.Node }

// entries returns a mapping's own entries, then those it takes in through "<<".
func (d decoder) entries(node *yaml.Node, k key) ([]entry, error) {
	if node.Kind != yaml.MappingNode {
		return nil, d.mismatch(node, k.name, "a mapping")
	}
	var entries []entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0], pair[1]
		switch first, twice := lines[name.Value]; {
		case name.Kind != yaml.ScalarNode:
			return nil, d.mismatch(name, "a key", "text")
		case name.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, value)
		case twice:
			return nil, d.at(name).Errorf("%.80q is already given on line %d", name.Value, first)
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
