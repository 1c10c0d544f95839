package repository

import (
	"io/fs"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// referencedPaths returns the symbolic links under root, and the paths that its charts and kustomizations refer to.
func referencedPaths(root string) []string {
	var paths []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			// What cannot be read is skipped here. Loading the chart reports it.
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			paths = append(paths, path)
		case entry.Name() == "Chart.yaml" || entry.Name() == "requirements.yaml":
			paths = append(paths, outsidePathsIn(path, "file://")...)
		case strings.HasPrefix(strings.ToLower(entry.Name()), "kustomization"):
			paths = append(paths, outsidePathsIn(path, "")...)
		}
		return nil
	})
	return paths
}

// outsidePathsIn returns the paths that a YAML file mentions and that lie outside the file's own folder. Only strings that
// start with the prefix count. It looks at every string, whatever its key, because kustomize has many keys that take a path.
func outsidePathsIn(file, prefix string) []string {
	text, err := userfile.Read(file)
	if err != nil {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil
	}
	var paths []string
	for pending := document.Content; len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		pending = append(pending, node.Content...)
		path, hasPrefix := strings.CutPrefix(node.Value, prefix)
		if !hasPrefix {
			continue
		}
		switch {
		case prefix != "" && filepath.IsAbs(path):
			paths = append(paths, path)
		case strings.HasPrefix(filepath.Clean(path), ".."):
			paths = append(paths, filepath.Join(filepath.Dir(file), path))
		}
	}
	return paths
}
