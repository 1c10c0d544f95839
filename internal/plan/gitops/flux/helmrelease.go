// Package flux reads HelmReleases as Flux does.
package flux

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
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
	if hr.Spec.Suspend {
		const format = "HelmRelease/%s is suspended, and was run as if it were not: deleted while suspended, it uninstalls nothing"
		r.Unchecked = append(r.Unchecked, fmt.Sprintf(format, hr.Name))
	}
	if err := resolveFluxChart(&r, hr, finder); err != nil {
		return gitops.Release{}, err
	}
	if err := mergeFluxValues(&r, hr, finder); err != nil {
		return gitops.Release{}, err
	}
	return r, nil
}

// shortenReleaseName fits a name into Helm's limit in the same way as Flux does.
func shortenReleaseName(name string) string {
	if len(name) <= kube.MaxReleaseName {
		return name
	}
	return fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
}

// fluxChart is a chart as a HelmRelease or a HelmChart refers to it.
type fluxChart struct {
	source helmv2.CrossNamespaceObjectReference
	// name is the chart's name, or its path in a GitRepository or a Bucket. It is empty for a chartRef.
	name    string
	version string
	// sourceKey is the path of the HelmRelease's key that names the source.
	sourceKey []string
}

func fluxChartOf(hr *helmv2.HelmRelease) (fluxChart, error) {
	switch {
	case hr.Spec.ChartRef != nil:
		return fluxChart{source: helmv2.CrossNamespaceObjectReference(*hr.Spec.ChartRef), sourceKey: []string{"spec", "chartRef"}}, nil
	case hr.Spec.Chart != nil:
		spec := hr.Spec.Chart.Spec
		sourceKey := []string{"spec", "chart", "spec", "sourceRef"}
		return fluxChart{source: spec.SourceRef, name: spec.Chart, version: spec.Version, sourceKey: sourceKey}, nil
	}
	return fluxChart{}, errors.New("it has neither spec.chart nor spec.chartRef")
}

// resolveFluxChart sets the release's Chart, by following a HelmRelease's reference to its source.
func resolveFluxChart(r *gitops.Release, hr *helmv2.HelmRelease, finder gitops.Finder) error {
	chart, err := fluxChartOf(hr)
	if err != nil {
		return err
	}
	if chart.source.Kind == "HelmChart" {
		helmChart, err := findFluxSource(r, chart, hr.Namespace, finder)
		if err != nil {
			return err
		}
		if helmChart != nil {
			chart.name = kube.Field(helmChart, "spec", "chart")
			chart.version = kube.Field(helmChart, "spec", "version")
			chart.source.Kind = kube.Field(helmChart, "spec", "sourceRef", "kind")
			chart.source.Name = kube.Field(helmChart, "spec", "sourceRef", "name")
			chart.source.Namespace = helmChart.GetNamespace()
		}
	}

	source := chart.source
	if source.Kind == "GitRepository" || source.Kind == "Bucket" {
		r.Chart.Ref = finder.FindPath(source.Name, chart.name)
		if r.Chart.Ref == "" {
			err := fmt.Errorf("the chart %s of %s/%s is not in this repository; %s",
				chart.name, source.Kind, source.Name, gitops.AdviceToAddSource)
			return gitops.AtKey(err, "spec", "chart", "spec", "chart")
		}
		return nil
	}

	object, err := findFluxSource(r, chart, hr.Namespace, finder)
	switch {
	case err != nil:
		return err
	case object != nil && source.Kind == "HelmRepository":
		r.Chart = gitops.RemoteChart(kube.Field(object, "spec", "url"), chart.name, chart.version)
	case object != nil && source.Kind == "OCIRepository":
		r.Chart = chartOfOCIRepository(object)
	default:
		r.Chart.Ref = finder.FindChart(source.Name, cmp.Or(chart.name, source.Name))
		if r.Chart.Ref == "" {
			const format = `its source %s/%s cannot be found, nor a chart named %s; name the chart's folder under the scenario's "sources"`
			return gitops.AtKey(fmt.Errorf(format, source.Kind, source.Name, cmp.Or(chart.name, "so")), chart.sourceKey...)
		}
	}
	return nil
}

// findFluxSource returns the object that a chart's source refers to. It returns nil if there is none,
// or if the scenario gives a folder in its place.
func findFluxSource(
	r *gitops.Release, chart fluxChart, defaultNamespace string, finder gitops.Finder,
) (*unstructured.Unstructured, error) {
	source := chart.source
	if finder.SourceDir(source.Name) != "" {
		return nil, nil
	}
	object, file, err := finder.FindObject(source.Kind, cmp.Or(source.Namespace, defaultNamespace), source.Name)
	if err != nil {
		return nil, gitops.AtKey(err, chart.sourceKey...)
	}
	if file != "" {
		r.Inputs = append(r.Inputs, file)
	}
	return object, nil
}

func chartOfOCIRepository(repository *unstructured.Unstructured) gitops.Chart {
	version := cmp.Or(kube.Field(repository, "spec", "ref", "semver"), kube.Field(repository, "spec", "ref", "tag"))
	chart := gitops.RemoteChart(kube.Field(repository, "spec", "url"), "", version)
	if digest := kube.Field(repository, "spec", "ref", "digest"); digest != "" {
		return gitops.Chart{Ref: chart.Ref + "@" + digest}
	}
	return chart
}
