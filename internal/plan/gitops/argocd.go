package gitops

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

	"helm.sh/helm/v3/pkg/strvals"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Application is the part of Argo CD's that bears on a lifecycle.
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

// fromApplication returns a release for each source of an Application, or those of the Applications that a source holds.
func fromApplication(u *unstructured.Unstructured, finder Finder, within []string) (all []Release, _ error) {
	app, _, err := decode[Application](u)
	if err != nil {
		return nil, err
	}
	sources := app.Spec.Sources
	if len(sources) == 0 && app.Spec.Source != nil {
		sources = []ApplicationSource{*app.Spec.Source}
	}
	for _, source := range sources {
		if source.Path+source.Chart == "" && !strings.HasPrefix(source.RepoURL, "oci://") {
			continue // it only holds values files
		}
		one := *app
		one.Spec.Source, one.Spec.Sources = &source, nil
		r := Release{
			Installer: catalog.ArgoCD, Name: cmp.Or(source.Helm.ReleaseName, app.Metadata.Name), Values: map[string]any{},
			Namespace: cmp.Or(source.Helm.Namespace, app.Spec.Destination.Namespace), WaitForDelete: true, Cascade: "foreground",
		}
		if len(all) > 0 && source.Helm.ReleaseName == "" {
			r.Name += "-" + strconv.Itoa(len(all)+1)
		}
		if r.id = "Application/" + r.Name; slices.Contains(app.Metadata.Finalizers, "resources-finalizer.argocd.argoproj.io/background") {
			r.Cascade = "background"
		}
		if r.Object, err = json.Marshal(one); err != nil {
			return nil, err
		}
		found, err := r.fromSource(&one, sources, finder, within)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	if len(all) == 0 {
		return nil, errors.New("it has no source with a path or a chart")
	}
	return all, nil
}

func (r *Release) fromSource(app *Application, sources []ApplicationSource, finder Finder, within []string) ([]Release, error) {
	source := app.Spec.Source
	switch dir := finder.inRepository(source.RepoURL, source.Path); {
	case len(source.Plugin) > 0 && string(source.Plugin) != "null":
		return nil, at(errors.New("a plugin renders it, and none is run here; give its output as the scenario's manifests"), "plugin:")
	case source.Chart != "" || strings.HasPrefix(source.RepoURL, "oci://"):
		if r.Chart = remoteChart(source.RepoURL, source.Chart, source.TargetRevision); finder.source(source.RepoURL) != "" {
			r.Chart = Chart{Ref: cmp.Or(finder.chartNamed(source.RepoURL, source.Chart), finder.source(source.RepoURL))}
		}
	case dir == "":
		return nil, at(fmt.Errorf("the path %s of %s is not in this repository; %s", source.Path, userfile.WithoutPasswords(source.RepoURL), nameItsFolder), "path:")
	case isChart(dir):
		r.Chart.Ref = dir
	case slices.Contains(within, dir):
		return nil, at(fmt.Errorf("the Applications hold each other, through %s", source.Path), "path:")
	default:
		return r.fromFolder(dir, source, finder, within)
	}
	return []Release{*r}, r.argoValues(app, sources, finder)
}

// fromFolder returns the Applications in a folder, as in an app of apps, and a release of its other objects.
func (r *Release) fromFolder(dir string, source *ApplicationSource, finder Finder, within []string) ([]Release, error) {
	set, err := manifest.Load(dir, []string{dir})
	if err != nil {
		return nil, err
	}
	// The root of an app of apps often manages itself.
	set.Docs = slices.DeleteFunc(set.Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.Application && doc.GetName() == r.Name
	})
	all, err := read(dir, set, finder, append(within, dir))
	if len(source.Kustomize) > 0 && string(source.Kustomize) != "null" {
		r.Unchecked = append(r.Unchecked, fmt.Sprintf("the kustomize options of Application/%s were not applied", r.Name))
	}
	if r.Manifests = []string{dir}; slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return !IsToolObject(doc.Unstructured) }) {
		all = append([]Release{*r}, all...)
	}
	return all, err
}

// argoValues merges the values, the weakest first.
func (r *Release) argoValues(app *Application, sources []ApplicationSource, finder Finder) error {
	helm := app.Spec.Source.Helm
	locate := func(name string) string {
		ref, rest, _ := strings.Cut(name, "/")
		if i := slices.IndexFunc(sources, func(s ApplicationSource) bool { return "$"+s.Ref == ref }); i >= 0 {
			return finder.inRepository(sources[i].RepoURL, rest)
		} else if ref == "" {
			return finder.inRepository(app.Spec.Source.RepoURL, rest)
		} else if _, err := os.Stat(filepath.Join(r.Chart.Ref, name)); err == nil && isChart(r.Chart.Ref) {
			return filepath.Join(r.Chart.Ref, name)
		}
		return ""
	}
	for _, name := range helm.ValueFiles {
		if path := locate(name); path != "" {
			if err := r.mergeFile(path); err != nil {
				return err
			}
		} else if !helm.IgnoreMissingValueFiles && name != "values.yaml" {
			return at(fmt.Errorf("the values file %s is not in this repository; %s", name, nameItsFolder), "valueFiles:", name)
		}
	}
	inline := []byte(helm.Values)
	if len(helm.ValuesObject) > 0 && string(helm.ValuesObject) != "null" {
		inline = helm.ValuesObject
	}
	if err := r.mergeText("its values", inline); err != nil {
		return at(err, "values")
	}
	environment := map[string]string{
		"ARGOCD_APP_NAME": app.Metadata.Name, "ARGOCD_APP_NAMESPACE": app.Spec.Destination.Namespace, "ARGOCD_APP_SOURCE_PATH": app.Spec.Source.Path,
		"ARGOCD_APP_SOURCE_REPO_URL": app.Spec.Source.RepoURL, "ARGOCD_APP_SOURCE_TARGET_REVISION": app.Spec.Source.TargetRevision, "$": "$",
	}
	for _, asString := range []bool{false, true} {
		for _, p := range helm.Parameters {
			if value := os.Expand(p.Value, func(name string) string { return environment[name] }); p.ForceString == asString {
				if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
					value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
				}
				if err := r.set(p.Name, value, asString); err != nil {
					return at(err, "parameters:", p.Name)
				}
			}
		}
	}
	for _, p := range helm.FileParameters {
		if err := r.setFile(p.Name, cmp.Or(locate(p.Path), p.Path)); err != nil {
			return at(err, "fileParameters:", p.Path)
		}
	}
	return nil
}

// set does what Helm's --set and --set-string do.
func (r *Release) set(name, value string, asString bool) error {
	if asString {
		return strvals.ParseIntoString(name+"="+value, r.Values)
	}
	return strvals.ParseInto(name+"="+value, r.Values)
}

// setFile does what Helm's --set-file does.
func (r *Release) setFile(name, path string) error {
	text, err := userfile.Read(path)
	if err != nil {
		return err
	}
	r.Inputs = append(r.Inputs, path)
	return strvals.ParseLiteralInto(name+"="+string(text), r.Values)
}
