package scenariofile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Document returns the root node of the one YAML document in text, or nil if there is none.
// name is the file's name, for errors.
func Document(name string, text []byte) (*yaml.Node, error) {
	// A second document is already an error, so there is no need to parse a third.
	const maxDocuments = 2
	documents, err := parseDocuments(text, maxDocuments)
	switch {
	case err != nil:
		return nil, syntaxError(name, text, err)
	case len(documents) > 1:
		second := userfile.Position{File: name, Line: documents[1].Line}
		return nil, second.Errorf("a second YAML document begins here; the file may hold only one")
	case len(documents) == 0:
		return nil, nil
	}
	return documents[0].Content[0], nil
}

// Documents returns the root node of each non-empty YAML document in text. name is the file's name. The error for invalid
// YAML gives that name, the line and the cause.
func Documents(name string, text []byte) ([]*yaml.Node, error) {
	documents, err := parseDocuments(text, math.MaxInt)
	if err != nil {
		return nil, syntaxError(name, text, err)
	}
	var roots []*yaml.Node
	for _, document := range documents {
		roots = append(roots, document.Content[0])
	}
	return roots, nil
}

// parseDocuments parses the YAML documents in text, in order, and skips the empty ones. It stops as soon as it has collected
// maxDocuments of them.
func parseDocuments(text []byte, maxDocuments int) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) < maxDocuments {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, &document)
		}
	}
	return documents, nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// parserPrefix matches the "yaml: line 3: " with which the YAML library's syntax errors begin. Those errors are plain
// strings, so cutting off this prefix is the only way to get the cause.
var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError rewrites an error of the YAML parser so that it names the faulty line and explains the usual causes. The
// parser itself often names the line of the enclosing block. To find the faulty line, syntaxError searches for the smallest
// n for which parsing only the first n lines gives the same error.
func syntaxError(name string, text []byte, parserErr error) error {
	lines := strings.SplitAfter(string(text), "\n")
	line := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments([]byte(strings.Join(lines[:i+1], "")), math.MaxInt)
		return err != nil && err.Error() == parserErr.Error()
	})
	if explained := userfile.ExplainYAMLError(name, lines[:line]); explained != nil {
		return explained
	}
	cause := parserPrefix.ReplaceAllString(parserErr.Error(), "")
	// YAML reads an unquoted value that begins with * or & as an alias or an anchor. The parser then reports "unknown anchor",
	// or "did not find expected alphabetic or numeric character" if no valid name follows, as in *.example.com.
	if strings.Contains(cause, "unknown anchor") || strings.Contains(cause, "alphabetic or numeric") {
		cause += "; put text that begins with * or & in quotes"
	}
	return userfile.Position{File: name, Line: line}.Errorf("invalid YAML: %s", cause)
}

// These limit a document once its aliases are expanded, since aliases can form a cycle or multiply without end.
const (
	maxExpandedSize = 2 * userfile.MaxSize
	maxDepth        = 200
	// nodeOverhead is what each node counts towards maxExpandedSize, besides the length of its value.
	nodeOverhead = 16
)

// expandedDocument is like Document, but replaces each alias by the node that it refers to.
func expandedDocument(name string, text []byte) (*yaml.Node, error) {
	root, err := Document(name, text)
	if err != nil || root == nil {
		return nil, err
	}
	size := 0
	var expand func(node *yaml.Node, depth int) error
	expand = func(node *yaml.Node, depth int) error {
		size += nodeOverhead + len(node.Value)
		if size > maxExpandedSize || depth > maxDepth {
			position := userfile.Position{File: name, Line: node.Line}
			return position.Errorf("with its aliases written out, the file is too large or too deeply nested")
		}
		for i, child := range node.Content {
			if child.Kind == yaml.AliasNode {
				node.Content[i] = child.Alias
			}
			if err := expand(node.Content[i], depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return root, expand(root, 0)
}
