package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// allowEditor appends entries to the "allow" list in the text of a scenario file, whose parsed top-level mapping is root.
// root is nil for an empty file. An editor may return a wrong result for a layout that it does not handle.
type allowEditor func(text string, root *yaml.Node, entries *yaml.Node) (string, error)

// addAllowEntries appends rules to the "allow" list in the text of a scenario file. path only names the file in errors.
//
// It first tries to insert lines, which leaves the user's formatting alone, and then to encode the whole file again.
// It accepts a result only if that parses to the same settings as before, plus the rules.
func addAllowEntries(path string, text []byte, rules []scenariofile.Rule) ([]byte, error) {
	want, err := canonicalSettings(path, text, rules)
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
		edited, err := edit(strings.ReplaceAll(string(text), "\r\n", "\n"), root, entries)
		if err != nil {
			continue
		}
		if usesCRLF {
			edited = strings.ReplaceAll(edited, "\n", "\r\n")
		}
		if got, err := canonicalSettings(path, []byte(edited), nil); err == nil && bytes.Equal(got, want) {
			return []byte(edited), nil
		}
	}
	lines, err := encodeYAML(entries)
	if err != nil {
		return nil, err
	}
	const message = "%s: its \"allow\" cannot be extended without changing something else; add these entries yourself:\n%s"
	return nil, fmt.Errorf(message, path, lines)
}

// canonicalSettings returns a file's settings, with extra "allow" entries, in a form that does not depend on its layout.
func canonicalSettings(path string, text []byte, extraAllow []scenariofile.Rule) ([]byte, error) {
	file, err := scenariofile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	file.Allow = append(file.Allow, extraAllow...)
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

// indexOfAllow returns the index of the key "allow" in root.Content, or -1. Keys and values alternate there.
func indexOfAllow(root *yaml.Node) int {
	if root == nil {
		return -1
	}
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value == "allow" {
			return i
		}
	}
	return -1
}

// insertLines is the allowEditor for a file whose "allow" is missing, has no value, or is a list in block style.
func insertLines(text string, root, entries *yaml.Node) (string, error) {
	encoded, err := encodeYAML(entries)
	if err != nil {
		return "", err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	key := indexOfAllow(root)
	if key < 0 {
		return text + "allow:\n" + indented(encoded, 2), nil
	}

	indent := 2
	if list := root.Content[key+1]; list.Kind == yaml.SequenceNode {
		indent = list.Column - 1
	}
	lines := slices.Collect(strings.Lines(text))
	endOfList := len(lines)
	if nextKey := key + 2; nextKey < len(root.Content) {
		endOfList = min(endOfList, root.Content[nextKey].Line-1)
	}
	// The blank lines and comments above the next key belong to that key.
	for endOfList > 0 && isBlankOrComment(lines[endOfList-1]) {
		endOfList--
	}
	return strings.Join(slices.Insert(lines, endOfList, indented(encoded, indent)), ""), nil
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
func reencode(text string, _, entries *yaml.Node) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return "", errors.New("the file has no YAML document")
	}
	root := document.Content[0]
	if indexOfAllow(root) < 0 {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "allow"}, &yaml.Node{})
	}
	key := root.Content[indexOfAllow(root)]
	list := root.Content[indexOfAllow(root)+1]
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
	list.Content = append(list.Content, entries.Content...)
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
