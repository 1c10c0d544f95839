package gitops

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/text/glob"
)

// AdviceToAddSource ends the error for a chart or a file that is in another repository.
const AdviceToAddSource = `check it out, and name its folder under the scenario's "sources"`

// Finder finds the objects, charts and files that a declaration refers to.
type Finder struct {
	// Objects are searched before the files of the repository are.
	Objects []*unstructured.Unstructured
	// Sources are the local folders that the scenario gives in place of remote sources.
	Sources []Source
	// StartDir is the folder in which the search of files begins. It then widens, one parent at a
	// time, to the root of the git repository. If StartDir is empty, no files are searched.
	StartDir string
	// TopDir is where the search ends if StartDir is not in a git repository. It applies only if StartDir is below it.
	TopDir string
	// ValuesFromObjectsOnly keeps a HelmRelease's valuesFrom from searching files.
	ValuesFromObjectsOnly bool
	// Parents are the folders of the Applications that led to the declaration, as in an app of apps. They show a cycle.
	Parents []string
}

// searchDirs returns StartDir and its parents up to the root of the search, nearest first.
func (f Finder) searchDirs() []string {
	if f.StartDir == "" {
		return nil
	}
	root := repository.Root(f.StartDir)
	isBelowTop := f.TopDir != "" && strings.HasPrefix(f.StartDir, f.TopDir+string(filepath.Separator))
	if root == "" && isBelowTop {
		root = f.TopDir
	}
	root = cmp.Or(root, f.StartDir)

	dirs := []string{f.StartDir}
	for dir := f.StartDir; dir != root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

// files yields the paths of the repository's files, nearest to StartDir first. It skips what cannot be read.
func (f Finder) files(yield func(path string) bool) {
	alreadySearched := ""
	stopped := false
	for _, dir := range f.searchDirs() {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return nil
			case entry.IsDir() && (path == alreadySearched || path != dir && isSkippedDir(path)):
				return fs.SkipDir
			case !entry.IsDir() && !yield(path):
				stopped = true
				return fs.SkipAll
			}
			return nil
		})
		if stopped {
			return
		}
		alreadySearched = dir
	}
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

// IsChart reports whether a folder has a Chart.yaml.
func IsChart(dir string) bool { return Exists(filepath.Join(dir, "Chart.yaml")) }

// Exists reports whether there is a file or a folder at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// FindObject returns the object of a kind and a name, or nil. An empty namespace, on either side, matches any.
// file is set if the object comes from a file of the repository. If the object is not found,
// and a file that seems to hold it does not parse, the error is that file's.
func (f Finder) FindObject(kind, namespace, name string) (object *unstructured.Unstructured, file string, err error) {
	matches := func(u *unstructured.Unstructured) bool {
		inNamespace := namespace == "" || u.GetNamespace() == "" || u.GetNamespace() == namespace
		return u.GetKind() == kind && u.GetName() == name && inNamespace
	}
	if i := slices.IndexFunc(f.Objects, matches); i >= 0 {
		return f.Objects[i], "", nil
	}
	var firstMistake error
	for path := range f.files {
		if ext := filepath.Ext(path); ext != ".yaml" && ext != ".yml" {
			continue
		}
		text := ReadHead(path)
		if !bytes.Contains(text, []byte(kind)) || !bytes.Contains(text, []byte(name)) {
			continue
		}
		docs, _, err := parseFile(path)
		if err != nil && seemsToDefine(text, kind, name) && !IsTemplate(path) {
			firstMistake = cmp.Or(firstMistake, err)
		}
		for _, doc := range docs {
			if matches(doc.Unstructured) {
				return doc.Unstructured, path, nil
			}
		}
	}
	return nil, "", firstMistake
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

// SourceDir returns the folder that the scenario gives for a source, or "".
func (f Finder) SourceDir(source string) string {
	for _, s := range f.Sources {
		if glob.Match(s.Name, source) {
			return s.Path
		}
	}
	return ""
}

// FindPath returns the local path of a file or a folder that a declaration names from the root of a source.
// It returns "" if there is none.
func (f Finder) FindPath(source, path string) string {
	if !filepath.IsLocal(filepath.Join(".", path)) {
		return ""
	}
	for _, root := range f.possibleRoots(source, path) {
		if Exists(filepath.Join(root, path)) {
			return filepath.Join(root, path)
		}
	}
	return ""
}

// possibleRoots returns the folders that could be the root of a source, likeliest first: the folder
// that the scenario gives, or else the root of this repository and each folder from there to StartDir.
func (f Finder) possibleRoots(source, path string) []string {
	if dir := f.SourceDir(source); dir != "" {
		return []string{dir}
	}
	roots := f.searchDirs()
	slices.Reverse(roots)
	// An unpacked archive of a repository has no .git, so its root may be any folder above.
	if f.StartDir != "" && repository.Root(f.StartDir) == "" && path != "" {
		for dir := roots[0]; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			roots = append(roots, dir)
		}
	}
	return roots
}

// FindChart returns the path of the nearest chart with a name, or "". It searches from the
// folder that the scenario gives for the source, or else from StartDir.
func (f Finder) FindChart(source, name string) string {
	if dir := f.SourceDir(source); dir != "" {
		if IsChart(dir) || strings.HasSuffix(dir, ".tgz") {
			return dir
		}
		f.StartDir = dir
	}
	for path := range f.files {
		if filepath.Base(path) != "Chart.yaml" {
			continue
		}
		if metadata, err := chartutil.LoadChartfile(path); err == nil && metadata.Name == name {
			return filepath.Dir(path)
		}
	}
	return ""
}

// RemoteChart returns a chart in a Helm repository or an OCI registry. A registry's address may lack its "oci://".
func RemoteChart(address, name, version string) Chart {
	if version == "*" {
		version = ""
	}
	if strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://") {
		return Chart{Ref: name, Repo: address, Version: version}
	}
	return Chart{Ref: "oci://" + path.Join(strings.TrimPrefix(address, "oci://"), name), Version: version}
}
