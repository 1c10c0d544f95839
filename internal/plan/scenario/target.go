package scenario

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/glob"
)

type targetKind int

const (
	scenarioFile targetKind = iota
	chartFolder
	chartArchive
	remoteChart
	kustomization
	// declarations are HelmReleases or Applications in a file or a folder, or a helmfile.
	declarations
)

// target is something that yields scenarios.
type target struct {
	kind targetKind
	// path is absolute, or a remote chart's reference.
	path string
	repo string
	name string
}

var (
	scenarioNames      = []string{"scenario.yaml", "scenario.yml"}
	kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
)

func (t target) same(other target) bool {
	return t.kind == other.kind && (t.path == other.path || t.kind != remoteChart && sameFile(t.path, other.path))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// place is the path that a target is named after.
func (t target) place() string {
	switch {
	case t.kind == scenarioFile && slices.Contains(scenarioNames, filepath.Base(t.path)):
		return filepath.Dir(t.path)
	case t.kind == scenarioFile || t.kind == declarations || isArchiveName(t.path):
		return strings.TrimSuffix(strings.TrimSuffix(t.path, filepath.Ext(t.path)), ".tar")
	}
	return t.path
}

func (t target) inputs() []string {
	if t.kind == remoteChart {
		return nil
	}
	return []string{t.path}
}

// read returns the target's scenario file, or the one that it stands for.
func (t target) read() (*scenariofile.File, error) {
	file := &scenariofile.File{}
	switch t.kind {
	case scenarioFile:
		return scenariofile.Read(t.path)
	case kustomization, declarations:
		file.Manifests = []scenariofile.Path{{Text: t.path}}
	default:
		file.Chart = &scenariofile.Chart{Name: scenariofile.Path{Text: t.path}, Repo: t.repo}
	}
	return file, nil
}

// called reports whether a glob matches the target's name or its folder's.
func (t target) called(pattern string) bool {
	return slices.ContainsFunc([]string{newTarget(t.kind, t.path).name, filepath.Base(t.place())}, func(name string) bool {
		return glob.Match(pattern, name)
	})
}

// declaresReleases reports whether a file, or one in a folder, has a HelmRelease or an Application.
func declaresReleases(path string) bool {
	set, err := manifest.Load(path, []string{path})
	if err == nil {
		return slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return gitops.DeclaresRelease(doc.Unstructured) })
	}
	text, _ := userfile.Read(path) // so that a slip in such a file is told as one
	return declaration.Match(text)
}

var declaration = regexp.MustCompile(`(?m)^kind: *(HelmRelease|Application)\s*$`)

// ciValues returns a chart's ci/*-values.yaml files.
func (t target) ciValues() []string {
	if t.kind != chartFolder {
		return nil
	}
	// Not a glob: the chart's own path may hold brackets.
	entries, _ := os.ReadDir(filepath.Join(t.path, "ci"))
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, "-values.yaml") || strings.HasSuffix(name, "-values.yml") {
			files = append(files, filepath.Join(t.path, "ci", name))
		}
	}
	return files
}

func newTarget(kind targetKind, location string) target {
	t := target{kind: kind, path: location}
	t.name = filepath.Base(t.place())
	switch kind {
	case chartFolder:
		t.name = cmp.Or(readHeader(filepath.Join(location, "Chart.yaml")).Name, t.name)
	case remoteChart:
		t.name, _, _ = strings.Cut(t.name, "@")
	}
	return t
}

// header is what discovery reads of a Chart.yaml or a kustomization.
type header struct{ Name, Type, Kind string }

// readHeader ignores a broken file, on which the installer has more to say.
func readHeader(file string) (h header) {
	if text, err := userfile.Read(file); err == nil {
		_ = yaml.Unmarshal(text, &h)
	}
	return h
}

// installable is false for what exists only to be included by something else.
func (t target) installable() bool {
	switch t.kind {
	case chartFolder:
		return readHeader(filepath.Join(t.path, "Chart.yaml")).Type != "library"
	case kustomization:
		return readHeader(existing(t.path, kustomizationNames...)[0]).Kind != "Component"
	}
	return true
}
