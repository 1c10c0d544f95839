package scenario

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// defaultsFolders returns the folders whose .lifecycle.yaml applies, the
// farthest first: those around the chart, then those around the scenario file.
func (t target) defaultsFolders(file *scenariofile.File) []string {
	if t.kind == remoteChart {
		return nil
	}
	var folders []string
	if c := file.Chart; c != nil && c.Repo == "" {
		folders = enclosing(locate(c.Name))
	} else if len(file.Manifests) == 1 {
		folders = enclosing(locate(file.Manifests[0]))
	}
	return ordered.Add(folders, enclosing(t.path)...)
}

// enclosing returns the folders from the repository's root down to location.
func enclosing(location string) []string {
	info, err := os.Stat(location)
	if err != nil {
		return nil
	}
	if !info.IsDir() {
		location = filepath.Dir(location)
	}
	folders := []string{location}
	for dir := location; !repository.IsRoot(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// Outside a repository the search ends below a folder such as /tmp,
		// where any user could leave a file.
		if above, err := os.Stat(filepath.Dir(dir)); err != nil || above.Mode()&os.ModeSticky != 0 {
			break
		}
		folders = append(folders, filepath.Dir(dir))
	}
	slices.Reverse(folders)
	return folders
}

// readDefaults returns the folders' files of defaults, and their paths.
func readDefaults(folders []string) (files []*scenariofile.File, paths []string, err error) {
	for _, folder := range folders {
		found := existing(folder, ".lifecycle.yaml", ".lifecycle.yml")
		paths = append(paths, found...)
		if len(found) > 1 {
			return nil, paths, userfile.Position{File: found[1]}.Errorf("there is also a .lifecycle.yaml in this folder; keep one of the two")
		}
		for _, path := range found {
			file, err := scenariofile.Read(path)
			if err != nil {
				return nil, paths, err
			}
			files = append(files, file)
		}
	}
	return files, paths, nil
}
