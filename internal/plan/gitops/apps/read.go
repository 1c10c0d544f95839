// Package apps finds the apps in a repository of Flux or Argo CD, and what each of them needs.
package apps

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/argocd"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/flux"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Read returns the releases that a set of objects declares, in install order.
// The set's file names are relative to baseDir.
func Read(baseDir string, set *manifest.Set, finder gitops.Finder) ([]gitops.Release, error) {
	finder.TopDir = baseDir
	releases := read(baseDir, set, finder)
	for _, release := range releases {
		if release.Err != nil {
			return nil, release.Err
		}
	}
	return gitops.SortByDependencies(releases)
}

// read implements gitops.Reader.
func read(baseDir string, set *manifest.Set, finder gitops.Finder) []gitops.Release {
	for _, name := range slices.Sorted(maps.Keys(set.Files)) {
		if err := gitops.CheckDuplicateKeys(filepath.Join(baseDir, name), []byte(set.Files[name])); err != nil {
			return []gitops.Release{{Err: err}}
		}
	}
	finder.Objects = slices.Clone(finder.Objects)
	for _, doc := range set.Docs {
		finder.Objects = append(finder.Objects, doc.Unstructured)
	}

	byWave := map[int][]gitops.Release{}
	for _, doc := range set.Docs {
		file := filepath.Join(baseDir, doc.Source.File)
		finder.StartDir = filepath.Dir(file)
		finder.At = userfile.Position{File: file, Line: doc.Source.Line}
		releases, err := releasesOf(doc.Unstructured, finder)
		if err != nil {
			err = gitops.ErrorInObject(file, []byte(set.Files[doc.Source.File]), doc, err)
			releases = []gitops.Release{{ID: gitops.IDOf(doc.Unstructured), App: doc.GetName(), Err: err}}
		}
		wave := kube.SyncWave(doc.GetAnnotations())
		for _, release := range releases {
			release.At = cmp.Or(release.At, finder.At)
			byWave[wave] = append(byWave[wave], release)
		}
	}

	var all []gitops.Release
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		all = append(all, byWave[wave]...)
	}
	return all
}

// releasesOf validates an object and returns the releases that it declares, if any.
func releasesOf(u *unstructured.Unstructured, finder gitops.Finder) ([]gitops.Release, error) {
	ignoredKeys, err := gitops.Validate(u)
	if err != nil || !gitops.DeclaresRelease(u) {
		return nil, err
	}
	releases := make([]gitops.Release, 1)
	if kube.ObjectKind(u) == kube.HelmRelease {
		releases[0], err = flux.FromHelmRelease(u, finder)
	} else {
		releases, err = argocd.Read(u, finder, read)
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
