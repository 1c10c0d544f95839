// Package gitops holds what the readers of Flux, Argo CD and helmfile share: the release that a declaration stands for, the
// search for what it refers to, and the errors for mistakes in its file. Each tool has a package below this one.
//
// A "declaration" is a HelmRelease, an Application or an entry of a helmfile's "releases".
package gitops

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Release is a release as a HelmRelease, an Application or a helmfile declares it.
type Release struct {
	// At is the file and the line of the declaration.
	At userfile.Position
	// ID identifies the declaration. The releases with one ID are one app, which is tested as one scenario.
	ID ID
	// App is the name of that app.
	App string
	// Cluster tells apart the copies of an app that a repository has for several clusters. It may be empty.
	Cluster string
	// DependsOn lists the apps that must be installed before this one.
	DependsOn []ID
	// Err says why the declaration cannot be installed. If it is set, only the fields above and Inputs mean anything.
	Err error

	// Installer names the installer that behaves like the declaration's tool.
	Installer string
	// Object is the HelmRelease or the Application as JSON. It is empty for a helmfile.
	Object json.RawMessage

	// Chart says where the chart is. It is empty if Manifests or Plain is set.
	Chart Chart
	// Manifests holds the folder of an Application that has plain objects and no chart.
	Manifests []string
	// Plain holds plain objects that are already built, in place of Manifests. Its file names are relative to PlainDir.
	Plain    *manifest.Set
	PlainDir string
	Name     string
	// Namespace is empty if the declaration names none.
	Namespace string
	Values    map[string]any

	// Sync is set by an Application.
	Sync Sync

	// NoWait and NoInstallHooks are options of the install.
	NoWait, NoInstallHooks bool
	// WaitForDelete, NoDeleteHooks, KeepHistory and Cascade are options of the uninstall.
	WaitForDelete, NoDeleteHooks, KeepHistory bool
	Cascade                                   string

	// Unchecked has a sentence for each guess, and for each part of the declaration that a run does not follow.
	Unchecked []string
	// NotInstalled has a sentence for each other release that belongs with this one, and that a run leaves out.
	NotInstalled []string
	// Gaps are the further things that a run of the release cannot show.
	Gaps []record.Gap
	// Inputs are the other files and folders that were read for the release, such as values files.
	Inputs []string
}

// ID identifies a declaration within one cluster. The namespace may be empty, and so is the kind in a helmfile.
type ID struct{ Kind, Namespace, Name string }

// IDOf returns the ID of an object.
func IDOf(u *unstructured.Unstructured) ID { return ID{u.GetKind(), u.GetNamespace(), u.GetName()} }

// String returns "NAMESPACE/NAME", or the name alone.
func (id ID) String() string { return path.Join(id.Namespace, id.Name) }

// Reader returns the releases that a set of objects declares. The set's file names are relative to baseDir.
// A declaration that cannot be read gives a release whose Err is set.
type Reader func(baseDir string, set *manifest.Set, finder Finder) []Release

// Chart says where a chart is. It converts to scenario.Chart, which describes the fields.
type Chart struct{ Ref, Repo, Version string }

// Source maps a Flux source's name, or an Application's repoURL, to a local folder.
// In Name, * matches anything.
type Source struct{ Name, Path string }

// FluxKustomization is the kind with which Flux applies a folder.
var FluxKustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}

// DeclaresRelease reports whether an object is a Flux HelmRelease, or an Argo CD Application or ApplicationSet.
func DeclaresRelease(u *unstructured.Unstructured) bool {
	kind := kube.ObjectKind(u)
	return kind == kube.HelmRelease || kind == kube.Application || kind == kube.ApplicationSet
}

// IsToolObject reports whether an object is read only by Flux or Argo CD, as a HelmRepository or an AppProject is.
func IsToolObject(u *unstructured.Unstructured) bool {
	kind := kube.ObjectKind(u)
	isFlux := strings.HasSuffix(kind.Group, ".fluxcd.io")
	// Argo Workflows and Argo Rollouts use the same API group for other kinds.
	isArgoCD := kind.Group == kube.Application.Group && strings.HasPrefix(kind.Kind, "App")
	return isFlux || isArgoCD
}

// Decode converts an object to the Go type of its kind. It also returns the object as JSON.
func Decode[T any](u *unstructured.Unstructured) (*T, json.RawMessage, error) {
	body, err := u.MarshalJSON()
	if err != nil {
		return nil, nil, err
	}
	typed := new(T)
	err = json.Unmarshal(body, typed)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be of the type %s", mismatch.Field, mismatch.Value)
		err = AtKey(err, strings.Split(mismatch.Field, ".")...)
	}
	return typed, body, err
}
