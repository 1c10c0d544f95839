package gitops

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// KustomizationNames are the names that a kustomization file may have.
var KustomizationNames = konfig.RecognizedKustomizationFileNames()

// inKustomization returns the first mistake in a kustomization file or in the local files that it lists.
// kustomize's own errors give no line, and bury the file's name in a chain of causes.
func (s mistakeSearch) inKustomization(file string) error {
	text, err := userfile.Read(file)
	if err != nil {
		return err
	}
	documents, err := scenariofile.Documents(file, text)
	if err != nil || len(documents) == 0 {
		return err
	}
	root := documents[0]
	if err := cmp.Or(checkUniqueKeys(file, root), checkKustomizationKeys(file, root)); err != nil {
		return err
	}

	for _, key := range []string{"resources", "bases", "components"} {
		for _, entry := range valueOf(root, key).Content {
			if err := checkListedPath(file, entry, s.inResource); err != nil {
				return err
			}
		}
	}
	// A patch need not be a whole object, so only its syntax is checked.
	patches := slices.Clone(valueOf(root, "patchesStrategicMerge").Content)
	for _, patch := range slices.Concat(valueOf(root, "patches").Content, valueOf(root, "patchesJson6902").Content) {
		patches = append(patches, valueOf(patch, "path"))
	}
	for _, entry := range patches {
		if err := checkListedPath(file, entry, CheckSyntax); err != nil {
			return err
		}
	}
	return nil
}

// FindMistakeInResource returns the first mistake in a file or a folder that a kustomization lists, or nil.
func FindMistakeInResource(path string) error {
	return mistakeSearch{visited: map[string]bool{}}.inResource(path)
}

// inResource returns the first mistake in a file or a folder that a kustomization takes objects from.
func (s mistakeSearch) inResource(path string) error {
	if err := s.inPath(path); err != nil {
		return err
	}
	// Unlike Helm and package manifest, kustomize refuses a duplicate key anywhere.
	documents, _ := scenariofile.Documents(path, ReadHead(path)) // inPath has checked the syntax
	for _, document := range documents {
		if err := checkUniqueKeys(path, document); err != nil {
			return err
		}
	}
	return nil
}

// checkKustomizationKeys returns an error for the first top-level key that kustomize does not know or cannot decode.
func checkKustomizationKeys(file string, root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return userfile.Position{File: file, Line: root.Line}.Errorf("a kustomization must be a mapping")
	}
	known := keyTableOf(reflect.TypeFor[types.Kustomization]()).keys[""]
	for pair := range slices.Chunk(root.Content, 2) {
		key := pair[0]
		// Decoding one key at a time shows which of them is at fault.
		alone, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: pair})
		if err != nil {
			continue
		}
		if _, err := scenariofile.Documents(file, alone); err != nil {
			continue // it has an alias of an anchor under another key
		}
		if err := new(types.Kustomization).Unmarshal(alone); err != nil {
			return userfile.Position{File: file, Line: key.Line}.Errorf("%w", cmp.Or(suggest.OneOf("key", key.Value, known), err))
		}
	}
	return nil
}

// checkListedPath checks a file or a folder that a kustomization lists. The path must exist, and the function check must
// accept it. A URL or an inline patch is skipped.
func checkListedPath(kustomization string, entry *yaml.Node, check func(path string) error) error {
	if entry.Kind != yaml.ScalarNode || strings.ContainsAny(entry.Value, ":?\n") || filepath.IsAbs(entry.Value) {
		return nil
	}
	path := filepath.Join(filepath.Dir(kustomization), entry.Value)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return check(path)
	}
	if strings.HasPrefix(entry.Value, "github.com/") { // the one host that kustomize takes without a scheme
		return nil
	}
	return userfile.Position{File: kustomization, Line: entry.Line}.Errorf("%s: no such file or folder", entry.Value)
}

// CheckSyntax returns an error if a file is not valid YAML.
func CheckSyntax(path string) error {
	text, err := userfile.Read(path)
	if err != nil {
		return err
	}
	_, err = scenariofile.Documents(path, text)
	return err
}
