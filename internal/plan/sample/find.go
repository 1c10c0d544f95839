package sample

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// Annotation is the annotation of Chart.yaml in which a chart lists examples of its custom resources.
const Annotation = "artifacthub.io/crdsExamples"

// Example is a custom resource that somebody wrote.
type Example struct {
	Object *unstructured.Unstructured
	// From is the file that holds it, or Annotation.
	From string
	// Given is set if the user chose it.
	Given bool
}

// InAnnotation returns the examples in a value of Annotation.
func InAnnotation(value string) ([]Example, error) {
	var objects []map[string]any
	if err := yaml.Unmarshal([]byte(value), &objects); err != nil {
		return nil, fmt.Errorf("the annotation %s in Chart.yaml is not a list of objects: %w", Annotation, err)
	}
	var examples []Example
	for _, fields := range objects {
		if u := (&unstructured.Unstructured{Object: fields}); u.GetKind() != "" {
			examples = append(examples, Example{Object: u, From: Annotation})
		}
	}
	return examples, nil
}

// usualFolders are where repositories keep their examples, the most trusted first.
var usualFolders = []string{
	"config/samples", "examples", "example", "samples", "config/examples", "deploy/examples", "deploy/samples", "docs/examples",
}

const (
	// maxFiles bounds the files that are read in one folder of examples, and maxFileSize the size of each.
	maxFiles    = 2000
	maxFileSize = 1 << 20
	// levelsWithoutRepository is how many parents of a chart's folder are searched if it is in no repository.
	levelsWithoutRepository = 2
)

// InRepository returns the examples of some kinds in the usual folders below dir and below each of its parents, up to the root of
// its repository. Nearer folders come first, and within a folder smaller files, since they depend on less. Such folders also hold
// templates and fragments, so a file that cannot be read as objects is passed over.
func InRepository(dir string, kinds []string) []Example {
	var examples []Example
	root := repository.Root(dir)
	for level := 0; ; level++ {
		for _, folder := range usualFolders {
			for _, path := range manifestsIn(filepath.Join(dir, folder)) {
				examples = append(examples, inFile(path, cmp.Or(root, dir), kinds)...)
			}
		}
		if dir == root || root == "" && level == levelsWithoutRepository || dir == filepath.Dir(dir) {
			return examples
		}
		dir = filepath.Dir(dir)
	}
}

// manifestsIn returns the YAML and JSON files below a folder, the smallest first. It follows no symbolic link.
func manifestsIn(folder string) []string {
	var paths []string
	sizes := map[string]int64{}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // the function returns no error
		if len(paths) >= maxFiles {
			return fs.SkipAll
		}
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
		if err != nil || !entry.Type().IsRegular() || !isManifest {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			paths = append(paths, path)
			sizes[path] = info.Size()
		}
		return nil
	})
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	return paths
}

// inFile returns a file's objects of some kinds. It names the file relative to base.
func inFile(path, base string, kinds []string) []Example {
	text, err := userfile.ReadUpTo(path, maxFileSize)
	if err != nil || !prose.Mentions(string(text), kinds...) {
		return nil
	}
	docs, err := manifest.Parse(path, string(text))
	if err != nil {
		return nil
	}
	name, _ := filepath.Rel(base, path) // path is below base
	var examples []Example
	for _, doc := range docs {
		if slices.Contains(kinds, kube.ObjectKind(doc.Unstructured).Kind) {
			examples = append(examples, Example{Object: doc.Unstructured, From: filepath.ToSlash(name)})
		}
	}
	return examples
}
