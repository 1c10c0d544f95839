package appset

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

type gitGenerator struct {
	RepoURL, Revision, PathParamPrefix string
	Directories, Files                 []pathPattern
	Values                             map[string]string
}

type pathPattern struct {
	Path    string
	Exclude bool
}

// git returns a parameter set for each matching folder, or for each object in the matching files.
func (e *expander) git(g gitGenerator) (sets []parameterSet, err error) {
	root, err := e.env.Checkout(g.RepoURL, g.Revision)
	switch {
	case err != nil:
		return nil, under(err, "repoURL")
	case len(g.Directories) > 0:
		sets, err = e.gitDirectories(g, root)
		err = under(err, "directories")
	case len(g.Files) > 0:
		sets, err = e.gitFiles(g, root)
		err = under(err, "files")
	default:
		err = errors.New("a git generator takes directories or files")
	}
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		if err := e.addValues(set.values, g.Values); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// selectPaths returns the sorted paths that find gives for some pattern, and for none that excludes.
func selectPaths(patterns []pathPattern, find func(pattern string) ([]string, error)) ([]string, error) {
	included, excluded := map[string]bool{}, map[string]bool{}
	for _, pattern := range patterns {
		paths, err := find(pattern.Path)
		if err != nil {
			return nil, under(fmt.Errorf("%.200s: %w", pattern.Path, err), "path", pattern.Path)
		}
		for _, found := range paths {
			included[found] = true
			excluded[found] = excluded[found] || pattern.Exclude
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(included)), func(found string) bool { return excluded[found] }), nil
}

func (e *expander) gitDirectories(g gitGenerator, root string) ([]parameterSet, error) {
	paths, err := selectPaths(g.Directories, func(pattern string) ([]string, error) { return fs.Glob(os.DirFS(root), pattern) })
	var sets []parameterSet
	for _, dir := range paths {
		info, statErr := os.Lstat(filepath.Join(root, dir))
		if isHidden := strings.Contains("/"+dir, "/."); statErr == nil && info.IsDir() && !isHidden {
			sets = append(sets, parameterSet{values: e.pathParameters(g.PathParamPrefix, dir, "")})
		}
	}
	return sets, err
}

func (e *expander) gitFiles(g gitGenerator, root string) ([]parameterSet, error) {
	paths, err := selectPaths(g.Files, func(pattern string) ([]string, error) { return listFiles(root, pattern) })
	if err != nil {
		return nil, err
	}
	var sets []parameterSet
	for _, name := range paths {
		file := filepath.Join(root, name)
		objects, err := readObjects(file)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			parameters := map[string]any{}
			if !e.spec.GoTemplate {
				object = untyped(flatten(object))
			}
			maps.Copy(parameters, object)
			maps.Copy(parameters, e.pathParameters(g.PathParamPrefix, path.Dir(name), path.Base(name)))
			sets = append(sets, parameterSet{parameters, []string{file}})
		}
	}
	return sets, nil
}

// wildcards turns a quoted pathspec into a regular expression.
var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]")

// listFiles returns the files that "git ls-files" would for a pathspec, in which * matches a slash too.
func listFiles(root, pathspec string) ([]string, error) {
	pathspec = path.Clean(pathspec)
	literal := pathspec
	if i := strings.IndexAny(pathspec, "*?["); i >= 0 {
		literal = path.Dir(pathspec[:i])
	}
	if !fs.ValidPath(literal) {
		return nil, errors.New("it is outside the repository")
	}
	pattern, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pathspec)) + "$")
	if err != nil {
		return nil, path.ErrBadPattern
	}
	var files []string
	err = fs.WalkDir(os.DirFS(root), literal, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && (literal == pathspec || pattern.MatchString(name)):
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

// readObjects returns the mapping in a YAML or JSON file, or the mappings in its list.
func readObjects(file string) ([]map[string]any, error) {
	text, err := userfile.Read(file)
	if err != nil {
		return nil, err
	}
	var one map[string]any
	if yaml.Unmarshal(text, &one) == nil {
		return []map[string]any{one}, nil
	}
	var several []map[string]any
	if yaml.Unmarshal(text, &several) == nil {
		return several, nil
	}
	if _, err := scenariofile.Documents(file, text); err != nil {
		return nil, err
	}
	return nil, userfile.Position{File: file}.Errorf("it is neither a mapping nor a list of mappings")
}

// pathParameters returns the parameters that describe a folder and, unless its name is empty, a file in it.
func (e *expander) pathParameters(prefix, dir, file string) map[string]any {
	fields := map[string]any{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		fields["filename"] = file
		fields["filenameNormalized"] = normalize(file)
	}
	var segments []any
	for segment := range strings.SplitSeq(dir, "/") {
		segments = append(segments, segment)
	}

	if e.spec.GoTemplate {
		fields["path"] = dir
		fields["segments"] = segments
		if prefix != "" {
			return map[string]any{prefix: map[string]any{"path": fields}}
		}
		return map[string]any{"path": fields}
	}
	name := strings.TrimPrefix(prefix+".path", ".")
	parameters := untyped(flatten(map[string]any{name: fields}))
	parameters[name] = dir
	for i, segment := range segments {
		parameters[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
	return parameters
}
