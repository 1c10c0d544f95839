package scenario

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// defaultsFolders returns the folders whose .lifecycle.yaml applies to a target, lowest precedence first: those that enclose
// its chart or its manifests, and then those that enclose the target. file is the target's own scenario file.
func (t target) defaultsFolders(file *scenariofile.File) []string {
	if t.kind == remoteChart {
		return nil
	}
	var folders []string
	switch {
	case file.Chart != nil && file.Chart.Repo == "":
		folders = enclosingFolders(absolutePath(file.Chart.Name))
	case len(file.Manifests) == 1:
		folders = enclosingFolders(absolutePath(file.Manifests[0]))
	}
	folders = ordered.Add(folders, enclosingFolders(t.path)...)
	if t.appFile != "" && gitops.IsWithin(t.appFile, t.path) {
		folders = ordered.Add(folders, enclosingFolders(t.appFile)...)
	}
	return folders
}

// enclosingFolders returns the folders from the root of the git repository down to path.
func enclosingFolders(path string) []string {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	dir := path
	if !info.IsDir() {
		dir = filepath.Dir(path)
	}
	folders := []string{dir}
	for !repository.IsRoot(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		// Outside a repository the search stops below a folder such as /tmp, where any user could leave a file.
		if info, err := os.Stat(dir); err != nil || info.Mode()&os.ModeSticky != 0 {
			break
		}
		folders = append(folders, dir)
	}
	slices.Reverse(folders)
	return folders
}

// readDefaults reads the .lifecycle.yaml of each folder that has one. It returns the paths even with an error.
func readDefaults(folders []string) (files []*scenariofile.File, paths []string, err error) {
	for _, folder := range folders {
		found := existingFiles(folder, ".lifecycle.yaml", ".lifecycle.yml")
		paths = append(paths, found...)
		if len(found) == 0 {
			continue
		}
		if len(found) > 1 {
			second := userfile.Position{File: found[1]}
			return nil, paths, second.Errorf("there is also a .lifecycle.yaml in this folder; keep one of the two")
		}
		file, err := scenariofile.Read(found[0])
		if err != nil {
			return nil, paths, err
		}
		files = append(files, file)
	}
	return files, paths, nil
}
