package scenario

import (
	"cmp"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/apps"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/helmfile"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// expandDeclarations returns the releases that the HelmReleases, Applications and helmfiles among a package's manifests
// declare or lead to, and all that must be installed before them. If there are none, the package itself is the one release.
// installer, if set, overrides the installer that each declaration implies.
func (r *resolver) expandDeclarations(s *Scenario, p Package, installer string) (prerequisites, releases []Package) {
	if r.err != nil {
		return nil, nil
	}
	declared := r.readHelmfiles(p.Manifests)
	plainPaths := slices.DeleteFunc(slices.Clone(p.Manifests), helmfile.Is)
	app := r.findApp(s, p, plainPaths)
	if app == nil {
		app = r.plainApp(s, plainPaths, declared)
	}
	r.files = append(r.files, app.Files...)
	r.noteError(app.Err)
	declared = append(declared, app.Releases...)
	if len(declared) == 0 || r.err != nil {
		return nil, []Package{p}
	}

	for _, required := range app.Required {
		prerequisite := r.declaredPackage(required.Release, &p, installer)
		prerequisite.Declared.IsDependency = required.IsDependency
		// A PVC may wait for the release's first pod.
		prerequisite.Declared.Install.NoWait = prerequisite.Declared.Install.NoWait || required.Installer == ""
		prerequisites = append(prerequisites, prerequisite)
	}
	for _, release := range declared {
		r.checkNames(release)
		tested := r.declaredPackage(release, &p, installer)
		scenariofile.MergeValues(tested.Values, p.Values)
		releases = append(releases, tested)
	}
	if len(releases) == 1 || len(releases) == 2 && declared[1].Installer == "" {
		releases[0].Release = cmp.Or(p.Release, releases[0].Release)
	}
	return prerequisites, releases
}

// findApp returns the app that a package names, or else all that its manifests declare. It returns nil if that is nothing.
func (r *resolver) findApp(s *Scenario, p Package, paths []string) *apps.App {
	if p.App == "" {
		return r.library.Together(paths, newFinder(s))
	}
	if len(paths) != 1 {
		return &apps.App{Err: r.wholeFile.Errorf(`"app" needs "manifests" with one file or folder`)}
	}
	app, err := r.library.Find(paths[0], newFinder(s)).Named(p.App)
	if err != nil {
		return &apps.App{Err: r.wholeFile.Errorf("%w", err)}
	}
	r.inputs = ordered.Without(r.inputs, paths) // they hold the other apps too
	return app
}

// plainApp returns what the manifests beside a helmfile add to its releases. Without a helmfile it only checks them.
func (r *resolver) plainApp(s *Scenario, paths []string, declared []gitops.Release) *apps.App {
	if len(declared) > 0 && len(paths) > 0 {
		return r.library.Beside(declared[0], paths, newFinder(s))
	}
	// Any error that cannot be traced to a line occurs again when package plan reads the manifests, which tells a
	// network failure from bad input.
	if _, err := manifest.Load(s.Dir(), paths); err != nil && !download.IsUnavailable(err) {
		return &apps.App{Err: gitops.FindMistake(paths)}
	}
	return &apps.App{}
}

// readHelmfiles returns the releases of those paths that are helmfiles.
func (r *resolver) readHelmfiles(paths []string) []gitops.Release {
	var all []gitops.Release
	for _, path := range paths {
		if helmfile.Is(path) {
			releases, err := helmfile.Read(path)
			r.noteError(err)
			all = append(all, releases...)
		}
	}
	return all
}

// newFinder returns a finder that knows the scenario's "sources" and "objects".
func newFinder(s *Scenario) gitops.Finder {
	var finder gitops.Finder
	finder.ArgoCluster = appset.Cluster(s.ArgoCluster)
	for _, source := range s.Sources {
		finder.Sources = append(finder.Sources, gitops.Source(source))
	}
	for _, object := range s.Objects {
		finder.Objects = append(finder.Objects, &unstructured.Unstructured{Object: object})
	}
	return finder
}

// checkNames notes an error if a declared release has a name or a namespace that is not valid.
func (r *resolver) checkNames(release gitops.Release) {
	// Helm's rules for a name do not apply to plain objects.
	if err := scenariofile.CheckRelease(release.Name); err != nil && release.Chart.Ref != "" {
		r.noteError(release.At.Errorf("%w", err))
	}
	if err := scenariofile.CheckNamespace(cmp.Or(release.Namespace, "default")); err != nil {
		r.noteError(release.At.Errorf("%w", err))
	}
}

// declaredPackage converts a declared release to a package. origin is the package of manifests that leads to it.
func (r *resolver) declaredPackage(release gitops.Release, origin *Package, installer string) Package {
	if release.Installer == "" { // plain objects are applied as they are
		installer = ""
	}
	r.inputs = ordered.Add(r.inputs, slices.Concat(release.Inputs, release.Manifests)...)
	if filepath.IsAbs(release.Chart.Ref) {
		r.inputs = ordered.Add(r.inputs, release.Chart.Ref)
	}

	declaration := &Declaration{
		Origin:    origin,
		Installer: cmp.Or(installer, release.Installer),
		Plain:     release.Plain,
		PlainDir:  release.PlainDir,
		Sync:      release.Sync,
		Gaps:      slices.Clone(release.Gaps),
	}
	for _, sentence := range release.Unchecked {
		declaration.Gaps = append(declaration.Gaps, record.Gap{Kind: record.GapNotFollowed, Message: sentence})
	}
	for _, sentence := range release.NotInstalled {
		declaration.Gaps = append(declaration.Gaps, record.Gap{Kind: record.GapNotInstalled, Message: sentence})
	}
	// The declaration's options mean nothing to another installer.
	if declaration.Installer == release.Installer {
		declaration.Object = release.Object
		declaration.Install = Install{NoWait: release.NoWait, NoHooks: release.NoInstallHooks}
		declaration.Uninstall = Uninstall{
			Wait:        release.WaitForDelete,
			NoHooks:     release.NoDeleteHooks,
			Cascade:     release.Cascade,
			KeepHistory: release.KeepHistory,
		}
	}
	return Package{
		Chart:     Chart(release.Chart),
		Manifests: release.Manifests,
		Release:   release.Name,
		Namespace: cmp.Or(release.Namespace, origin.Namespace),
		Values:    chart.CopyValues(release.Values), // other scenarios may have the same release
		Declared:  declaration,
	}
}
