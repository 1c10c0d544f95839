// Package flux reads HelmReleases and Kustomizations as Flux does.
package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// FromHelmRelease returns the release that Flux would make of a HelmRelease.
func FromHelmRelease(u *unstructured.Unstructured, finder gitops.Finder) (gitops.Release, error) {
	hr, body, err := gitops.Decode[helmv2.HelmRelease](u)
	if err != nil {
		return gitops.Release{}, err
	}
	install := hr.GetInstall()
	uninstall := hr.GetUninstall()
	r := gitops.Release{
		Installer:      catalog.Flux,
		Object:         body,
		Name:           shortenReleaseName(hr.GetReleaseName()),
		Namespace:      hr.GetReleaseNamespace(),
		Values:         map[string]any{},
		NoWait:         install.DisableWait,
		NoInstallHooks: install.DisableHooks,
		WaitForDelete:  !uninstall.DisableWait,
		NoDeleteHooks:  uninstall.DisableHooks,
		KeepHistory:    uninstall.KeepHistory,
		Cascade:        uninstall.GetDeletionPropagation(),
		ID:             gitops.IDOf(u),
		App:            hr.Name,
	}
	for _, dependency := range hr.Spec.DependsOn {
		id := gitops.ID{Kind: r.ID.Kind, Namespace: cmp.Or(dependency.Namespace, hr.Namespace), Name: dependency.Name}
		r.DependsOn = append(r.DependsOn, id)
	}
	references := newReader(u, finder)
	err = references.complete(&r, hr)
	r.Gaps = references.Gaps
	r.Inputs = append(r.Inputs, references.Inputs...)
	return r, err
}

// complete gives a release its chart and its values.
func (r *reader) complete(release *gitops.Release, hr *helmv2.HelmRelease) error {
	chart, err := r.chartReference(hr)
	if err != nil {
		return err
	}
	if release.Chart, err = r.resolveChart(chart); err != nil {
		return err
	}
	if hr.Spec.ChartRef != nil && chart.Chart != "" { // the installer needs to know how its HelmChart builds the chart
		hr.Spec.ChartRef, hr.Spec.Chart = nil, &helmv2.HelmChartTemplate{Spec: chart.HelmChartTemplateSpec}
		if release.Object, err = json.Marshal(hr); err != nil {
			return err
		}
	}
	r.noteIgnoredSettings(hr)
	return r.mergeValues(release, hr, chart)
}

// BuiltInNamespaces are the namespaces that every cluster has.
var BuiltInNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

// noteIgnoredSettings notes the settings of a HelmRelease for which Flux may do otherwise than a run does.
func (r *reader) noteIgnoredSettings(hr *helmv2.HelmRelease) {
	if hr.Spec.Suspend {
		r.notFollowed("is suspended, and was run as if it were not: deleted while suspended, it uninstalls nothing")
	}
	if len(hr.Spec.HealthCheckExprs) > 0 {
		r.lacks("has spec.healthCheckExprs, which were not evaluated: the usual rules for readiness applied")
	}
	if hr.GetTest().Enable {
		r.notFollowed("has spec.test.enable, but its tests were not run as part of the install")
	}
	provided := append([]string{hr.Namespace, "", bootstrapSource}, BuiltInNamespaces...)
	if hr.GetInstall().CreateNamespace {
		provided = append(provided, hr.Spec.TargetNamespace)
	}
	for _, namespace := range []string{hr.Spec.TargetNamespace, hr.Spec.StorageNamespace} {
		if slices.Contains(provided, namespace) {
			continue
		}
		if object, _, _ := r.finder.FindObject(kube.Namespace.Kind, "", namespace); object == nil {
			r.notFollowed("needs the namespace %s, which was made for the run. No file defines it, and Flux makes only a "+
				"targetNamespace, with install.createNamespace", namespace)
		}
	}
}

// shortenReleaseName fits a name into Helm's limit in the same way as Flux does.
func shortenReleaseName(name string) string {
	if len(name) <= kube.MaxReleaseName {
		return name
	}
	return fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
}

// chartReference is a chart as a HelmRelease or a HelmChart refers to it.
type chartReference struct {
	source gitops.ID
	// Chart is the chart's name, or its path in a GitRepository or a Bucket. It is empty for another chartRef than a HelmChart.
	helmv2.HelmChartTemplateSpec
	// sourceKey is the path of the HelmRelease's key that names the source.
	sourceKey []string
}

func sourceID(ref helmv2.CrossNamespaceObjectReference, defaultNamespace string) gitops.ID {
	return gitops.ID{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, defaultNamespace), Name: ref.Name}
}

func (r *reader) chartReference(hr *helmv2.HelmRelease) (chartReference, error) {
	switch {
	case hr.Spec.ChartRef == nil && hr.Spec.Chart == nil:
		return chartReference{}, errors.New("it has neither spec.chart nor spec.chartRef")
	case hr.Spec.ChartRef == nil:
		spec := hr.Spec.Chart.Spec
		return chartReference{sourceID(spec.SourceRef, hr.Namespace), spec, []string{"spec", "chart", "spec", "sourceRef"}}, nil
	}
	source := sourceID(helmv2.CrossNamespaceObjectReference(*hr.Spec.ChartRef), hr.Namespace)
	chart := chartReference{source: source, sourceKey: []string{"spec", "chartRef"}}
	if source.Kind != "HelmChart" {
		return chart, nil
	}
	object, err := r.findSource(chart)
	if object == nil {
		return chart, err
	}
	// A HelmChart's spec has the same keys as the one within a HelmRelease.
	helmChart, _, err := gitops.Decode[helmv2.HelmChartTemplate](object)
	if err != nil {
		return chart, gitops.AtKey(fmt.Errorf("%s: %s", title(source), err.Error()), chart.sourceKey...)
	}
	chart.HelmChartTemplateSpec = helmChart.Spec
	chart.source = sourceID(helmChart.Spec.SourceRef, source.Namespace)
	return chart, nil
}

// resolveChart follows a reference to the chart's source.
func (r *reader) resolveChart(chart chartReference) (gitops.Chart, error) {
	source := chart.source
	isGenerated := source.Kind == "ExternalArtifact" && r.finder.SourceDir(source.Name) == "" &&
		r.finder.KnownObject(ArtifactGenerator, source.Namespace, source.Name) != nil
	if isGenerated || source.Kind == "GitRepository" || source.Kind == "Bucket" {
		found, err := r.locate(source, chart.Chart)
		if err != nil && isGenerated {
			return gitops.Chart{}, gitops.AtKey(err, chart.sourceKey...)
		}
		if err != nil {
			return gitops.Chart{}, gitops.AtKey(err, "spec", "chart", "spec", "chart")
		}
		return gitops.Chart{Ref: found.path}, nil
	}
	object, err := r.findSource(chart)
	if err != nil {
		return gitops.Chart{}, err
	}
	if object == nil || source.Kind == "ExternalArtifact" {
		return r.findLocalChart(chart, source.Name, cmp.Or(chart.Chart, source.Name))
	}
	address := kube.Field(object, "spec", "url")
	switch {
	case r.finder.SourceDir(address) != "":
		return r.findLocalChart(chart, address, cmp.Or(chart.Chart, path.Base(address)))
	case source.Kind == "OCIRepository":
		return chartOfOCIRepository(object), nil
	}
	return gitops.RemoteChart(address, chart.Chart, chart.Version), nil
}

// findSource returns the object that a chart's source refers to. It returns nil if there is none,
// or if the scenario gives a folder in its place.
func (r *reader) findSource(chart chartReference) (*unstructured.Unstructured, error) {
	if r.finder.SourceDir(chart.source.Name) != "" {
		return nil, nil
	}
	object, err := r.find(chart.source)
	if err != nil {
		return nil, gitops.AtKey(err, chart.sourceKey...)
	}
	return object, nil
}

// findLocalChart returns the chart of a name in the folder that the scenario gives for a source, or else in this repository.
func (r *reader) findLocalChart(chart chartReference, source, name string) (gitops.Chart, error) {
	const advice = `name the chart's folder under the scenario's "sources"`
	var err error
	switch found := r.finder.FindCharts(source, name); {
	case len(found) > 1:
		const format = "both %s and %s are a chart named %s; %s"
		err = fmt.Errorf(format, userfile.Display(found[0]), userfile.Display(found[1]), name, advice)
	case len(found) == 0 && r.finder.SourceDir(source) != "":
		err = fmt.Errorf("there is no chart named %s in %s; %s", name, userfile.Display(r.finder.SourceDir(source)), advice)
	case len(found) == 0:
		const format = "its source %s cannot be found, nor a chart named %s; %s"
		err = fmt.Errorf(format, title(chart.source), cmp.Or(chart.Chart, "so"), advice)
	default:
		if r.finder.SourceDir(source) == "" {
			r.notFollowed("has the source %s, which no file defines; the chart in %s was taken for its name",
				title(chart.source), userfile.Display(found[0]))
		}
		return gitops.Chart{Ref: found[0]}, nil
	}
	return gitops.Chart{}, gitops.AtKey(err, chart.sourceKey...)
}

func chartOfOCIRepository(repository *unstructured.Unstructured) gitops.Chart {
	version := cmp.Or(kube.Field(repository, "spec", "ref", "semver"), kube.Field(repository, "spec", "ref", "tag"))
	chart := gitops.RemoteChart(kube.Field(repository, "spec", "url"), "", version)
	if digest := kube.Field(repository, "spec", "ref", "digest"); digest != "" {
		return gitops.Chart{Ref: chart.Ref + "@" + digest}
	}
	return chart
}
