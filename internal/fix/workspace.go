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

// byteOrderMark is removed from a file's text before editing, and put back in the patch.
const byteOrderMark = "\ufeff"

var errNotEditable = errors.New("the chart is packaged or remote, or was not named")

// workspace gives access to the folders of some charts or plain manifests, and keeps the edits made so far in memory. As in a
// report, the name of a chart or a file is its path relative to the root of the repository.
type workspace struct {
	// charts maps each chart's name to its path without symbolic links. It lacks packaged and remote charts.
	charts map[string]string
	// onDisk holds each file's text as it was first read, by path. All copies of a workspace share it.
	onDisk map[string]string
	edited userfile.Overlay
}

// newWorkspace returns the workspace of some scenarios. It includes any edits that the scenarios already carry.
func newWorkspace(scenarios ...*scenario.Scenario) *workspace {
	w := &workspace{charts: map[string]string{}, onDisk: map[string]string{}, edited: userfile.Overlay{}}
	for _, s := range scenarios {
		for _, p := range s.Packages() {
			if name, dir := folderOf(s, p); dir != "" {
				w.charts[name] = dir
			}
			maps.Copy(w.edited, p.Edited)
		}
	}
	return w
}

// folderOf returns the name and the path of a package's folder. The path is empty for a packaged or remote chart.
func folderOf(s *scenario.Scenario, p scenario.Package) (name, resolved string) {
	dir := p.Chart.Ref
	if p.IsPlain() {
		dir = s.PlainDir(p)
	}
	resolved, _ = filepath.EvalSymlinks(dir) // This fails for a URL, and so does os.Stat below.
	info, err := os.Stat(resolved)
	if err != nil || !info.IsDir() || dir == "" || p.Chart.Repo != "" {
		return "", ""
	}
	return repository.Relative(dir), resolved
}

func (w *workspace) sharesChartWith(other *workspace) bool {
	theirs := slices.Collect(maps.Values(other.charts))
	return slices.ContainsFunc(slices.Collect(maps.Values(w.charts)), func(dir string) bool { return slices.Contains(theirs, dir) })
}

// readAll reads the values and the templates now, so that Write can tell if one changes while the scenarios run.
func (w *workspace) readAll() {
	for name := range w.charts {
		folder := chartFolder{w, name}
		for _, source := range folder.sources() {
			_, _ = folder.ReadFile(source) // an edit to a file that cannot be read is refused later
		}
	}
}

// chartFolder is one chart of a workspace.
type chartFolder struct {
	workspace *workspace
	name      string
}

// ReadFile implements edit.Folder.
func (c chartFolder) ReadFile(name string) ([]byte, error) {
	if c.workspace.charts[c.name] == "" {
		return nil, errNotEditable
	}
	return c.workspace.ReadFile(path.Join(c.name, name))
}

// sources returns the names of the chart's values and templates, also of those that render nothing or that an edit has added.
func (c chartFolder) sources() (names []string) {
	dir := c.workspace.charts[c.name]
	if dir == "" {
		return nil
	}
	for _, subchart := range []string{"", "charts/*/", "charts/*/charts/*/"} {
		for _, pattern := range []string{"values.yaml", "templates/*.*", "templates/*/_*"} {
			found, _ := fs.Glob(os.DirFS(dir), subchart+pattern) // the patterns are valid
			names = append(names, found...)
		}
	}
	for file := range c.workspace.edited {
		if name, within := relativeTo(dir, file); within && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// relativeTo returns a file's path relative to dir, and whether the file lies within dir.
func relativeTo(dir, file string) (name string, within bool) {
	name, err := filepath.Rel(dir, file)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// open gives edit.FromDisk the files of a recorded release.
func (w *workspace) open(release *record.Release) (edit.Folder, []string) {
	folder := chartFolder{w, release.Dir}
	return folder, folder.sources()
}

// pathOf returns a file's path on disk, with symbolic links resolved. It returns an error if a
// link leads out of the file's chart.
func (w *workspace) pathOf(name string) (string, error) {
	// One chart may lie within another. The innermost one counts.
	var dir, inner string
	for chart, at := range w.charts {
		if relative, within := relativeTo(chart, name); within && (dir == "" || len(relative) < len(inner)) {
			dir, inner = at, relative
		}
	}
	if dir == "" {
		return "", errNotEditable
	}
	written := filepath.Join(dir, inner)
	resolved, err := filepath.EvalSymlinks(written)
	if errors.Is(err, fs.ErrNotExist) { // it is a file to be added
		resolved, err = filepath.EvalSymlinks(filepath.Dir(written))
		resolved = filepath.Join(resolved, filepath.Base(written))
	}
	if err != nil {
		return "", errors.New("there is no such folder")
	}
	if _, within := relativeTo(dir, resolved); !within {
		return "", errors.New("a symbolic link leads out of the folder")
	}
	return resolved, nil
}

// ReadFile implements edit.Folder.
func (w *workspace) ReadFile(name string) ([]byte, error) {
	file, err := w.pathOf(name)
	if err != nil {
		return nil, err
	}
	if text, isEdited := w.edited[file]; isEdited {
		return []byte(text), nil
	}
	if _, wasRead := w.onDisk[file]; !wasRead {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		w.onDisk[file] = string(data)
	}
	return []byte(strings.TrimPrefix(w.onDisk[file], byteOrderMark)), nil
}

// with returns a copy of the workspace with further edits.
func (w *workspace) with(edits []edit.Edit) (*workspace, error) {
	patches, err := edit.Apply(w, edits)
	if err != nil {
		return nil, err
	}
	next := &workspace{charts: w.charts, onDisk: w.onDisk, edited: maps.Clone(w.edited)}
	for _, patch := range patches {
		file, err := w.pathOf(patch.File)
		if err != nil {
			return nil, err
		}
		next.edited[file] = patch.New
	}
	return next, nil
}

// editedIn returns the files in a chart's folder that differ from those of an earlier
// workspace, as paths relative to that folder.
func (w *workspace) editedIn(dir string, earlier *workspace) (names []string) {
	for _, file := range slices.Sorted(maps.Keys(w.edited)) {
		if name, within := relativeTo(dir, file); within && dir != "" && w.edited[file] != earlier.edited[file] {
			names = append(names, name)
		}
	}
	return names
}

// patches returns the workspace's edits, each with the path of its file.
func (w *workspace) patches() (all []edit.Patch) {
	for _, file := range slices.Sorted(maps.Keys(w.edited)) {
		patch := edit.Patch{File: file, Old: w.onDisk[file], New: w.edited[file]}
		if strings.HasPrefix(patch.Old, byteOrderMark) {
			patch.New = byteOrderMark + patch.New
		}
		if patch.New != patch.Old {
			all = append(all, patch)
		}
	}
	return all
}
