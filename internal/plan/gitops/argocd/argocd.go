// Package argocd reads Applications and ApplicationSets as Argo CD does.
package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// maxDepth bounds how deep Applications may hold further ones, since a chart can go on inventing names.
const maxDepth = 40

// Read returns the releases of an Application or an ApplicationSet: one for each Application that has objects of its own.
// nested reads the declarations among an Application's objects, as in an app of apps.
func Read(u *unstructured.Unstructured, finder gitops.Finder, nested gitops.Reader) ([]gitops.Release, error) {
	// The root of an app of apps often manages itself.
	if slices.Contains(finder.Parents, kube.RefOf(u).String()) {
		return nil, nil
	}
	if len(finder.Parents) > maxDepth {
		return nil, errors.New("the Applications that lead to it hold further ones without end")
	}
	finder.Parents = append(slices.Clone(finder.Parents), kube.RefOf(u).String())
	if kube.ObjectKind(u) == kube.ApplicationSet {
		return readSet(u, finder, nested)
	}
	return readApplication(u, finder, nested, func(err error, key []string) error { return errorAt(finder.At, u, err, key) }), nil
}

// readApplication returns an Application's releases. If it is invalid, that is one release, whose error comes from locate.
func readApplication(
	u *unstructured.Unstructured, finder gitops.Finder, nested gitops.Reader, locate func(err error, key []string) error,
) []gitops.Release {
	a := &applicationReader{finder: finder, nested: nested, release: newRelease(u)}
	var releases []gitops.Release
	var err error
	if a.app, a.release.Object, err = gitops.Decode[Application](u); err == nil {
		releases, err = a.read()
	}
	reason, isNotFollowed := errors.AsType[appset.NotFollowed](err)
	switch {
	case err == nil:
		return releases
	case isNotFollowed:
		a.release.NotInstalled = []string{fmt.Sprintf("%s was not installed: %s", kube.RefOf(u), reason)}
	default:
		aboutKey, _ := errors.AsType[appset.KeyError](err)
		a.release.Err = locate(err, aboutKey.Path)
	}
	return []gitops.Release{a.release}
}

// errorAt puts the file, the line and the name of a declaration in front of an error. key, if set, chooses the line.
func errorAt(at userfile.Position, u *unstructured.Unstructured, err error, key []string) error {
	if key != nil {
		err = gitops.AtKey(err, key...)
	}
	text, _ := userfile.Read(at.File) // without it, the declaration's own line will do
	return gitops.ErrorInObject(at.File, text, manifest.Doc{Unstructured: u, Source: record.Source{Line: at.Line}}, err)
}

// newRelease returns the release of an Application or an ApplicationSet, still without anything to install.
func newRelease(u *unstructured.Unstructured) gitops.Release {
	r := gitops.Release{
		ID:            gitops.IDOf(u),
		App:           u.GetName(),
		Name:          u.GetName(),
		Installer:     catalog.ArgoCD,
		Values:        map[string]any{},
		WaitForDelete: true,
		Cascade:       "foreground",
	}
	if slices.Contains(u.GetFinalizers(), kube.ResourcesFinalizer+"/background") {
		r.Cascade = "background"
	}
	return r
}

// applicationReader turns one Application into releases.
type applicationReader struct {
	app    *Application
	finder gitops.Finder
	nested gitops.Reader
	// release is the Application's own, and children are those of the declarations among its objects.
	release  gitops.Release
	children []gitops.Release
}

// noteUnchecked adds a sentence that begins with the Application's name to the release's gaps.
func (a *applicationReader) noteUnchecked(format string, args ...any) {
	sentence := fmt.Sprintf("Application/%s ", a.app.Metadata.Name) + fmt.Sprintf(format, args...)
	a.release.Unchecked = ordered.Add(a.release.Unchecked, sentence)
}

func (a *applicationReader) read() ([]gitops.Release, error) {
	if namespace := a.app.Spec.Destination.Namespace; namespace != "*" { // Argo CD takes that if all objects name theirs
		a.release.Namespace = namespace
	}
	sources, key := a.app.sources()
	var parts []part
	for _, source := range sources {
		if source.Path == "" && !source.hasRemoteChart() && (source.Ref != "" || source.RepoURL == "") {
			continue // it only holds values files for another source
		}
		p, err := a.readSource(source)
		if err == nil {
			err = a.followDeclarations(&p)
		}
		if err != nil {
			return nil, below(key, err)
		}
		parts = append(parts, p)
	}
	if len(parts) == 0 {
		return nil, errors.New("it has no source with a path or a chart")
	}
	a.noteFinalizer()

	parts = slices.DeleteFunc(parts, part.isEmpty)
	switch {
	case len(parts) > 0:
		a.combine(parts)
		a.noteSyncPolicy()
		return a.withChildren(parts), nil
	case len(a.children) > 0:
		return a.childrenAlone(), nil
	}
	return nil, appset.NotFollowed("its sources hold no objects")
}

// below puts the keys that hold an Application's sources in front of the path of an error about one of them.
func below(key []string, err error) error {
	inSource, _ := errors.AsType[appset.KeyError](err)
	return atKey(err, slices.Concat(key, inSource.Path)...)
}

// atKey wraps an error with the path of a key within a source, so that the message can give that key's line.
func atKey(err error, path ...string) error {
	if err == nil {
		return nil
	}
	return appset.KeyError{Err: err, Path: path}
}

// combine makes the release install the objects of all sources in one sync. The source that gives the release its chart is
// the first chart in a folder, which "lifecycle fix" can edit, or else the first chart.
func (a *applicationReader) combine(parts []part) {
	r := &a.release
	main := slices.IndexFunc(parts, func(p part) bool { return p.Dir != "" && p.Chart.Ref != "" })
	if main < 0 {
		main = slices.IndexFunc(parts, func(p part) bool { return p.Chart.Ref != "" })
	}
	switch {
	case main >= 0:
		r.Chart = gitops.Chart(parts[main].Chart)
		r.Name = parts[main].Release
		r.Values = parts[main].Values
		r.Sync.Template = parts[main].Template
		for i, p := range parts {
			if i != main {
				r.Sync.Siblings = append(r.Sync.Siblings, p.Sibling)
			}
		}
	case len(parts) == 1 && parts[0].paths != nil:
		r.Manifests = parts[0].paths
	default:
		r.PlainDir = parts[0].Dir
		r.Plain = &manifest.Set{Files: map[string]string{}}
		for _, p := range parts {
			folder, _ := filepath.Rel(r.PlainDir, p.Dir) // both are absolute
			r.Plain.AddBelow(filepath.ToSlash(folder), p.Objects)
		}
	}
}

// noteFinalizer notes that deleting the Application would leave its objects, unless it has the resources finalizer.
func (a *applicationReader) noteFinalizer() {
	cascades := func(name string) bool { return strings.HasPrefix(name+"/", kube.ResourcesFinalizer+"/") }
	if slices.ContainsFunc(a.app.Metadata.Finalizers, cascades) {
		return
	}
	a.release.Sync.WithoutFinalizer = []record.Application{{
		Ref:    kube.RefTo(kube.Application, a.app.Metadata.Namespace, a.app.Metadata.Name),
		Source: record.Source{File: repository.Relative(a.finder.At.File), Line: a.finder.At.Line},
	}}
}

// noteSyncPolicy notes where a run is kinder than the Application's sync policy.
func (a *applicationReader) noteSyncPolicy() {
	policy := a.app.Spec.SyncPolicy
	for _, option := range []string{"Delete=confirm", "Prune=confirm"} {
		if slices.Contains(policy.SyncOptions, option) {
			a.noteUnchecked("has the sync option %s, and was run as if someone had confirmed", option)
		}
	}
	if metadata := policy.ManagedNamespaceMetadata; len(metadata.Labels)+len(metadata.Annotations) > 0 {
		a.noteUnchecked("has managedNamespaceMetadata, which its namespace did not get")
	}

	namespace := a.release.Namespace
	alwaysThere := []string{"", metav1.NamespaceDefault, metav1.NamespaceSystem, cmp.Or(a.app.Metadata.Namespace, "argocd")}
	if slices.Contains(alwaysThere, namespace) || slices.Contains(policy.SyncOptions, "CreateNamespace=true") {
		return
	}
	if found, _, err := a.finder.FindObject(kube.Namespace.Kind, "", namespace); found == nil && err == nil {
		const format = "the namespace %s was made for the test: no file has it, and Application/%s lacks CreateNamespace=true"
		a.release.Sync.UnlessNamespaceRendered = fmt.Sprintf(format, namespace, a.app.Metadata.Name)
	}
}
