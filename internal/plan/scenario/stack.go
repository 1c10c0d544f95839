package scenario

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// stack gives a scenario its releases: those of "releases", or its one package, with all that each declares in its place.
func (r *resolver) stack(s *Scenario, layers []scenariofile.Settings, flags *flagLayer) {
	given := []Package{s.Package}
	if entries := overlay(layers).Releases; len(entries) > 0 {
		given = nil
		// The values of the layers after the one with "releases" go on top of each release's own.
		from := len(layers)
		for layers[from-1].Releases == nil {
			from--
		}
		for _, entry := range entries {
			var sources []scenariofile.Source
			for _, layer := range layers {
				sources = append(sources, layer.Source)
			}
			p := r.source(entry.Source)
			p.Release, p.Namespace = entry.Release, cmp.Or(entry.Namespace, s.Namespace)
			p.Values = r.values(r.values(r.values(nil, sources[:from]...), entry.Source), sources[from:]...)
			r.fail(flags.applyValues(p.Values))
			given = append(given, p)
		}
	}
	var all []Package
	for _, p := range given {
		base, releases := r.expand(s, p, flags.Installer)
		s.Requires, all = append(s.Requires, base...), append(all, releases...)
	}
	if r.err != nil {
		return
	}
	if len(all) > 1 && flags.Release != "" {
		r.fail(r.whole.Errorf("--release cannot name the %d releases of a stack", len(all)))
	}
	for i := range all {
		if len(all) > 1 {
			all[i].Namespace = cmp.Or(all[i].Namespace, "lifecycle-{random}")
		}
	}
	if s.Package = all[len(all)-1]; len(all) > 1 {
		s.Stack = all[:len(all)-1]
	}
}

// expand returns a package, or the releases that its manifests declare. Of the other objects
// beside those, base has what releases are installed into, and the rest comes after them.
func (r *resolver) expand(s *Scenario, p Package, installer string) (base, releases []Package) {
	if r.err != nil {
		return nil, nil
	}
	var declared []gitops.Release
	var paths []string
	for _, path := range p.Manifests {
		if !gitops.IsHelmfile(path) {
			paths = append(paths, path)
			continue
		}
		found, err := gitops.ReadHelmfile(path)
		r.fail(err)
		declared = append(declared, found...)
	}
	set := &manifest.Set{}
	// A fault of plain manifests is told when they are read for the run.
	if loaded, err := manifest.Load(s.Dir(), paths); err == nil {
		set = loaded
	} else if len(declared) > 0 {
		r.fail(err)
	}
	finder := gitops.Finder{}
	for _, source := range s.Sources {
		finder.Sources = append(finder.Sources, gitops.Source(source))
	}
	for _, o := range s.Objects {
		finder.Objects = append(finder.Objects, &unstructured.Unstructured{Object: o})
	}
	found, err := gitops.Read(s.Dir(), set, finder)
	if r.fail(err); len(declared)+len(found) == 0 {
		return nil, []Package{p}
	}
	for _, release := range append(declared, found...) {
		releases = append(releases, r.declared(release, &p, installer))
	}
	if len(releases) == 1 {
		releases[0].Release = cmp.Or(p.Release, releases[0].Release)
	}
	var before, after []record.Ref
	for _, doc := range set.Docs {
		switch ref := kube.RefOf(doc.Unstructured); {
		case gitops.IsToolObject(doc.Unstructured):
			if ref.Kind == "Kustomization" || ref.Kind == "ApplicationSet" {
				releases[0].Declared.Unchecked = append(releases[0].Declared.Unchecked, fmt.Sprintf("what %s would add was not installed; name its folder or its Applications", ref))
			}
		case kube.IsWorkload(ref) || kube.IsCustomGroup(ref.Group):
			after = append(after, ref)
		default:
			before = append(before, ref)
		}
	}
	part := func(name string, refs []record.Ref) []Package {
		if len(refs) == 0 {
			return nil
		}
		return []Package{{Manifests: paths, Release: name, Namespace: cmp.Or(p.Namespace, releases[0].Namespace), Declared: &Declaration{Origin: &p, Subset: refs}}}
	}
	return part("manifests-before", before), append(releases, part("manifests", after)...)
}

// declared turns a release of some manifests into a package, with their values on top of its own.
func (r *resolver) declared(release gitops.Release, from *Package, installer string) Package {
	scenariofile.MergeValues(release.Values, from.Values)
	if err := scenariofile.CheckRelease(release.Name); err != nil && release.Manifests == nil {
		r.fail(release.At.Errorf("%w", err))
	}
	if err := scenariofile.CheckNamespace(cmp.Or(release.Namespace, "default")); err != nil {
		r.fail(release.At.Errorf("%w", err))
	}
	if r.inputs = ordered.Add(r.inputs, slices.Concat(release.Inputs, release.Manifests)...); filepath.IsAbs(release.Chart.Ref) {
		r.inputs = ordered.Add(r.inputs, release.Chart.Ref)
	}
	p := Package{
		Chart: Chart(release.Chart), Manifests: release.Manifests, Release: release.Name, Namespace: cmp.Or(release.Namespace, from.Namespace), Values: release.Values,
		Declared: &Declaration{Origin: from, Installer: cmp.Or(installer, release.Installer), Unchecked: release.Unchecked},
	}
	if p.Declared.Installer == release.Installer {
		p.Declared.Object, p.Declared.Install = release.Object, Install{NoWait: release.NoWait, NoHooks: release.NoInstallHooks}
		p.Declared.Uninstall = Uninstall{Wait: release.WaitForDelete, NoHooks: release.NoDeleteHooks, Cascade: release.Cascade, KeepHistory: release.KeepHistory}
	}
	return p
}
