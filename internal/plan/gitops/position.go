package gitops

import (
	"cmp"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// keyError is an error about one key of an object, so that a message can give that key's line.
type keyError struct {
	error
	// path lists the keys from the object's root, without the indexes of lists.
	// It may end in a value, which then chooses among the items of a list.
	path []string
}

func (e keyError) Unwrap() error { return e.error }

// AtKey wraps an error with the path of the key that it is about, so that ErrorInObject can give that key's line.
func AtKey(err error, path ...string) error { return keyError{err, path} }

// ErrorInObject puts the file, the line and the object's name in front of an error. text is the file's content.
// The line is that of the key if err comes from AtKey, and otherwise that of the object's "kind".
func ErrorInObject(file string, text []byte, doc manifest.Doc, err error) error {
	path := []string{"kind"}
	if aboutKey, ok := errors.AsType[keyError](err); ok {
		path = aboutKey.path
	}
	position := userfile.Position{File: file, Line: doc.Source.Line}
	documents, _ := scenariofile.Documents(file, text) // without them, the object's own line will do
	if node := findNode(documents, doc); node != nil {
		line, _ := lineOfPath(node, path)
		position.Line = cmp.Or(line, position.Line, node.Line)
	}
	return position.Errorf("%s: %w", kube.RefOf(doc.Unstructured), err)
}

// findNode returns the YAML mapping that an object was read from, or nil. It also searches the items of a List.
func findNode(nodes []*yaml.Node, doc manifest.Doc) *yaml.Node {
	for _, node := range nodes {
		kind := valueOf(node, "kind")
		// The object is matched by its line if that is known, and not by its name, since kustomize may have renamed the
		// object.
		isSame := kind.Line == doc.Source.Line
		if doc.Source.Line == 0 {
			isSame = valueOf(valueOf(node, "metadata"), "name").Value == doc.GetName()
		}
		if isSame && kind.Value == doc.GetKind() {
			return node
		}
		if item := findNode(valueOf(node, "items").Content, doc); item != nil {
			return item
		}
	}
	return nil
}

// valueOf returns the value of a key in a YAML mapping, or an empty node if there is none.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if pair[0].Value == key {
				return pair[1]
			}
		}
	}
	return &yaml.Node{}
}

// lineOfPath follows a keyError's path down from a node as far as it can. It returns the line
// that it reached, or 0, and how many elements of the path it followed.
func lineOfPath(node *yaml.Node, path []string) (line, followed int) {
	if len(path) == 0 {
		return 0, 0
	}
	switch node.Kind {
	case yaml.ScalarNode:
		if node.Value == path[0] {
			return node.Line, 1
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if key := pair[0]; key.Value == path[0] {
				innerLine, innerFollowed := lineOfPath(pair[1], path[1:])
				return cmp.Or(innerLine, key.Line), 1 + innerFollowed
			}
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			if itemLine, itemFollowed := lineOfPath(item, path); itemFollowed > followed {
				line, followed = itemLine, itemFollowed
			}
		}
	}
	return line, followed
}
