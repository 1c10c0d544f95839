package manifest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Parse reads the objects in YAML or JSON text. It skips empty documents, and replaces a List by its items. An error names
// the file and the line.
func Parse(file, text string) ([]Doc, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	var docs []Doc
	for offset := 0; ; {
		raw, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		document := strings.TrimSuffix(string(raw), "\n")
		offset += max(0, strings.Index(text[offset:], document))
		var objects []*unstructured.Unstructured
		if err == nil {
			objects, err = decode(raw)
		}
		if err != nil {
			return nil, lineError(file, text, offset, err)
		}
		for _, u := range objects {
			docs = append(docs, Doc{Unstructured: u, Source: record.Source{File: file}, text: document})
		}
		offset = min(len(text), offset+len(document))
	}
}

func decode(document []byte) ([]*unstructured.Unstructured, error) {
	fields, err := sharedFields(string(document))
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	return flatten(&unstructured.Unstructured{Object: runtime.DeepCopyJSON(fields)})
}

// Head returns the apiVersion, the kind and the metadata of one YAML document, as a line of JSON.
func Head(document string) (string, error) {
	// Parse ends each document with a newline too, and so finds this one in the cache.
	fields, err := sharedFields(document + "\n")
	if err != nil {
		return "", err
	}
	head, err := json.Marshal(map[string]any{
		"apiVersion": fields["apiVersion"],
		"kind":       fields["kind"],
		"metadata":   fields["metadata"],
	})
	return string(head), err
}

// flatten returns the items of a List, or else the object itself. Each must have a kind, an apiVersion and a name.
func flatten(u *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if _, hasItems := u.Object["items"]; hasItems && strings.HasSuffix(u.GetKind(), "List") {
		if u.Object["items"] == nil {
			return nil, nil
		}
		var all []*unstructured.Unstructured
		err := u.EachListItem(func(item runtime.Object) error {
			objects, err := flatten(item.(*unstructured.Unstructured))
			all = append(all, objects...)
			return err
		})
		return all, err
	}
	switch {
	case u.GetKind() == "" || u.GetAPIVersion() == "":
		return nil, errors.New(`the object lacks "kind" or "apiVersion"`)
	case u.GetName() == "" && u.GetGenerateName() == "":
		return nil, fmt.Errorf("the %s lacks metadata.name, or it is not a string", u.GetKind())
	}
	return []*unstructured.Unstructured{u}, nil
}

// lineError prefixes err with the file and the line. err is about the YAML document that begins at offset in the file's
// text.
func lineError(file, text string, offset int, err error) error {
	line := 1 + strings.Count(text[:offset], "\n")
	_, cause, isSyntax := strings.Cut(err.Error(), "yaml: ")
	if !isSyntax {
		return fmt.Errorf("%s:%d: %w", file, line, err)
	}
	// The parser counts lines from the start of the document, and gives no number for its first line.
	lineInDocument := 1
	if _, err := fmt.Sscanf(cause, "line %d:", &lineInDocument); err == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	lines := strings.Split(text, "\n")
	line = min(line+max(lineInDocument, 1)-1, len(lines))
	return cmp.Or(userfile.ExplainYAMLError(file, lines[:line]), fmt.Errorf("%s:%d: %s", file, line, cause))
}
