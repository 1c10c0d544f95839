package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/argocd"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/helmfile"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// discover returns the targets that one PATH argument names.
func (l *loader) discover(argument string) ([]target, error) {
	repo := l.flags.Repo
	if repo != "" || isRemoteChart(argument, argument) {
		t := newTarget(remoteChart, argument)
		t.repo = repo
		return []target{t}, nil
	}
	info, err := os.Stat(argument)
	if err != nil {
		return nil, missingArgumentError(argument, err)
	}
	path, err := filepath.Abs(argument)
	if err != nil {
		return nil, err
	}
	switch {
	case helmfile.Is(path):
		return []target{newTarget(declarations, path)}, nil
	case info.IsDir():
		return l.discoverInFolder(argument, path)
	}
	t, err := fileTarget(argument, path)
	if err != nil {
		return nil, err
	}
	if t.kind == declarations || t.kind == kustomization {
		return l.splitIntoApps(t.path, []target{t}), nil
	}
	return []target{t}, nil
}

// missingArgumentError says that a PATH cannot be found. For one that looks like
// REPOSITORY/CHART, it adds that Helm has no such repository either.
func missingArgumentError(argument string, statErr error) error {
	err := pathError(scenariofile.Path{Text: argument}, statErr)
	repository, name, hasSlash := strings.Cut(argument, "/")
	looksLikeChartName := hasSlash && repository != "" && !strings.ContainsAny(name, "/.")
	if looksLikeChartName && !exists(repository) {
		return fmt.Errorf("%w, and Helm has no repository named %q (see 'helm repo add', or --repo)", err, repository)
	}
	return err
}

// fileTarget returns the target of a file that the user named. path is the argument made absolute.
func fileTarget(argument, path string) (target, error) {
	switch name := filepath.Base(path); {
	case name == "Chart.yaml":
		return newTarget(chartFolder, filepath.Dir(path)), nil
	case slices.Contains(gitops.KustomizationNames, name):
		return newTarget(kustomization, filepath.Dir(path)), nil
	case isArchiveName(name):
		return newTarget(chartArchive, path), nil
	case gitops.InspectFile(path).DeclaresReleases:
		return newTarget(declarations, path), nil
	case strings.HasSuffix(stem(name), "values") && !isScenarioFile(path):
		return target{}, fmt.Errorf("%s is not a scenario; if it holds values, give it with -f", argument)
	}
	return newTarget(scenarioFile, path), nil
}

func isScenarioFile(path string) bool {
	_, err := scenariofile.Read(path)
	return err == nil
}

const helmfileNotRead = "a helmfile can run commands, so it is read only if it is named itself"

// discoverInFolder returns the targets in and below a folder that the user named. dir is the argument made absolute.
func (l *loader) discoverInFolder(argument, dir string) ([]target, error) {
	switch own := folderTargets(dir); {
	case len(own) > 0 && own[0].kind == chartFolder && (l.flags.setsValues() || argocd.RenderRoot(dir) == nil):
		return own, nil
	case len(own) > 0 && own[0].kind != scenarioFile:
		return l.splitIntoApps(dir, own), nil
	}
	search := folderSearch{ancestors: map[string]bool{}}
	if err := search.walk(dir, false); err != nil {
		return nil, err
	}
	if targets := l.splitIntoApps(dir, search.targets); len(targets) > 0 {
		targets = noteNotInstalled(targets, search.helmfiles, helmfileNotRead)
		return append(targets, search.brokenHelmfiles()...), nil
	}

	for _, file := range search.helmfiles {
		if err := helmfile.CheckSyntax(file); err != nil {
			return nil, err
		}
	}
	if len(search.helmfiles) > 0 {
		first := userfile.Position{File: search.helmfiles[0]}
		return nil, first.Errorf(helmfileNotRead)
	}
	// A file may have gone unrecognized only because of a syntax error, so such an error is reported first.
	for _, file := range search.looseManifests {
		if err := gitops.CheckSyntax(file); err != nil && !gitops.IsTemplate(file) {
			return nil, err
		}
	}
	const wanted = "Chart.yaml, scenario.yaml or kustomization.yaml"
	return nil, fmt.Errorf("%s: there is no %s in this folder or below it, and no HelmRelease or Application", argument, wanted)
}

// folderTargets returns the targets directly in a folder, ignoring subfolders: its scenario files, or else its chart or its
// kustomization.
func folderTargets(dir string) []target {
	var targets []target
	for _, file := range existingFiles(dir, scenarioNames...) {
		targets = append(targets, newTarget(scenarioFile, file))
	}
	switch {
	case targets != nil:
		return targets
	case hasChartFile(dir):
		return []target{newTarget(chartFolder, dir)}
	case existingFiles(dir, gitops.KustomizationNames...) != nil:
		return []target{newTarget(kustomization, dir)}
	}
	return nil
}

// folderSearch collects what a tree of folders holds. It follows symbolic links.
type folderSearch struct {
	// ancestors holds the folders that are being walked, with symbolic links resolved, to detect a cycle. A folder that two
	// links lead to is walked twice, and Load drops the duplicates.
	ancestors map[string]bool

	targets []target
	// looseManifests and helmfiles are the YAML and JSON files that are in no target's folder.
	looseManifests []string
	helmfiles      []string
}

// walk searches dir. insideTarget is true below a chart, a kustomization or a scenario file's folder.
// Only scenario files count there, because other charts and kustomizations are parts of that target.
func (s *folderSearch) walk(dir string, insideTarget bool) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || s.ancestors[resolved] {
		return err
	}
	s.ancestors[resolved] = true
	defer delete(s.ancestors, resolved)

	own := folderTargets(dir)
	for _, t := range own {
		if t.kind == scenarioFile || !insideTarget && t.isInstallable() {
			s.targets = append(s.targets, t)
		}
	}
	return s.walkEntries(dir, insideTarget || own != nil)
}

func (s *folderSearch) walkEntries(dir string, insideTarget bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	isChart := hasChartFile(dir)
	for _, entry := range entries {
		if isSkipped(entry.Name(), isChart) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		isHelmfile := helmfile.Is(path)
		if isHelmfile && !insideTarget {
			s.helmfiles = append(s.helmfiles, path)
		}
		switch {
		case isFolder(path):
			if err := s.walk(path, insideTarget); err != nil {
				return err
			}
		case !insideTarget && !isHelmfile:
			s.addLooseFile(path)
		}
	}
	return nil
}

// isSkipped reports whether the search leaves out an entry of a folder. inChart is true if that folder is a chart.
func isSkipped(name string, inChart bool) bool {
	switch name {
	case "node_modules", "vendor":
		return true
	case "charts", "templates":
		return inChart
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// addLooseFile notes a file that is in no target's folder.
func (s *folderSearch) addLooseFile(path string) {
	switch {
	case isArchiveName(path) && !isArchiveWithoutChart(path):
		s.targets = append(s.targets, newTarget(chartArchive, path))
	case gitops.IsManifestName(path):
		s.looseManifests = append(s.looseManifests, path)
	}
}

// brokenHelmfiles returns an invalid target for each helmfile that has a mistake. A search runs no helmfile, but a mistake in
// one must not go unnoticed.
func (s *folderSearch) brokenHelmfiles() []target {
	var broken []target
	for _, file := range s.helmfiles {
		t := newTarget(declarations, file)
		if t.err = helmfile.CheckSyntax(file); t.err != nil {
			broken = append(broken, t)
		}
	}
	return broken
}
