package scenario

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/helmpath"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// discover returns the targets that one argument names.
func discover(argument, repo string) ([]target, error) {
	if repo != "" || isRemote(argument, argument) {
		t := newTarget(remoteChart, argument)
		t.repo = repo
		return []target{t}, nil
	}
	info, err := os.Stat(argument)
	if err != nil {
		err = missing(scenariofile.Path{Text: argument}, err)
		if repository, name, found := strings.Cut(argument, "/"); found && !strings.ContainsAny(name, "/.") && repository != "" {
			if _, statErr := os.Stat(repository); statErr != nil {
				err = fmt.Errorf("%w, and Helm has no repository named %q (see 'helm repo add', or --repo)", err, repository)
			}
		}
		return nil, err
	}
	location, err := filepath.Abs(argument)
	if err != nil {
		return nil, err
	}
	switch base := filepath.Base(location); {
	case gitops.IsHelmfile(location):
		return []target{newTarget(declarations, location)}, nil
	case info.IsDir():
	case base == "Chart.yaml":
		return []target{newTarget(chartFolder, filepath.Dir(location))}, nil
	case slices.Contains(kustomizationNames, base):
		return []target{newTarget(kustomization, filepath.Dir(location))}, nil
	case isArchiveName(base):
		return []target{newTarget(chartArchive, location)}, nil
	case declaresReleases(location):
		return []target{newTarget(declarations, location)}, nil
	case strings.HasSuffix(stem(base), "values") && !isScenarioFile(location):
		return nil, fmt.Errorf("%s is not a scenario; if it holds values, give it with -f", argument)
	default:
		return []target{newTarget(scenarioFile, location)}, nil
	}

	if own := folderTargets(location); len(own) > 0 && own[0].kind != scenarioFile {
		return own, nil
	}
	w := walker{seen: map[string]bool{}}
	if err := w.walk(location, false); err != nil {
		return nil, err
	}
	if len(w.found) == 0 && declaresReleases(location) {
		return []target{newTarget(declarations, location)}, nil
	} else if named := existing(location, "helmfile.yaml", "helmfile.yaml.gotmpl"); len(w.found) == 0 && named != nil {
		return nil, fmt.Errorf("%s: a helmfile can run commands, so it is read only if it is named itself", userfile.Display(named[0]))
	} else if len(w.found) == 0 {
		return nil, fmt.Errorf("%s: there is no Chart.yaml, scenario.yaml or kustomization.yaml in this folder or below it", argument)
	}
	return w.found, nil
}

func isScenarioFile(path string) bool {
	_, err := scenariofile.Read(path)
	return err == nil
}

// existing returns the paths of those names that dir has.
func existing(dir string, names ...string) []string {
	var files []string
	for _, name := range names {
		// Lstat, so that a broken link is an error later and not a silent omission.
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// folderTargets returns what a folder itself is.
func folderTargets(dir string) []target {
	var targets []target
	for _, file := range existing(dir, scenarioNames...) {
		targets = append(targets, newTarget(scenarioFile, file))
	}
	switch {
	case targets != nil:
		return targets
	case existing(dir, "Chart.yaml") != nil:
		return []target{newTarget(chartFolder, dir)}
	case existing(dir, kustomizationNames...) != nil:
		return []target{newTarget(kustomization, dir)}
	}
	return nil
}

// walker searches a tree, following links.
type walker struct {
	seen  map[string]bool
	found []target
}

// walk searches dir. Inside a target only scenario files count: the charts and
// kustomizations there are its own parts.
func (w *walker) walk(dir string, inside bool) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || w.seen[resolved] {
		return err
	}
	w.seen[resolved] = true
	defer delete(w.seen, resolved) // only a cycle is cut; Load drops what is found twice

	own := folderTargets(dir)
	for _, t := range own {
		if t.kind == scenarioFile || !inside && t.installable() {
			w.found = append(w.found, t)
		}
	}
	inside = inside || own != nil
	isChart := existing(dir, "Chart.yaml") != nil

	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, child := entry.Name(), filepath.Join(dir, entry.Name())
		if name[0] == '.' || name[0] == '_' || name == "node_modules" || name == "vendor" ||
			isChart && (name == "charts" || name == "templates") {
			continue
		}
		if info, err := os.Stat(child); err == nil && info.IsDir() {
			if err := w.walk(child, inside); err != nil {
				return err
			}
		} else if !inside && isArchiveName(name) && !isOtherArchive(child) {
			w.found = append(w.found, newTarget(chartArchive, child))
		}
	}
	return nil
}

func isArchiveName(name string) bool {
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// isOtherArchive reports whether a file is a sound archive of something that is
// not a chart. A damaged one may be a chart, and must not be passed over.
func isOtherArchive(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	const largerThanAnyChart = 128 << 20
	limited := &io.LimitedReader{R: unzipped, N: largerThanAnyChart}
	for archive := tar.NewReader(limited); ; {
		entry, err := archive.Next()
		if err != nil {
			return err == io.EOF || limited.N == 0
		}
		if found, _ := path.Match("*/Chart.yaml", path.Clean(entry.Name)); found {
			return false
		}
	}
}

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
