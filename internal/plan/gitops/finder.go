package gitops

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Finder finds what a declaration refers to.
type Finder struct {
	// Objects are searched first, and then the files of the repository.
	Objects []*unstructured.Unstructured
	// StartDir is the folder from which that search begins. With none, there is no search.
	StartDir string
	Sources  []Source
	// TopDir is where it ends outside a repository, if that is above StartDir.
	TopDir string
	// ValuesFromObjectsOnly has valuesFrom take only Objects.
	ValuesFromObjectsOnly bool
}

// folders returns StartDir and those above it in its repository, the nearest first.
func (f Finder) folders() (all []string) {
	root := repository.Root(f.StartDir)
	if root == "" && f.TopDir != "" && strings.HasPrefix(f.StartDir, f.TopDir+string(filepath.Separator)) {
		root = f.TopDir
	}
	root = cmp.Or(root, f.StartDir)
	for dir := f.StartDir; dir != ""; dir = filepath.Dir(dir) {
		if all = append(all, dir); dir == root {
			break
		}
	}
	return all
}

// walk yields the files of the repository, the nearest first, but not the templates and subcharts of charts.
func (f Finder) walk(yield func(path string) bool) {
	searched, more := "", true
	for _, dir := range f.folders() {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // what cannot be read is not found
			switch name := filepath.Base(path); {
			case err != nil:
			case !entry.IsDir():
				if more = yield(path); !more {
					return fs.SkipAll
				}
			case path == searched, path != dir && (name[0] == '.' || name == "node_modules" || name == "vendor"),
				(name == "templates" || name == "charts") && isChart(filepath.Dir(path)):
				return fs.SkipDir
			}
			return nil
		})
		if searched = dir; !more {
			return
		}
	}
}

func isChart(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "Chart.yaml"))
	return err == nil
}

// object returns the object of a kind and name, with its file if it is from the repository. An empty namespace matches any.
func (f Finder) object(kind, namespace, name string) (found *unstructured.Unstructured, file string) {
	is := func(u *unstructured.Unstructured) bool {
		return u.GetKind() == kind && u.GetName() == name && (namespace == "" || cmp.Or(u.GetNamespace(), namespace) == namespace)
	}
	if i := slices.IndexFunc(f.Objects, is); i >= 0 {
		return f.Objects[i], ""
	}
	for path := range f.walk {
		if ext := filepath.Ext(path); ext != ".yaml" && ext != ".yml" {
			continue
		}
		if text, err := userfile.Read(path); err == nil && bytes.Contains(text, []byte(kind)) && bytes.Contains(text, []byte(name)) {
			docs, _ := manifest.Parse(path, string(text)) // not every YAML file is a manifest
			if i := slices.IndexFunc(docs, func(doc manifest.Doc) bool { return is(doc.Unstructured) }); i >= 0 {
				return docs[i].Unstructured, path
			}
		}
	}
	return nil, ""
}

// source returns the folder that the scenario gives for a source, or "".
func (f Finder) source(name string) string {
	for _, s := range f.Sources {
		if regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(s.Name), `\*`, ".*") + "$").MatchString(name) {
			return s.Path
		}
	}
	return ""
}

// inRepository returns where a path of a source's is: in the folder that the scenario gives, or
// else from the root of this repository or from a folder on the way there. It returns "" for nowhere.
func (f Finder) inRepository(source, path string) string {
	roots := f.folders()
	if slices.Reverse(roots); f.source(source) != "" {
		roots = []string{f.source(source)}
	} else if f.StartDir != "" && repository.Root(f.StartDir) == "" && path != "" { // an unpacked archive has its root somewhere above
		for dir := roots[0]; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			roots = append(roots, dir)
		}
	}
	for _, root := range roots {
		if _, err := os.Stat(filepath.Join(root, path)); err == nil && filepath.IsLocal(filepath.Join(".", path)) {
			return filepath.Join(root, path)
		}
	}
	return ""
}

// chartNamed returns the nearest chart of a name: in the folder that the scenario gives for a source, or else in this repository.
func (f Finder) chartNamed(source, name string) string {
	if given := f.source(source); given != "" {
		if f.StartDir = given; isChart(given) || strings.HasSuffix(given, ".tgz") {
			return given
		}
	}
	for path := range f.walk {
		if filepath.Base(path) != "Chart.yaml" {
			continue
		}
		if metadata, err := chartutil.LoadChartfile(path); err == nil && metadata.Name == name {
			return filepath.Dir(path)
		}
	}
	return ""
}

// remoteChart returns a chart of a Helm repository or a registry, whose address may lack its "oci://".
func remoteChart(address, name, version string) Chart {
	if version == "*" {
		version = ""
	}
	if strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://") {
		return Chart{Ref: name, Repo: address, Version: version}
	}
	return Chart{Ref: "oci://" + path.Join(strings.TrimPrefix(address, "oci://"), name), Version: version}
}

const nameItsFolder = `check it out, and name its folder under the scenario's "sources"`
