package fix

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/edit"
	"github.com/lifecycle/lifecycle/internal/userfile"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

// bom stays at the start of a file that has one, and is no part of the text that is edited.
const bom = "\ufeff"

// folder is a chart's, or that of plain manifests, with the edits so far. Only Write changes its files.
type folder struct {
	// dir has no symbolic links. It is empty for a packaged or remote chart.
	dir string
	// onDisk holds what was first read, by path. All copies of a folder share it.
	onDisk map[string]string
	edited userfile.Edited
}

func folderOf(s *scenario.Scenario) *folder {
	dir := s.Chart.Ref
	if len(s.Manifests) > 0 {
		dir = s.Dir()
	}
	f := &folder{onDisk: map[string]string{}}
	if info, err := os.Stat(dir); err == nil && info.IsDir() && s.Chart.Repo == "" {
		f.dir, _ = filepath.EvalSymlinks(dir) // without it, nothing is edited
	}
	return f
}

// path returns where a file really is. It refuses one that a link puts outside the folder.
func (f *folder) path(name string) (string, error) {
	if f.dir == "" {
		return "", errors.New("the chart is packaged or remote")
	}
	path := filepath.Join(f.dir, filepath.FromSlash(name))
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) { // one to be added
		resolved, err = filepath.EvalSymlinks(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	if err != nil {
		return "", errors.New("there is no such folder")
	} else if resolved != path && !strings.HasPrefix(resolved, f.dir+string(filepath.Separator)) {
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
func (f *folder) sources() (names []string) {
	if f.dir == "" {
		return nil
	}
	for _, chart := range []string{"", "charts/*/", "charts/*/charts/*/"} {
		for _, pattern := range []string{"values.yaml", "templates/*.*", "templates/*/_*"} {
			found, _ := fs.Glob(os.DirFS(f.dir), chart+pattern) // the patterns are sound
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
	next := &folder{dir: f.dir, onDisk: f.onDisk, edited: userfile.Edited{}}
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
