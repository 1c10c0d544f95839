package scenariofile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Document returns the root of the one YAML document in text, or nil if there is none.
func Document(name string, text []byte) (*yaml.Node, error) {
	found, err := documents(text)
	switch {
	case err != nil:
		return nil, syntaxError(name, text, err)
	case len(found) > 1:
		return nil, userfile.Position{File: name, Line: found[1].Line}.Errorf("a second YAML document begins here; the file may hold only one")
	case len(found) == 0:
		return nil, nil
	}
	return found[0].Content[0], nil
}

// documents returns the first two that are not empty.
func documents(text []byte) (found []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(found) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			found = append(found, &document)
		}
	}
	return found, nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError finds the line at fault, and words the usual causes. The parser's
// own line is often that of the enclosing block, so this takes the first at which
// the text so far gives the same error.
func syntaxError(name string, text []byte, err error) error {
	lines := strings.SplitAfter(string(text), "\n")
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, soFar := documents([]byte(strings.Join(lines[:i+1], "")))
		return soFar != nil && soFar.Error() == err.Error()
	})
	if slip := userfile.ExplainYAMLError(name, lines[:index+1]); slip != nil {
		return slip
	}
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	if strings.Contains(cause, "unknown anchor") || strings.Contains(cause, "alphabetic or numeric") {
		cause += "; put text that begins with * or & in quotes"
	}
	return userfile.Position{File: name, Line: index + 1}.Errorf("invalid YAML: %s", cause)
}
