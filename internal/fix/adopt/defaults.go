package adopt

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

//go:embed defaults.yaml
var template []byte

const acceptedReason = "Known fault; not fixed yet."

// defaultsFile returns the path of a folder's file of defaults, and whether it exists.
func defaultsFile(dir string) (path string, exists bool) {
	for _, name := range []string{".lifecycle.yaml", ".lifecycle.yml"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name), true
		}
	}
	return filepath.Join(dir, ".lifecycle.yaml"), false
}

// CreateDefaults writes a commented file of defaults into a folder that has none.
func CreateDefaults(dir string) (path string, err error) {
	path, exists := defaultsFile(dir)
	if exists {
		return "", fmt.Errorf("%s already exists and is left as it is; --accept adds today's findings to it", path)
	}
	return path, userfile.Write(path, template)
}

// Accept adds an "allow" entry to a folder's file of defaults for each error
// and warning that a scenario neither allows nor expects.
func Accept(dir string, outcomes []report.Scenario) (path string, added int, err error) {
	var rules []scenariofile.Rule
	for _, outcome := range outcomes {
		outcome.Findings = slices.DeleteFunc(slices.Clone(outcome.Findings), func(f judge.Finding) bool { return f.Expected })
		rules = appendRules(rules, outcome, judge.Warning, acceptedReason)
	}
	path, exists := defaultsFile(dir)
	text := template
	if exists {
		if text, err = userfile.Read(path); err != nil {
			return "", 0, err
		}
		file, err := scenariofile.Parse(path, text)
		if err != nil {
			return "", 0, err
		}
		// A report may be older than the file.
		if rules = slices.DeleteFunc(rules, func(rule scenariofile.Rule) bool { return covered(rule, file.Allow) }); len(rules) == 0 {
			return path, 0, nil
		}
	}
	if len(rules) > 0 {
		if text, err = withAllow(path, text, rules); err != nil {
			return "", 0, err
		}
	}
	return path, len(rules), userfile.Write(path, text)
}

// withAllow adds rules to the "allow" of a file's text. It inserts lines and
// rewrites none where it can. Either way, it reads the result back to prove that
// the file means what it did, and the rules.
func withAllow(path string, text []byte, rules []scenariofile.Rule) ([]byte, error) {
	want, err := meaning(path, text, rules)
	if err != nil {
		return nil, err
	}
	entries, err := ruleNodes(rules)
	if err != nil {
		return nil, err
	}
	for _, edit := range []func(string, *yaml.Node, []*yaml.Node) (string, error){insertLines, rewriteTree} {
		root, err := scenariofile.Document(path, text)
		if err != nil {
			return nil, err
		}
		edited, err := edit(strings.ReplaceAll(string(text), "\r\n", "\n"), root, entries)
		if bytes.Contains(text, []byte("\r\n")) {
			edited = strings.ReplaceAll(edited, "\n", "\r\n")
		}
		if got, readErr := meaning(path, []byte(edited), nil); err == nil && readErr == nil && bytes.Equal(got, want) {
			return []byte(edited), nil
		}
	}
	lines, _ := encode(&yaml.Node{Kind: yaml.SequenceNode, Content: entries})
	return nil, fmt.Errorf("%s: its \"allow\" cannot be extended without changing something else; add these entries yourself:\n%s", path, lines)
}

// meaning returns what a file says, without its positions, once more rules are allowed.
func meaning(path string, text []byte, more []scenariofile.Rule) ([]byte, error) {
	file, err := scenariofile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	file.Allow = append(file.Allow, more...)
	return yaml.Marshal(file)
}

// allowOf returns the index in root.Content of the key "allow", or -1.
func allowOf(root *yaml.Node) int {
	for i := 0; root != nil && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "allow" {
			return i
		}
	}
	return -1
}

// insertLines serves an "allow" that is absent, empty or a list in block style.
func insertLines(text string, root *yaml.Node, entries []*yaml.Node) (string, error) {
	added, err := encode(&yaml.Node{Kind: yaml.SequenceNode, Content: entries})
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	lines := slices.Collect(strings.Lines(text))
	at, indent := len(lines), "  "
	if key := allowOf(root); key < 0 {
		lines = append(lines, "allow:\n")
		at++
	} else {
		if list := root.Content[key+1]; list.Kind == yaml.SequenceNode {
			indent = strings.Repeat(" ", list.Column-1)
		}
		if key+2 < len(root.Content) {
			at = min(at, root.Content[key+2].Line-1)
		}
		// The blank lines and comments above the next key belong to it.
		for at > 0 && (strings.TrimSpace(lines[at-1]) == "" || strings.HasPrefix(lines[at-1], "#")) {
			at--
		}
	}
	for line := range strings.Lines(added) {
		lines = slices.Insert(lines, at, indent+line)
		at++
	}
	return strings.Join(lines, ""), err
}

// rewriteTree serves the other forms. It keeps comments and anchors, but not spacing.
func rewriteTree(text string, _ *yaml.Node, entries []*yaml.Node) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return "", err
	}
	root := document.Content[0]
	if allowOf(root) < 0 {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "allow"}, &yaml.Node{})
	}
	key, list := root.Content[allowOf(root)], root.Content[allowOf(root)+1]
	if key.LineComment == "" {
		// After a list in block style, the encoder would drop it.
		key.LineComment, list.LineComment = list.LineComment, ""
	}
	list.Kind, list.Tag, list.Value, list.Style = yaml.SequenceNode, "", "", 0
	list.Content = append(list.Content, entries...)
	return encode(&document)
}

// ruleNodes returns the rules as mappings of one line each.
func ruleNodes(rules []scenariofile.Rule) ([]*yaml.Node, error) {
	var list yaml.Node
	err := list.Encode(rules)
	for _, rule := range list.Content {
		rule.Style = yaml.FlowStyle
	}
	return list.Content, err
}
