package scenariofile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	helmyaml "sigs.k8s.io/yaml"
)

// ParseValues parses the text of a values file as Helm would. name is the file's name, for errors.
func ParseValues(name string, text []byte) (Values, error) {
	root, err := expandedDocument(name, text)
	if err != nil || root == nil {
		return Values{}, err
	}
	return decoder{name}.values(root, "a values file")
}

// values decodes a mapping with the YAML library that Helm uses, in which every number is a float64 and an unquoted "yes" or
// "off" is a boolean.
func (d decoder) values(node *yaml.Node, key string) (Values, error) {
	if node.Kind != yaml.MappingNode {
		return nil, d.wrongType(node, key, "a mapping")
	}
	text, err := yaml.Marshal(withoutLayout(node))
	if err != nil {
		return nil, d.at(node).Errorf("%w", err)
	}
	values := Values{}
	if err := helmyaml.Unmarshal(text, &values); err != nil {
		return nil, d.at(node).Errorf("Helm cannot read these values: %w", err)
	}
	return values, nil
}

// withoutLayout copies a tree of nodes without its comments, anchors and layout.
// The encoder can write the copy without changing the type or the text of any value.
func withoutLayout(node *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: node.Kind, Value: node.Value}
	if node.Style&yaml.TaggedStyle != 0 {
		out.Tag, out.Style = node.Tag, yaml.TaggedStyle
	}
	const stringStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	switch {
	case isNull(node):
		out.Value = "null"
	case node.Style&stringStyles != 0 || strings.Contains(node.Value, "\n"):
		out.Style |= yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		out.Content = append(out.Content, withoutLayout(child))
	}
	return out
}

// IntegerSets returns a --set argument, KEY=VALUE, for each integer in values. Helm gets integers only from --set, so a
// saved scenario must keep them under "set". Read from a values file they would be floats, which a template prints as 1e+06.
func IntegerSets(values map[string]any) []string { return integerSetsAt("", values) }

var escapeKey = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

// integerSetsAt does the work of IntegerSets for the value at a path. The path begins with a dot.
func integerSetsAt(path string, value any) []string {
	var sets []string
	switch value := value.(type) {
	case int64:
		sets = append(sets, fmt.Sprintf("%s=%d", path[1:], value))
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			sets = append(sets, integerSetsAt(path+"."+escapeKey.Replace(key), value[key])...)
		}
	case []any:
		for i, item := range value {
			sets = append(sets, integerSetsAt(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	}
	return sets
}

// MergeValues merges a deep copy of "from" into "into", as Helm merges values files: mappings are merged recursively, and
// any other value replaces the old one. A null is kept, so that Helm deletes the chart's default.
func MergeValues(into, from map[string]any) {
	for key, value := range from {
		if mapping, ok := value.(map[string]any); ok {
			if below, ok := into[key].(map[string]any); ok {
				MergeValues(below, mapping)
				continue
			}
		}
		into[key] = runtime.DeepCopyJSONValue(value)
	}
}
