package scenario

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/apps"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/helmfile"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// expandDeclarations returns the releases that the HelmReleases, Applications and helmfiles among a package's manifests
// declare. If there are none, the package itself is the one release. installer, if set, overrides the installer that each
// declaration implies.
//
// The manifests may hold plain objects too. Workloads and custom resources may need the releases, so they become
// one more release at the end. The others, such as Namespaces and Secrets, are prerequisites, which are applied first.
func (r *resolver) expandDeclarations(s *Scenario, p Package, installer string) (prerequisites, releases []Package) {
	if r.err != nil {
		return nil, nil
	}
	plainPaths := slices.DeleteFunc(slices.Clone(p.Manifests), helmfile.Is)
	declared := r.readHelmfiles(p.Manifests)
	set := r.loadManifests(s.Dir(), plainPaths, len(declared) > 0)
	fromObjects, err := apps.Read(s.Dir(), set, newFinder(s))
	r.noteError(err)
	declared = append(declared, fromObjects...)
	if len(declared) == 0 {
		return nil, []Package{p}
	}

	for _, release := range declared {
		releases = append(releases, r.declaredPackage(release, &p, installer))
	}
	first := &releases[0]
	if len(releases) == 1 {
		first.Release = cmp.Or(p.Release, first.Release)
	}
	first.Declared.NotInstalled = append(first.Declared.NotInstalled, describeUnfollowed(set)...)

	namespace := cmp.Or(p.Namespace, first.Namespace)
	plainPackage := func(name string, objects []record.Ref) Package {
		return Package{Manifests: plainPaths, Release: name, Namespace: namespace, Declared: &Declaration{Origin: &p, Subset: objects}}
	}
	before, after := splitPlainObjects(set)
	if len(before) > 0 {
		prerequisites = append(prerequisites, plainPackage("manifests-before", before))
	}
	if len(after) > 0 {
		releases = append(releases, plainPackage("manifests", after))
	}
	return prerequisites, releases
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

// loadManifests returns the objects at the paths, or an empty set if they cannot be read.
//
// An error that can be traced to a line makes the scenario invalid. Any other error does so only if mustLoad is true.
// Otherwise the error is dropped here, and occurs again when package plan reads the manifests, which distinguishes a network
// failure from bad input.
func (r *resolver) loadManifests(baseDir string, paths []string, mustLoad bool) *manifest.Set {
	set, err := manifest.Load(baseDir, paths)
	if err == nil {
		return set
	}
	if !download.IsUnavailable(err) {
		r.noteError(gitops.FindMistake(paths))
	}
	if mustLoad {
		r.noteError(err)
	}
	return &manifest.Set{}
}

// newFinder returns a finder that knows the scenario's "sources" and "objects".
func newFinder(s *Scenario) gitops.Finder {
	var finder gitops.Finder
	for _, source := range s.Sources {
		finder.Sources = append(finder.Sources, gitops.Source(source))
	}
	for _, object := range s.Objects {
		finder.Objects = append(finder.Objects, &unstructured.Unstructured{Object: object})
	}
	return finder
}

// describeUnfollowed returns a sentence for each Flux Kustomization, whose releases a run leaves out.
func describeUnfollowed(set *manifest.Set) []string {
	var sentences []string
	for _, doc := range set.Docs {
		ref := kube.RefOf(doc.Unstructured)
		if gitops.IsToolObject(doc.Unstructured) && ref.Kind == "Kustomization" {
			sentences = append(sentences, fmt.Sprintf("what %s would add was not installed; name its folder or its Applications", ref))
		}
	}
	return sentences
}

// splitPlainObjects sorts the objects that are not for Flux or Argo CD into those to apply before and after the releases.
func splitPlainObjects(set *manifest.Set) (before, after []record.Ref) {
	for _, doc := range set.Docs {
		if gitops.IsToolObject(doc.Unstructured) {
			continue
		}
		if ref := kube.RefOf(doc.Unstructured); kube.IsWorkload(ref) || kube.IsCustomGroup(ref.Group) {
			after = append(after, ref)
		} else {
			before = append(before, ref)
		}
	}
	return before, after
}

// declaredPackage converts a declared release to a package. origin is the package of
// manifests that declares it, and its values win over the release's own.
func (r *resolver) declaredPackage(release gitops.Release, origin *Package, installer string) Package {
	// Helm's rules for a name do not apply to an Application of plain objects.
	if err := scenariofile.CheckRelease(release.Name); err != nil && release.Chart.Ref != "" {
		r.noteError(release.At.Errorf("%w", err))
	}
	if err := scenariofile.CheckNamespace(cmp.Or(release.Namespace, "default")); err != nil {
		r.noteError(release.At.Errorf("%w", err))
	}
	r.inputs = ordered.Add(r.inputs, slices.Concat(release.Inputs, release.Manifests)...)
	if filepath.IsAbs(release.Chart.Ref) {
		r.inputs = ordered.Add(r.inputs, release.Chart.Ref)
	}

	declaration := &Declaration{
		Origin:       origin,
		Installer:    cmp.Or(installer, release.Installer),
		Plain:        release.Plain,
		PlainDir:     release.PlainDir,
		Unchecked:    release.Unchecked,
		NotInstalled: release.NotInstalled,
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
	scenariofile.MergeValues(release.Values, origin.Values)
	return Package{
		Chart:     Chart(release.Chart),
		Manifests: release.Manifests,
		Release:   release.Name,
		Namespace: cmp.Or(release.Namespace, origin.Namespace),
		Values:    release.Values,
		Declared:  declaration,
	}
}
