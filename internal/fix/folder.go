package fix

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// bom stays at the start of a file that has one, and is no part of the text that is edited.
const bom = "\ufeff"

// folder is the folders of some charts or plain manifests, with the edits so far. Their files
// are named as in a report, from the root of the repository. Only Write changes them.
type folder struct {
	// charts gives each one's path, without symbolic links, by its name. It lacks packaged and remote ones.
	charts map[string]string
	// onDisk holds what was first read, by path. All copies of a folder share it.
	onDisk map[string]string
	edited userfile.Overlay
}

func folderOf(s *scenario.Scenario) *folder {
	f := &folder{charts: map[string]string{}, onDisk: map[string]string{}}
	for _, p := range s.Packages() {
		dir := p.Chart.Ref
		if len(p.Manifests) > 0 {
			dir = s.Dir()
		}
		resolved, _ := filepath.EvalSymlinks(dir) // what is not there has none
		if info, err := os.Stat(resolved); err == nil && info.IsDir() && dir != "" && p.Chart.Repo == "" {
			f.charts[repository.Relative(dir)] = resolved
		}
	}
	return f
}

// shares reports whether two folders have a chart in common.
func (f *folder) shares(other *folder) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f.charts)), func(dir string) bool { return slices.Contains(slices.Collect(maps.Values(other.charts)), dir) })
}

// chart is the part of a folder that is one chart's, under a name of folder.charts.
type chart struct {
	*folder
	name string
}

// ReadFile implements edit.Folder.
func (c chart) ReadFile(name string) ([]byte, error) {
	if c.charts[c.name] == "" {
		return nil, errNotNamed
	}
	return c.folder.ReadFile(path.Join(c.name, name))
}

func (f *folder) open(release *record.Release) (edit.Folder, []string) {
	return chart{f, release.Dir}, chart{f, release.Dir}.sources()
}

var errNotNamed = errors.New("the chart is packaged or remote, or was not named")

// path returns where a file really is. It refuses one that a link puts outside its chart.
func (f *folder) path(name string) (string, error) {
	dir, path, nearest := "", "", ""
	for chart, at := range f.charts {
		if inner, err := filepath.Rel(chart, name); err == nil && filepath.IsLocal(inner) && (dir == "" || len(inner) < len(nearest)) {
			dir, path, nearest = at, filepath.Join(at, inner), inner
		}
	}
	if dir == "" {
		return "", errNotNamed
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) { // one to be added
		resolved, err = filepath.EvalSymlinks(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	if err != nil {
		return "", errors.New("there is no such folder")
	} else if resolved != path && !strings.HasPrefix(resolved, dir+string(filepath.Separator)) {
		return "", errors.New("a symbolic link leads out of the folder")
	}
	return resolved, nil
}

// ReadFile implements edit.Folder.
func (f *folder) ReadFile(name string) ([]byte, error) {
	path, err := f.path(name)
	if err != nil {
		return nil, err
	}
	if text, ok := f.edited[path]; ok {
		return []byte(text), nil
	}
	if _, read := f.onDisk[path]; !read {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		f.onDisk[path] = string(data)
	}
	return []byte(strings.TrimPrefix(f.onDisk[path], bom)), nil
}

// sources returns the names of the values and the templates, those that render nothing too.
func (c chart) sources() (names []string) {
	if c.charts[c.name] == "" {
		return nil
	}
	for _, within := range []string{"", "charts/*/", "charts/*/charts/*/"} {
		for _, pattern := range []string{"values.yaml", "templates/*.*", "templates/*/_*"} {
			found, _ := fs.Glob(os.DirFS(c.charts[c.name]), within+pattern) // the patterns are sound
			names = append(names, found...)
		}
	}
	return names
}

// with returns a copy of the folder with further edits.
func (f *folder) with(edits []edit.Edit) (*folder, error) {
	patches, err := edit.Apply(f, edits)
	if err != nil {
		return nil, err
	}
	next := &folder{charts: f.charts, onDisk: f.onDisk, edited: userfile.Overlay{}}
	maps.Copy(next.edited, f.edited)
	for _, p := range patches {
		path, err := f.path(p.File)
		if err != nil {
			return nil, err
		}
		next.edited[path] = p.New
	}
	return next, nil
}

// patches returns the folder's edits, each with the path of its file.
func (f *folder) patches() (all []edit.Patch) {
	for _, path := range slices.Sorted(maps.Keys(f.edited)) {
		p := edit.Patch{File: path, Old: f.onDisk[path], New: f.edited[path]}
		if strings.HasPrefix(p.Old, bom) {
			p.New = bom + p.New
		}
		if p.New != p.Old {
			all = append(all, p)
		}
	}
	return all
}
