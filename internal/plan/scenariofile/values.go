package scenariofile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"
)

// ParseValues reads a values file's text.
func ParseValues(name string, text []byte) (Values, error) {
	root, err := expandedDocument(name, text)
	if err != nil || root == nil {
		return Values{}, err
	}
	return decoder{name}.values(root, "a values file")
}

// values hands a mapping to Helm's own YAML reader, for which every number is
// a float64 and an unquoted "yes" or "off" is a boolean.
func (d decoder) values(node *yaml.Node, key string) (Values, error) {
	if node.Kind != yaml.MappingNode {
		return nil, d.mismatch(node, key, "a mapping")
	}
	text, err := yaml.Marshal(plain(node))
	if err != nil {
		return nil, d.at(node).Errorf("%w", err)
	}
	values := Values{}
	if err := helmyaml.Unmarshal(text, &values); err != nil {
		return nil, d.at(node).Errorf("Helm cannot read these values: %w", err)
	}
	return values, nil
}

// plain copies a tree without its comments, anchors and layout, in a form that
// the encoder writes without changing any value.
func plain(node *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: node.Kind, Value: node.Value}
	if node.Style&yaml.TaggedStyle != 0 {
		out.Tag, out.Style = node.Tag, yaml.TaggedStyle
	}
	const text = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	switch {
	case isNull(node):
		out.Value = "null"
	case node.Style&text != 0 || strings.Contains(node.Value, "\n"):
		out.Style |= yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		out.Content = append(out.Content, plain(child))
	}
	return out
}

// IntegerSets returns the KEY=VALUE of a --set for each number that came from
// one. Read from a file it would be a float, which a template prints as 1e+06.
func IntegerSets(values map[string]any) []string { return integers("", values) }

var escapeKey = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

func integers(path string, value any) []string {
	var sets []string
	switch value := value.(type) {
	case int64:
		sets = append(sets, fmt.Sprintf("%s=%d", path[1:], value))
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			sets = append(sets, integers(path+"."+escapeKey.Replace(key), value[key])...)
		}
	case []any:
		for i, item := range value {
			sets = append(sets, integers(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	}
	return sets
}

// MergeValues merges as Helm does between values files: mappings deeply, and
// all else by replacing. A null stays, for Helm to delete the chart's default.
// Nothing of from is shared with into afterwards.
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
