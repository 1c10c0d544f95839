package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// addition is a list of items, and the place in a scenario file where they are to be appended.
type addition struct {
	// parent is the mapping that has the key, or is to get it. It is nil for an empty file.
	parent *yaml.Node
	key    string
	items  *yaml.Node
}

// allowEditor appends entries to an "allow" list in the text of a scenario file, whose parsed top-level mapping is root.
// root is nil for an empty file. An editor may return a wrong result for a layout that it does not handle.
type allowEditor func(text string, root *yaml.Node, chart string, entries *yaml.Node) (string, error)

// addAllowEntries appends rules to an "allow" list in the text of a scenario file: that of a chart's entry in "charts", or the
// file's own if chart is "". path only names the file in errors.
//
// It first tries to insert lines, which leaves the user's formatting alone, and then to encode the whole file again.
// It accepts a result only if that parses to the same settings as before, plus the rules.
func addAllowEntries(path string, text []byte, chart string, rules []scenariofile.Rule) ([]byte, error) {
	want, err := canonicalSettings(path, text, chart, rules)
	if err != nil {
		return nil, err
	}
	root, err := scenariofile.Document(path, text)
	if err != nil {
		return nil, err
	}
	entries, err := oneLineEntries(rules)
	if err != nil {
		return nil, err
	}
	usesCRLF := bytes.Contains(text, []byte("\r\n"))
	for _, edit := range []allowEditor{insertLines, reencode} {
		edited, err := edit(strings.ReplaceAll(string(text), "\r\n", "\n"), root, chart, entries)
		if err != nil {
			continue
		}
		if usesCRLF {
			edited = strings.ReplaceAll(edited, "\n", "\r\n")
		}
		if got, err := canonicalSettings(path, []byte(edited), "", nil); err == nil && bytes.Equal(got, want) {
			return []byte(edited), nil
		}
	}
	lines, err := encodeYAML(additionTo(nil, chart, entries).asMapping())
	if err != nil {
		return nil, err
	}
	const message = "%s: its \"allow\" cannot be extended without changing something else; add these entries yourself:\n%s"
	return nil, fmt.Errorf(message, path, lines)
}

// canonicalSettings returns a file's settings, with extra "allow" entries, in a form that does not depend on its layout.
func canonicalSettings(path string, text []byte, chart string, extraAllow []scenariofile.Rule) ([]byte, error) {
	file, err := scenariofile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(file.Charts, func(entry scenariofile.Exception) bool { return entry.Name == chart })
	switch {
	case chart == "":
		file.Allow = append(file.Allow, extraAllow...)
	case at >= 0:
		file.Charts[at].Allow = append(file.Charts[at].Allow, extraAllow...)
	default:
		file.Charts = append(file.Charts, scenariofile.Exception{Name: chart, Settings: scenariofile.Settings{Allow: extraAllow}})
	}
	return yaml.Marshal(file)
}

// oneLineEntries returns rules as a YAML list in which each rule takes one line.
func oneLineEntries(rules []scenariofile.Rule) (*yaml.Node, error) {
	list := &yaml.Node{}
	if err := list.Encode(rules); err != nil {
		return nil, err
	}
	for _, entry := range list.Content {
		entry.Style = yaml.FlowStyle
	}
	return list, nil
}

// lookUp returns the nodes of a key and of its value in a mapping, or nil for both.
func lookUp(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// additionTo returns what a file needs for a chart to have more "allow" entries. That may be a new entry of "charts".
func additionTo(root *yaml.Node, chart string, entries *yaml.Node) addition {
	if chart == "" {
		return addition{parent: root, key: "allow", items: entries}
	}
	if _, charts := lookUp(root, "charts"); charts != nil {
		for _, entry := range charts.Content {
			if _, name := lookUp(entry, "name"); name != nil && name.Value == chart {
				return addition{parent: entry, key: "allow", items: entries}
			}
		}
	}
	entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("name"), scalar(chart), scalar("allow"), entries}}
	return addition{parent: root, key: "charts", items: &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{entry}}}
}

// asMapping returns the items under their key.
func (a addition) asMapping() *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(a.key), a.items}}
}

// insertLines is the allowEditor for a file in which the list is missing, has no value, or is in block style.
func insertLines(text string, root *yaml.Node, chart string, entries *yaml.Node) (string, error) {
	add := additionTo(root, chart, entries)
	key, list := lookUp(add.parent, add.key)
	inserted, after, indent := add.items, list, 0
	switch {
	case key == nil && add.parent == root:
		encoded, err := encodeYAML(add.asMapping())
		return withFinalNewline(text) + encoded, err
	case key == nil:
		inserted, after, indent = add.asMapping(), add.parent, add.parent.Column-1
	case list.Kind == yaml.SequenceNode:
		indent = list.Column - 1
	default:
		after, indent = key, key.Column+1
	}
	encoded, err := encodeYAML(inserted)
	lines := slices.Collect(strings.Lines(withFinalNewline(text)))
	end := min(len(lines), firstLineAfter(root, lastLineOf(after))-1)
	// The blank lines and comments above the next key belong to that key.
	for end > 0 && isBlankOrComment(lines[end-1]) {
		end--
	}
	return strings.Join(slices.Insert(lines, end, indented(encoded, indent)), ""), err
}

// lastLineOf returns the last line on which a node, or one inside it, begins.
func lastLineOf(node *yaml.Node) int {
	if len(node.Content) == 0 {
		return node.Line
	}
	return lastLineOf(node.Content[len(node.Content)-1])
}

// firstLineAfter returns the first line after the given one on which a node begins, or math.MaxInt.
func firstLineAfter(node *yaml.Node, line int) int {
	if node.Line > line {
		return node.Line
	}
	first := math.MaxInt
	for _, child := range node.Content {
		first = min(first, firstLineAfter(child, line))
	}
	return first
}

func withFinalNewline(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func isBlankOrComment(line string) bool {
	return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#")
}

func indented(text string, spaces int) string {
	var result strings.Builder
	for line := range strings.Lines(text) {
		result.WriteString(strings.Repeat(" ", spaces) + line)
	}
	return result.String()
}

// reencode is the allowEditor for other layouts, such as a list in flow style. It keeps comments and anchors, but not spacing.
func reencode(text string, _ *yaml.Node, chart string, entries *yaml.Node) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return "", errors.New("the file has no YAML document")
	}
	add := additionTo(document.Content[0], chart, entries)
	key, list := lookUp(add.parent, add.key)
	if key == nil {
		key, list = scalar(add.key), &yaml.Node{}
		add.parent.Content = append(add.parent.Content, key, list)
	}
	if key.LineComment == "" {
		// The encoder drops the line comment of a list in block style, so the comment moves to the key.
		key.LineComment = list.LineComment
		list.LineComment = ""
	}
	// Whatever the value was, it becomes a plain list in block style.
	list.Kind = yaml.SequenceNode
	list.Tag = ""
	list.Value = ""
	list.Style = 0
	list.Content = append(list.Content, add.items.Content...)
	return encodeYAML(&document)
}

// encodeYAML returns a value as YAML, indented by two spaces.
func encodeYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
