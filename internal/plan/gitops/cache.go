package gitops

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/sys/repository"
)

// Cache keeps what was read of the files below some folders, so that many searches read each file only once.
// A nil Cache keeps nothing. It is not safe for concurrent use.
type Cache struct{ trees map[string]*fileTree }

// fileTree holds the files below one folder.
type fileTree struct {
	yamlFiles []string
	byKind    map[string]*objectIndex
	// charts returns the folders of the charts by their names.
	charts func() map[string][]string
	// remotes returns the addresses of the git remotes.
	remotes func() []string
}

// objectIndex holds the objects of one kind.
type objectIndex struct {
	byName map[string][]candidate
	// broken are the files that mention the kind and do not parse.
	broken []string
}

// candidate is an object with the file that defines it.
type candidate struct {
	object *unstructured.Unstructured
	file   string
}

func (c *Cache) tree(root string) *fileTree {
	if c == nil {
		return readTree(root)
	}
	if c.trees == nil {
		c.trees = map[string]*fileTree{}
	}
	if c.trees[root] == nil {
		c.trees[root] = readTree(root)
	}
	return c.trees[root]
}

// readTree lists the YAML files below a folder. It skips what cannot be read.
func readTree(root string) *fileTree {
	tree := &fileTree{byKind: map[string]*objectIndex{}}
	tree.charts = sync.OnceValue(tree.readCharts)
	tree.remotes = sync.OnceValue(func() []string { return repository.Remotes(root) })
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch ext := filepath.Ext(path); {
		case err != nil:
		case entry.IsDir() && path != root && isSkippedDir(path):
			return fs.SkipDir
		case !entry.IsDir() && (ext == ".yaml" || ext == ".yml"):
			tree.yamlFiles = append(tree.yamlFiles, path)
		}
		return nil
	})
	return tree
}

// isSkippedDir reports whether a folder is hidden, or holds dependencies, or a chart's templates or subcharts.
func isSkippedDir(dir string) bool {
	switch name := filepath.Base(dir); name {
	case "node_modules", "vendor":
		return true
	case "templates", "charts":
		return IsChart(filepath.Dir(dir))
	default:
		return strings.HasPrefix(name, ".")
	}
}

func (t *fileTree) readCharts() map[string][]string {
	byName := map[string][]string{}
	for _, path := range t.yamlFiles {
		if filepath.Base(path) != "Chart.yaml" {
			continue
		}
		if metadata, err := chartutil.LoadChartfile(path); err == nil {
			byName[metadata.Name] = append(byName[metadata.Name], filepath.Dir(path))
		}
	}
	return byName
}

func (t *fileTree) objectsOfKind(kind string) *objectIndex {
	if t.byKind[kind] != nil {
		return t.byKind[kind]
	}
	index := &objectIndex{byName: map[string][]candidate{}}
	for _, path := range t.yamlFiles {
		if !bytes.Contains(ReadHead(path), []byte(kind)) {
			continue
		}
		docs, _, err := parseFile(path)
		if err != nil && !IsTemplate(path) {
			index.broken = append(index.broken, path)
		}
		for _, doc := range docs {
			if doc.GetKind() == kind {
				index.byName[doc.GetName()] = append(index.byName[doc.GetName()], candidate{doc.Unstructured, path})
			}
		}
	}
	t.byKind[kind] = index
	return index
}

// mistakeAbout returns the error of the first broken file that seems to define an object, or nil.
func (index *objectIndex) mistakeAbout(kind, name string) error {
	for _, path := range index.broken {
		if seemsToDefine(ReadHead(path), kind, name) {
			_, _, err := parseFile(path)
			return err
		}
	}
	return nil
}

// seemsToDefine reports whether text that does not parse has the lines of an object of a kind and a name.
func seemsToDefine(text []byte, kind, name string) bool {
	var hasKind, hasName bool
	for line := range strings.Lines(string(text)) {
		hasKind = hasKind || strings.TrimRight(line, " \r\n") == "kind: "+kind
		hasName = hasName || strings.TrimSpace(line) == "name: "+name
	}
	return hasKind && hasName
}
