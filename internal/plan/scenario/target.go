package scenario

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/pkg/record"
)

type targetKind int

const (
	scenarioFile targetKind = iota
	chartFolder
	chartArchive
	remoteChart
	kustomization
	// declarations is a file of HelmReleases or Applications, one app of a file or a folder, or a helmfile.
	declarations
)

// target is a chart, a file or a folder that discovery has found. It gives one or more scenarios.
type target struct {
	kind targetKind
	// path is an absolute path, or a remote chart's reference.
	path string
	// repo is the value of --repo, for a remote chart.
	repo string
	// name is the prefix of the names of the target's scenarios.
	name string
	// app is the name of one of the apps that path leads to, and appFile is the file that declares it.
	app, appFile string
	// gaps name the files beside the target whose releases no scenario installs.
	gaps []record.Gap
	// err is a mistake that discovery has already found. It makes the target's scenario invalid.
	err error
}

var scenarioNames = []string{"scenario.yaml", "scenario.yml"}

func newTarget(kind targetKind, path string) target {
	t := target{kind: kind, path: path}
	t.name = t.defaultName()
	return t
}

// defaultName returns the name that the target has unless another target has the same name.
func (t target) defaultName() string {
	name := filepath.Base(t.namePath())
	switch t.kind {
	case chartFolder:
		return cmp.Or(readHeader(filepath.Join(t.path, "Chart.yaml")).Name, name)
	case remoteChart:
		withoutDigest, _, _ := strings.Cut(name, "@")
		return withoutDigest
	}
	return name
}

// namePath returns the path that the target's name is taken from: its folder, or its file without the extension.
func (t target) namePath() string {
	switch {
	case t.app != "":
		return filepath.Join(t.path, t.app)
	case t.kind == scenarioFile && slices.Contains(scenarioNames, filepath.Base(t.path)):
		return filepath.Dir(t.path)
	case t.kind == scenarioFile || t.kind == declarations || isArchiveName(t.path):
		return strings.TrimSuffix(strings.TrimSuffix(t.path, filepath.Ext(t.path)), ".tar")
	}
	return t.path
}

// matchesName reports whether a pattern from "charts" matches the target's name or that of its folder.
func (t target) matchesName(pattern string) bool {
	if t.app != "" { // an entry for "shop" also applies to "shop/staging"
		return glob.Match(pattern, t.app) || glob.Match(pattern+"/*", t.app) || glob.Match(pattern, filepath.Base(t.path))
	}
	return glob.Match(pattern, t.defaultName()) || glob.Match(pattern, filepath.Base(t.namePath()))
}

// nameInDefaults returns a pattern that matchesName accepts, and that tells the target from the others if any does.
func (t target) nameInDefaults() string {
	if t.matchesName(t.name) {
		return t.name
	}
	return cmp.Or(t.app, t.defaultName())
}

// isSameAs reports whether two targets are one, perhaps reached through different links.
func (t target) isSameAs(other target) bool {
	if t.kind != other.kind || t.app != other.app || t.appFile != other.appFile {
		return false
	}
	return t.path == other.path || t.kind != remoteChart && isSameFile(t.path, other.path)
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// inputs returns the target's own path, if it is on disk.
func (t target) inputs() []string {
	if t.kind == remoteChart {
		return nil
	}
	return []string{t.path}
}

// read returns the target's scenario file. For any other target it returns a generated scenario file that just installs the
// target.
func (t target) read() (*scenariofile.File, error) {
	if t.err != nil {
		return nil, t.err
	}
	file := &scenariofile.File{}
	switch t.kind {
	case scenarioFile:
		return scenariofile.Read(t.path)
	case kustomization, declarations:
		file.Manifests = []scenariofile.Path{{Text: t.path}}
		file.App = t.app
	default:
		file.Chart = &scenariofile.Chart{Name: scenariofile.Path{Text: t.path}, Repo: t.repo}
	}
	return file, nil
}

// ciValuesFiles returns the paths of a chart's ci/*-values.yaml files.
func (t target) ciValuesFiles() []string {
	if t.kind != chartFolder {
		return nil
	}
	// filepath.Glob would misread brackets in the chart's own path.
	entries, _ := os.ReadDir(filepath.Join(t.path, "ci"))
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, "-values.yaml") || strings.HasSuffix(name, "-values.yml") {
			files = append(files, filepath.Join(t.path, "ci", name))
		}
	}
	return files
}

// isInstallable returns false for a library chart and a kustomize Component, which can only be included in another chart or
// kustomization.
func (t target) isInstallable() bool {
	switch t.kind {
	case chartFolder:
		return readHeader(filepath.Join(t.path, "Chart.yaml")).Type != "library"
	case kustomization:
		return readHeader(existingFiles(t.path, gitops.KustomizationNames...)[0]).Kind != "Component"
	}
	return true
}

// header holds the keys that discovery reads from a Chart.yaml or a kustomization file.
type header struct{ Name, Type, Kind string }

// readHeader returns an empty header for a broken file. The error comes when the file is read in full.
func readHeader(file string) header {
	var h header
	if text, err := userfile.Read(file); err == nil {
		_ = yaml.Unmarshal(text, &h)
	}
	return h
}
