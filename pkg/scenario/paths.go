package scenario

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/helmpath"

	"github.com/lifecycle/lifecycle/internal/scenariofile"
	"github.com/lifecycle/lifecycle/internal/userfile"
)

// locate makes a path absolute, from the file that holds it or else from the working directory.
func locate(p scenariofile.Path) string {
	location := filepath.FromSlash(p.Text)
	if !filepath.IsAbs(location) {
		location = filepath.Join(filepath.Dir(p.At.File), location)
	}
	if absolute, err := filepath.Abs(location); err == nil {
		return absolute
	}
	return location
}

func missing(p scenariofile.Path, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return p.At.Errorf("%s: no such file or folder", p.Text)
	}
	return p.At.Errorf("%s: %w", p.Text, userfile.Cause(err))
}

// isRemote reports whether ref is an address, or a chart in one of the user's
// Helm repositories. As in Helm, what is on disk at location comes first.
func isRemote(ref, location string) bool {
	if strings.Contains(ref, "://") {
		return true
	}
	if _, err := os.Stat(location); err == nil {
		return false
	}
	repository, _, found := strings.Cut(ref, "/")
	return found && isHelmRepository(repository)
}

func isHelmRepository(name string) bool {
	type repository struct{ Name string }
	var known struct{ Repositories []repository }
	text, err := os.ReadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	return err == nil && yaml.Unmarshal(text, &known) == nil && slices.Contains(known.Repositories, repository{name})
}
