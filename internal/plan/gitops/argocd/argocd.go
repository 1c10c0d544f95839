// Package argocd reads Applications as Argo CD does.
package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Application holds the fields of an Argo CD Application that affect an install or an uninstall.
type Application struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Source      *ApplicationSource
		Sources     []ApplicationSource
		Destination struct{ Namespace string }
		SyncPolicy  struct {
			Automated   *struct{ Prune bool }
			SyncOptions []string
		}
	}
}

// ApplicationSource says where an Application's objects come from.
type ApplicationSource struct {
	RepoURL, Path, Chart, TargetRevision, Ref string
	Plugin, Kustomize                         json.RawMessage
	Helm                                      struct {
		ReleaseName, Namespace, Values    string
		ValueFiles                        []string
		ValuesObject                      json.RawMessage
		IgnoreMissingValueFiles, SkipCrds bool
		Parameters                        []struct {
			Name, Value string
			ForceString bool
		}
		FileParameters []struct{ Name, Path string }
	}
}

// backgroundFinalizer makes Argo CD delete an Application's objects in the background, not in the foreground.
const backgroundFinalizer = "resources-finalizer.argocd.argoproj.io/background"

// hasRemoteChart reports whether the source is a chart in a Helm repository or an OCI registry.
func (s ApplicationSource) hasRemoteChart() bool {
	return s.Chart != "" || strings.HasPrefix(s.RepoURL, "oci://")
}

// isSet reports whether a JSON field is present and not null.
func isSet(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

// Read returns a release for each source of an Application. For a source that is a folder of further
// Applications, it returns their releases. nested reads those.
func Read(u *unstructured.Unstructured, finder gitops.Finder, nested gitops.Reader) ([]gitops.Release, error) {
	if kube.ObjectKind(u) != kube.Application {
		return nil, errors.New("it is not followed; name its Applications")
	}
	app, _, err := gitops.Decode[Application](u)
	if err != nil {
		return nil, err
	}
	reader := applicationReader{app: app, sources: app.Spec.Sources, sourcesKey: "sources", finder: finder, nested: nested}
	if len(app.Spec.Sources) == 0 && app.Spec.Source != nil {
		reader.sources = []ApplicationSource{*app.Spec.Source}
		reader.sourcesKey = "source"
	}

	var all []gitops.Release
	for _, source := range reader.sources {
		if source.Path == "" && !source.hasRemoteChart() {
			continue // it only holds values files for another source
		}
		release, err := reader.newRelease(source, len(all))
		if err != nil {
			return nil, err
		}
		releases, err := reader.readSource(release, source)
		if err != nil {
			return nil, err
		}
		all = append(all, releases...)
	}
	if len(all) == 0 {
		return nil, errors.New("it has no source with a path or a chart")
	}
	return all, nil
}

// applicationReader turns the sources of one Application into releases.
type applicationReader struct {
	app     *Application
	sources []ApplicationSource
	// sourcesKey is the key of the Application's spec that holds the sources: "source" or "sources".
	sourcesKey string
	finder     gitops.Finder
	nested     gitops.Reader
}

// atSourceKey wraps an error with the path of a key within a source, so that the message can give that key's line.
func (a applicationReader) atSourceKey(err error, path ...string) error {
	return gitops.AtKey(err, append([]string{"spec", a.sourcesKey}, path...)...)
}

// newRelease returns the release of one source, still without a chart and values.
// earlier is the number of releases that the Application's earlier sources gave.
func (a applicationReader) newRelease(source ApplicationSource, earlier int) (gitops.Release, error) {
	r := gitops.Release{
		Installer:     catalog.ArgoCD,
		Name:          cmp.Or(source.Helm.ReleaseName, a.app.Metadata.Name),
		Namespace:     cmp.Or(source.Helm.Namespace, a.app.Spec.Destination.Namespace),
		Values:        map[string]any{},
		WaitForDelete: true,
		Cascade:       "foreground",
	}
	if earlier > 0 && source.Helm.ReleaseName == "" {
		r.Name += "-" + strconv.Itoa(earlier+1)
	}
	r.App = a.app.Metadata.Name
	r.ID = gitops.ID{Kind: kube.Application.Kind, Namespace: a.app.Metadata.Namespace, Name: r.App}
	if slices.Contains(a.app.Metadata.Finalizers, backgroundFinalizer) {
		r.Cascade = "background"
	}

	// The installer gets the Application as if it had only this source.
	single := *a.app
	single.Spec.Source = &source
	single.Spec.Sources = nil
	var err error
	r.Object, err = json.Marshal(single)
	return r, err
}

// readSource completes a source's release with its chart and values. A folder that is not a chart may give several releases.
func (a applicationReader) readSource(r gitops.Release, source ApplicationSource) ([]gitops.Release, error) {
	dir := a.finder.FindPath(source.RepoURL, source.Path)
	switch {
	case isSet(source.Plugin):
		err := errors.New("a plugin renders it, and none is run here; give its output as the scenario's manifests")
		return nil, a.atSourceKey(err, "plugin")
	case source.hasRemoteChart():
		r.Chart = gitops.RemoteChart(source.RepoURL, source.Chart, source.TargetRevision)
		if localDir := a.finder.SourceDir(source.RepoURL); localDir != "" {
			r.Chart = gitops.Chart{Ref: cmp.Or(a.finder.FindChart(source.RepoURL, source.Chart), localDir)}
		}
	case dir == "":
		repoURL := userfile.WithoutPasswords(source.RepoURL)
		err := fmt.Errorf("the path %s of %s is not in this repository; %s", source.Path, repoURL, gitops.AdviceToAddSource)
		return nil, a.atSourceKey(err, "path", source.Path)
	case gitops.IsChart(dir):
		r.Chart.Ref = dir
	case slices.Contains(a.finder.Parents, dir):
		return nil, a.atSourceKey(fmt.Errorf("the Applications hold each other, through %s", source.Path), "path", source.Path)
	default:
		return a.readFolder(r, source, dir)
	}
	if err := a.mergeValues(&r, source); err != nil {
		return nil, err
	}
	return []gitops.Release{r}, nil
}

// readFolder returns the releases of the Applications in a folder, as in an app of apps. If the folder has plain objects
// too, r becomes the release that installs them, and comes first in the result.
func (a applicationReader) readFolder(r gitops.Release, source ApplicationSource, dir string) ([]gitops.Release, error) {
	set, err := manifest.Load(dir, []string{dir})
	if err != nil {
		return nil, a.atSourceKey(cmp.Or(gitops.FindMistake([]string{dir}), err), "path", source.Path)
	}
	// The root of an app of apps often manages itself.
	set.Docs = slices.DeleteFunc(set.Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.Application && doc.GetName() == r.Name
	})
	finder := a.finder
	finder.Parents = append(slices.Clone(finder.Parents), dir)
	children := a.nested(dir, set, finder)
	hasPlainObjects := slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return !gitops.IsToolObject(doc.Unstructured) })
	if !hasPlainObjects {
		return children, nil
	}
	r.Manifests = []string{dir}
	if isSet(source.Kustomize) {
		r.Unchecked = append(r.Unchecked, fmt.Sprintf("the kustomize options of Application/%s were not applied", r.Name))
	}
	return append([]gitops.Release{r}, children...), nil
}

// mergeValues merges a source's values into its release. As in Argo CD, each of these
// wins over the one before: valueFiles, values or valuesObject, parameters, fileParameters.
func (a applicationReader) mergeValues(r *gitops.Release, source ApplicationSource) error {
	helm := source.Helm
	for _, name := range helm.ValueFiles {
		path := a.findFile(name, source, r.Chart)
		if path == "" {
			if helm.IgnoreMissingValueFiles || name == "values.yaml" {
				continue
			}
			err := fmt.Errorf("the values file %s is not in this repository; %s", name, gitops.AdviceToAddSource)
			return a.atSourceKey(err, "helm", "valueFiles", name)
		}
		if err := r.MergeValuesFile(path); err != nil {
			return a.atSourceKey(err, "helm", "valueFiles", name)
		}
	}

	inlineKey, inline := "values", []byte(helm.Values)
	if isSet(helm.ValuesObject) {
		inlineKey, inline = "valuesObject", helm.ValuesObject
	}
	if err := r.MergeValuesText("its values", inline); err != nil {
		return a.atSourceKey(err, "helm", inlineKey)
	}

	if err := a.setParameters(r, source); err != nil {
		return err
	}
	for _, parameter := range helm.FileParameters {
		path := cmp.Or(a.findFile(parameter.Path, source, r.Chart), parameter.Path)
		if err := r.SetValueFromFile(parameter.Name, path); err != nil {
			return a.atSourceKey(err, "helm", "fileParameters", "path", parameter.Path)
		}
	}
	return nil
}

// findFile returns the local path of a file that a source's Helm options name, or "". "$REF/path" starts at the root
// of the source with that ref, "/path" at the root of this source, and any other name at the chart.
func (a applicationReader) findFile(name string, source ApplicationSource, chart gitops.Chart) string {
	first, rest, _ := strings.Cut(name, "/")
	for _, other := range a.sources {
		if first == "$"+other.Ref {
			return a.finder.FindPath(other.RepoURL, rest)
		}
	}
	if first == "" {
		return a.finder.FindPath(source.RepoURL, rest)
	}
	if path := filepath.Join(chart.Ref, name); gitops.IsChart(chart.Ref) && gitops.Exists(path) {
		return path
	}
	return ""
}

// escapeBareCommas escapes each comma that is not escaped yet.
var escapeBareCommas = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace

// setParameters applies a source's Helm parameters, with Argo CD's build environment expanded in their values.
func (a applicationReader) setParameters(r *gitops.Release, source ApplicationSource) error {
	environment := map[string]string{
		"ARGOCD_APP_NAME":                   a.app.Metadata.Name,
		"ARGOCD_APP_NAMESPACE":              a.app.Spec.Destination.Namespace,
		"ARGOCD_APP_SOURCE_PATH":            source.Path,
		"ARGOCD_APP_SOURCE_REPO_URL":        source.RepoURL,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
		"$":                                 "$",
	}
	// Helm applies every --set before any --set-string.
	for _, forceString := range []bool{false, true} {
		for _, parameter := range source.Helm.Parameters {
			if parameter.ForceString != forceString {
				continue
			}
			value := os.Expand(parameter.Value, func(name string) string { return environment[name] })
			isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}")
			if !isList {
				value = escapeBareCommas(value)
			}
			if err := r.SetValue(parameter.Name, value, forceString); err != nil {
				return a.atSourceKey(err, "helm", "parameters", "name", parameter.Name)
			}
		}
	}
	return nil
}
