package manifest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Parse reads the objects in YAML or JSON text. It skips empty documents and
// opens lists. An error names the file and the line of the text.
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
			objects, err = decode(document)
		}
		if err != nil {
			return nil, lineError(file, 1+strings.Count(text[:offset], "\n"), err)
		}
		for _, u := range objects {
			docs = append(docs, Doc{Unstructured: u, Source: record.Source{File: file}, text: document})
		}
		offset = min(len(text), offset+len(document))
	}
}

func decode(document string) ([]*unstructured.Unstructured, error) {
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(document), &fields); err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, nil
	}
	return flatten(&unstructured.Unstructured{Object: fields})
}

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

// lineError turns the YAML parser's line within a document into the file's.
func lineError(file string, first int, err error) error {
	if _, rest, ok := strings.Cut(err.Error(), "yaml: line "); ok {
		number, cause, _ := strings.Cut(rest, ": ")
		if line, bad := strconv.Atoi(number); bad == nil {
			return fmt.Errorf("%s:%d: %s", file, first+line-1, cause)
		}
	}
	return fmt.Errorf("%s:%d: %w", file, first, err)
}
