package gitops

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/glob"
)

// AdviceToAddSource ends the error for a chart or a file that is in another repository.
const AdviceToAddSource = `check it out, and name its folder under the scenario's "sources"`

// Finder finds the objects, charts and files that a declaration refers to.
type Finder struct {
	// Objects are searched before the files of the repository are.
	Objects []*unstructured.Unstructured
	// Nearby, if set, returns one of the objects that are applied along with the declaration, or nil. It is asked next.
	Nearby func(kind, namespace, name string) *unstructured.Unstructured `json:"-"`
	// At is the declaration that is being read.
	At userfile.Position
	// Sources are the local folders that the scenario gives in place of remote sources.
	Sources []Source
	// ArgoCluster is the cluster that the generators of ApplicationSets find.
	ArgoCluster appset.Cluster
	// StartDir is the folder in which the search of files begins. It then widens, one parent at a
	// time, to the root of the git repository. If StartDir is empty, no files are searched.
	StartDir string
	// TopDir is where the search ends if StartDir is not in a git repository. It applies only if StartDir is below it.
	TopDir string
	// ValuesFromObjectsOnly keeps a HelmRelease's valuesFrom from searching files.
	ValuesFromObjectsOnly bool
	// Parents are the folders of the Applications that led to the declaration, as in an app of apps. They show a cycle.
	Parents []string
	// Cache, if set, keeps what was read of the repository's files.
	Cache *Cache `json:"-"`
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

// Root returns the folder at which the search of files ends, or "" if no files are searched.
func (f Finder) Root() string {
	dirs := f.searchDirs()
	if len(dirs) == 0 {
		return ""
	}
	return dirs[len(dirs)-1]
}

// Remotes returns the addresses of the repository's git remotes.
func (f Finder) Remotes() []string {
	if f.StartDir == "" {
		return nil
	}
	return f.Cache.tree(f.Root()).remotes()
}

// IsChart reports whether a folder has a Chart.yaml.
func IsChart(dir string) bool { return Exists(filepath.Join(dir, "Chart.yaml")) }

// Exists reports whether there is a file or a folder at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsWithin reports whether a path is a folder or lies below it. Both must be clean, and both absolute or both relative.
func IsWithin(path, dir string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}

// InNamespace reports whether an object may be in a namespace. An empty namespace, on either side, matches any.
func InNamespace(u *unstructured.Unstructured, namespace string) bool {
	return namespace == "" || u.GetNamespace() == "" || u.GetNamespace() == namespace
}

// KnownObject returns the object of a kind and a name among Objects and Nearby, or nil.
func (f Finder) KnownObject(kind, namespace, name string) *unstructured.Unstructured {
	for _, u := range f.Objects {
		if u.GetKind() == kind && u.GetName() == name && InNamespace(u, namespace) {
			return u
		}
	}
	if f.Nearby == nil {
		return nil
	}
	return f.Nearby(kind, namespace, name)
}

// FindObject returns the object of a kind and a name, or nil. file is set if the object is not a known one, and was found by
// a search of the repository, which makes it a guess. A file in StartDir wins over the others.
//
// It is an error if two files define the object differently, or if none does and one that seems to does not parse.
func (f Finder) FindObject(kind, namespace, name string) (object *unstructured.Unstructured, file string, err error) {
	if known := f.KnownObject(kind, namespace, name); known != nil || f.StartDir == "" {
		return known, "", nil
	}
	index := f.Cache.tree(f.Root()).objectsOfKind(kind)
	candidates := slices.DeleteFunc(slices.Clone(index.byName[name]), func(c candidate) bool {
		return !InNamespace(c.object, namespace)
	})
	if len(candidates) == 0 {
		return nil, "", index.mistakeAbout(kind, name)
	}
	isElsewhere := func(c candidate) bool { return filepath.Dir(c.file) != f.StartDir }
	if beside := slices.DeleteFunc(slices.Clone(candidates), isElsewhere); len(beside) > 0 {
		candidates = beside
	}
	first := candidates[0]
	for _, other := range candidates[1:] {
		if kind != "Namespace" && !HaveSameContent(first.object, other.object) {
			const format = `both %s and %s define %s/%s; name the folder of one cluster, or give it under the scenario's "objects"`
			return nil, "", fmt.Errorf(format, userfile.Display(first.file), userfile.Display(other.file), kind, name)
		}
	}
	return first.object, first.file, nil
}

// HaveSameContent reports whether two objects differ at most in their metadata.
func HaveSameContent(a, b *unstructured.Unstructured) bool {
	for _, key := range []string{"spec", "data", "stringData", "binaryData"} {
		if !reflect.DeepEqual(a.Object[key], b.Object[key]) {
			return false
		}
	}
	return true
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
	if root := f.FindRoot(source, path); root != "" {
		return filepath.Join(root, path)
	}
	return ""
}

// FindRoot returns the folder from which FindPath takes a path, or "".
func (f Finder) FindRoot(source, path string) string {
	if !filepath.IsLocal(filepath.Join(".", path)) {
		return ""
	}
	for _, root := range f.possibleRoots(source, path) {
		if Exists(filepath.Join(root, path)) {
			return root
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

// FindChart returns the first result of FindCharts, or "".
func (f Finder) FindChart(source, name string) string {
	return cmp.Or(f.FindCharts(source, name)...)
}

// FindCharts returns the paths of the charts with a name in the folder that the scenario gives for the source, or else in
// the repository.
func (f Finder) FindCharts(source, name string) []string {
	dir := cmp.Or(f.SourceDir(source), f.Root())
	switch {
	case dir == "":
		return nil
	case f.SourceDir(source) != "" && (IsChart(dir) || strings.HasSuffix(dir, ".tgz")):
		return []string{dir}
	}
	return f.Cache.tree(dir).charts()[name]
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
