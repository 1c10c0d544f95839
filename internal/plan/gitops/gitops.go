// Package gitops reads the files with which Flux, Argo CD and helmfile declare releases. For each
// release it finds the chart, the values, the name, the namespace and the place in the install order.
//
// A "declaration" is a HelmRelease, an Application or an entry of a helmfile's "releases".
package gitops

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Release is a release as a HelmRelease, an Application or a helmfile declares it.
type Release struct {
	// At is the file and the line of the declaration.
	At userfile.Position
	// Installer names the installer that behaves like the declaration's tool.
	Installer string
	// Object is the HelmRelease or the Application as JSON. It is empty for a helmfile.
	Object json.RawMessage

	// Chart says where the chart is. It is empty if Manifests is set.
	Chart Chart
	// Manifests holds the folder of an Application that has plain objects and no chart.
	Manifests []string
	Name      string
	// Namespace is empty if the declaration names none.
	Namespace string
	Values    map[string]any

	// NoWait and NoInstallHooks are options of the install.
	NoWait, NoInstallHooks bool
	// WaitForDelete, NoDeleteHooks, KeepHistory and Cascade are options of the uninstall.
	WaitForDelete, NoDeleteHooks, KeepHistory bool
	Cascade                                   string

	// Unchecked has a sentence for each part of the declaration that a run ignores.
	Unchecked []string
	// Inputs are the other files that were read for the release, such as values files.
	Inputs []string

	// id is the key by which other releases depend on this one.
	id releaseID
	// dependsOn lists the releases that must be installed before this one.
	dependsOn []releaseID
}

// Chart says where a chart is. It converts to scenario.Chart, which describes the fields.
type Chart struct{ Ref, Repo, Version string }

// Source maps a Flux source's name, or an Application's repoURL, to a local folder.
// In Name, * matches anything.
type Source struct{ Name, Path string }

// DeclaresRelease reports whether an object is a Flux HelmRelease or an Argo CD Application.
func DeclaresRelease(u *unstructured.Unstructured) bool {
	kind := kube.ObjectKind(u)
	return kind == kube.HelmRelease || kind == kube.Application
}

// IsToolObject reports whether an object is read only by Flux or Argo CD, as a HelmRepository or an AppProject is.
func IsToolObject(u *unstructured.Unstructured) bool {
	kind := kube.ObjectKind(u)
	isFlux := strings.HasSuffix(kind.Group, ".fluxcd.io")
	// Argo Workflows and Argo Rollouts use the same API group for other kinds.
	isArgoCD := kind.Group == kube.Application.Group && strings.HasPrefix(kind.Kind, "App")
	return isFlux || isArgoCD
}

// Read returns the releases that a set of objects declares, in install order.
// The set's file names are relative to baseDir.
func Read(baseDir string, set *manifest.Set, finder Finder) ([]Release, error) {
	finder.TopDir = baseDir
	return read(baseDir, set, finder, nil)
}

// read does the work of Read. parentDirs are the folders of the Applications that led to this
// set, as in an app of apps. They serve to detect a cycle.
func read(baseDir string, set *manifest.Set, finder Finder, parentDirs []string) ([]Release, error) {
	for _, name := range slices.Sorted(maps.Keys(set.Files)) {
		if err := checkDuplicateKeys(filepath.Join(baseDir, name), []byte(set.Files[name])); err != nil {
			return nil, err
		}
	}
	finder.Objects = slices.Clone(finder.Objects)
	for _, doc := range set.Docs {
		finder.Objects = append(finder.Objects, doc.Unstructured)
	}

	byWave := map[int][]Release{}
	for _, doc := range set.Docs {
		file := filepath.Join(baseDir, doc.Source.File)
		finder.StartDir = filepath.Dir(file)
		releases, err := releasesOf(doc.Unstructured, finder, parentDirs)
		if err != nil {
			return nil, errorInObject(file, []byte(set.Files[doc.Source.File]), doc, err)
		}
		wave := kube.SyncWave(doc.GetAnnotations())
		for _, release := range releases {
			release.At = cmp.Or(release.At, userfile.Position{File: file, Line: doc.Source.Line})
			byWave[wave] = append(byWave[wave], release)
		}
	}

	var all []Release
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		all = append(all, byWave[wave]...)
	}
	return sortByDependencies(all)
}

// releasesOf validates an object and returns the releases that it declares, if any.
func releasesOf(u *unstructured.Unstructured, finder Finder, parentDirs []string) ([]Release, error) {
	ignoredKeys, err := validate(u)
	if err != nil || !DeclaresRelease(u) {
		return nil, err
	}
	releases := make([]Release, 1)
	if kube.ObjectKind(u) == kube.HelmRelease {
		releases[0], err = FromHelmRelease(u, finder)
	} else {
		releases, err = fromApplication(u, finder, parentDirs)
	}
	if err != nil {
		return nil, err
	}
	for _, key := range ignoredKeys {
		sentence := fmt.Sprintf("%s has the key %s, which is not known here and was ignored", kube.RefOf(u), key)
		releases[0].Unchecked = append(releases[0].Unchecked, sentence)
	}
	return releases, nil
}

// decode converts an object to the Go type of its kind. It also returns the object as JSON.
func decode[T any](u *unstructured.Unstructured) (*T, json.RawMessage, error) {
	body, err := u.MarshalJSON()
	if err != nil {
		return nil, nil, err
	}
	typed := new(T)
	err = json.Unmarshal(body, typed)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be of the type %s", mismatch.Field, mismatch.Value)
		err = atKey(err, strings.Split(mismatch.Field, ".")...)
	}
	return typed, body, err
}
