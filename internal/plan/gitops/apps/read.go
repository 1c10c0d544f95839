package apps

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/argocd"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/flux"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// readDeclarations adds an app for each HelmRelease and Application that the unit's objects are or lead to.
func (u *unit) readDeclarations() {
	var readings []*reading
	for _, o := range slices.SortedStableFunc(slices.Values(u.objects), byWave) {
		kind := kube.ObjectKind(o.Unstructured)
		if kind == gitops.FluxKustomization {
			continue
		}
		r := &reading{declaration: o}
		r.releases = readDeclaration(o.Doc, o.text, u.finderFor(o, &r.consulted))
		readings = append(readings, r)
	}
	relateApplications(readings)
	for _, r := range readings {
		u.addNodes(r.declaration, r.releases, r.consulted)
	}
}

func byWave(a, b *object) int {
	return kube.SyncWave(a.GetAnnotations()) - kube.SyncWave(b.GetAnnotations())
}

// addNodes adds the apps that the releases of one declaration belong to.
func (u *unit) addNodes(declaration *object, releases []gitops.Release, consulted []*object) {
	byID := map[gitops.ID]*node{}
	for _, release := range releases {
		n := byID[release.ID]
		if n == nil {
			n = &node{unit: u, id: release.ID, name: release.App, at: release.At, declaration: declaration, consulted: consulted}
			n.trail = declaration.graph.Trail(declaration.file)
			byID[release.ID] = n
			u.nodes = append(u.nodes, n)
		}
		n.releases = append(n.releases, release)
		if n.err == nil {
			n.err = errorOf(release)
		}
		u.cluster.cover(declaration, release)
	}
}

// errorOf says why a release cannot be installed, or returns nil.
func errorOf(release gitops.Release) error {
	if release.Err == nil && release.Chart.Ref == "" && release.Manifests == nil && release.Plain == nil {
		return gitops.LeftOut(release.At.Errorf("%s", strings.Join(release.NotInstalled, "; ")))
	}
	return release.Err
}

// cover notes what an Application has led to, so that it is not taken for an entry or a scenario of its own.
func (c *cluster) cover(declaration *object, release gitops.Release) {
	if kube.ObjectKind(declaration.Unstructured) == kube.HelmRelease {
		return
	}
	for _, path := range slices.Concat(release.Inputs, release.Manifests, []string{release.At.File}) {
		if path == declaration.file || c.read.files[path] {
			continue
		}
		c.read.files[path] = true
		if file := build.KustomizationIn(path); file != "" {
			c.read.addFiles(reach(file))
		}
		if gitops.IsChart(path) {
			c.read.files[filepath.Join(path, "Chart.yaml")] = true
		}
	}
}

// readNested implements gitops.Reader.
func readNested(baseDir string, set *manifest.Set, finder gitops.Finder) []gitops.Release {
	finder.Objects = slices.Clone(finder.Objects)
	for _, doc := range set.Docs {
		if !gitops.DeclaresRelease(doc.Unstructured) {
			finder.Objects = append(finder.Objects, doc.Unstructured)
		}
	}
	mistakes := map[string]error{}
	for name, text := range set.Files {
		mistakes[name] = gitops.CheckDuplicateKeys(filepath.Join(baseDir, name), []byte(text))
	}
	waves := map[int][]*gitops.Release{}
	for _, doc := range set.Docs {
		finder.At = userfile.Position{File: filepath.Join(baseDir, doc.Source.File), Line: doc.Source.Line}
		finder.StartDir = filepath.Dir(finder.At.File)
		releases := []gitops.Release{brokenRelease(doc, finder, mistakes[doc.Source.File])}
		if releases[0].Err == nil {
			releases = readDeclaration(doc, set.Files[doc.Source.File], finder)
		}
		wave := kube.SyncWave(doc.GetAnnotations())
		waves[wave] = append(waves[wave], pointersTo(releases)...)
	}
	dependOnEarlierWaves(waves)
	var all []gitops.Release
	for _, wave := range slices.Sorted(maps.Keys(waves)) {
		for _, release := range waves[wave] {
			all = append(all, *release)
		}
	}
	return all
}

func brokenRelease(doc manifest.Doc, finder gitops.Finder, err error) gitops.Release {
	return gitops.Release{At: finder.At, ID: gitops.IDOf(doc.Unstructured), App: doc.GetName(), Err: err}
}

// readDeclaration returns the releases that an object declares, if any. text is the content of its file.
func readDeclaration(doc manifest.Doc, text string, finder gitops.Finder) []gitops.Release {
	releases, err := releasesOf(doc.Unstructured, finder)
	if err != nil {
		return []gitops.Release{brokenRelease(doc, finder, gitops.ErrorInObject(finder.At.File, []byte(text), doc, err))}
	}
	for i := range releases {
		if releases[i].At.File == "" {
			releases[i].At = finder.At
		}
	}
	return releases
}

// releasesOf validates an object and returns the releases that it declares, if any.
func releasesOf(u *unstructured.Unstructured, finder gitops.Finder) ([]gitops.Release, error) {
	if kube.ObjectKind(u) == gitops.FluxKustomization {
		return nil, gitops.LeftOut(errors.New("it is not followed from an Application; name its file"))
	}
	ignoredKeys, err := gitops.Validate(u)
	if err != nil || !gitops.DeclaresRelease(u) {
		return nil, err
	}
	releases := make([]gitops.Release, 1)
	if kube.ObjectKind(u) == kube.HelmRelease {
		releases[0], err = flux.FromHelmRelease(u, finder)
	} else {
		releases, err = argocd.Read(u, finder, readNested)
	}
	if err != nil || len(releases) == 0 {
		return nil, err
	}
	for _, key := range ignoredKeys {
		sentence := fmt.Sprintf("%s has the key %s, which is not known here and was ignored", kube.RefOf(u), key)
		releases[0].Unchecked = append(releases[0].Unchecked, sentence)
	}
	return releases, nil
}
