package gitops

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// ErrNoValues marks the error of a HelmRelease whose valuesFrom is not there, or not yet.
var ErrNoValues = errors.New("valuesFrom")

// FromHelmRelease returns the release that Flux would make of a HelmRelease.
func FromHelmRelease(u *unstructured.Unstructured, finder Finder) (Release, error) {
	hr, body, err := decode[helmv2.HelmRelease](u)
	if err != nil {
		return Release{}, err
	}
	install, uninstall := hr.GetInstall(), hr.GetUninstall()
	r := Release{
		Installer: catalog.Flux, Object: body, Name: shortened(hr.GetReleaseName()), Namespace: hr.GetReleaseNamespace(), Values: map[string]any{},
		NoWait: install.DisableWait, NoInstallHooks: install.DisableHooks, id: hr.Namespace + "/" + hr.Name,
		WaitForDelete: !uninstall.DisableWait, NoDeleteHooks: uninstall.DisableHooks, KeepHistory: uninstall.KeepHistory, Cascade: uninstall.GetDeletionPropagation(),
	}
	for _, need := range hr.Spec.DependsOn {
		r.needs = append(r.needs, cmp.Or(need.Namespace, hr.Namespace)+"/"+need.Name)
	}
	if hr.Spec.Suspend {
		r.Unchecked = append(r.Unchecked, fmt.Sprintf("HelmRelease/%s is suspended, and was run as if it were not: deleted while suspended, it uninstalls nothing", hr.Name))
	}
	if err := r.findChart(hr, finder); err != nil {
		return r, err
	}
	if hr.Spec.Chart != nil {
		if err := r.mergeChartFiles(hr.Spec.Chart.Spec, finder); err != nil {
			return r, at(err, "valuesFiles:")
		}
	}
	own := hr.GetValues()
	for _, ref := range hr.Spec.ValuesFrom {
		if err := r.mergeReference(ref, hr.Namespace, own, finder); err != nil {
			return r, at(err, "valuesFrom:", ref.Name)
		}
	}
	scenariofile.MergeValues(r.Values, own)
	return r, nil
}

// shortened fits a name into Helm's limit, as Flux does.
func shortened(name string) string {
	if len(name) <= kube.MaxReleaseName {
		return name
	}
	return fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
}

func (r *Release) findChart(hr *helmv2.HelmRelease, finder Finder) error {
	var source helmv2.CrossNamespaceObjectReference
	var chart, version, key string
	switch {
	case hr.Spec.ChartRef != nil:
		source, key = helmv2.CrossNamespaceObjectReference(*hr.Spec.ChartRef), "chartRef:"
	case hr.Spec.Chart != nil:
		source, chart, version, key = hr.Spec.Chart.Spec.SourceRef, hr.Spec.Chart.Spec.Chart, hr.Spec.Chart.Spec.Version, "sourceRef:"
	default:
		return errors.New("it has neither spec.chart nor spec.chartRef")
	}
	find := func() *unstructured.Unstructured {
		if finder.source(source.Name) != "" {
			return nil
		}
		found, file := finder.object(source.Kind, cmp.Or(source.Namespace, hr.Namespace), source.Name)
		if file != "" {
			r.Inputs = append(r.Inputs, file)
		}
		return found
	}
	if source.Kind == "HelmChart" {
		if u := find(); u != nil {
			chart, version = kube.Field(u, "spec", "chart"), kube.Field(u, "spec", "version")
			source = helmv2.CrossNamespaceObjectReference{Kind: kube.Field(u, "spec", "sourceRef", "kind"), Name: kube.Field(u, "spec", "sourceRef", "name"), Namespace: u.GetNamespace()}
		}
	}
	if source.Kind == "GitRepository" || source.Kind == "Bucket" {
		if r.Chart.Ref = finder.inRepository(source.Name, chart); r.Chart.Ref == "" {
			return at(fmt.Errorf("the chart %s of %s/%s is not in this repository; %s", chart, source.Kind, source.Name, nameItsFolder), "chart:", chart)
		}
		return nil
	}
	switch u := find(); {
	case u != nil && source.Kind == "HelmRepository":
		r.Chart = remoteChart(kube.Field(u, "spec", "url"), chart, version)
	case u != nil && source.Kind == "OCIRepository":
		r.Chart = remoteChart(kube.Field(u, "spec", "url"), "", cmp.Or(kube.Field(u, "spec", "ref", "semver"), kube.Field(u, "spec", "ref", "tag")))
		if digest := kube.Field(u, "spec", "ref", "digest"); digest != "" {
			r.Chart = Chart{Ref: r.Chart.Ref + "@" + digest}
		}
	default:
		if r.Chart.Ref = finder.chartNamed(source.Name, cmp.Or(chart, source.Name)); r.Chart.Ref == "" {
			return at(fmt.Errorf(`its source %s/%s cannot be found, nor a chart named %s; name the chart's folder under the scenario's "sources"`,
				source.Kind, source.Name, cmp.Or(chart, "so")), key)
		}
	}
	return nil
}

// mergeChartFiles has the files that a HelmRelease names take the place of the chart's values.yaml.
func (r *Release) mergeChartFiles(spec helmv2.HelmChartTemplateSpec, finder Finder) error {
	if len(spec.ValuesFiles) > 0 && !isChart(r.Chart.Ref) {
		return errors.New(`valuesFiles can be read only of a chart in a folder; unpack it, and name that under the scenario's "sources"`)
	}
	for _, name := range spec.ValuesFiles {
		path := cmp.Or(finder.inRepository(spec.SourceRef.Name, name), filepath.Join(r.Chart.Ref, name))
		if spec.SourceRef.Kind == "HelmRepository" {
			path = filepath.Join(r.Chart.Ref, name)
		}
		if _, absent := os.Stat(path); absent != nil && spec.IgnoreMissingValuesFiles {
			continue
		}
		if err := r.mergeFile(path); err != nil {
			return err
		}
	}
	defaults := Release{Values: map[string]any{}}
	if len(spec.ValuesFiles) > 0 && defaults.mergeFile(filepath.Join(r.Chart.Ref, "values.yaml")) == nil {
		dropOthers(r.Values, defaults.Values)
	}
	return nil
}

// dropOthers adds a null for each default that values lack, which has Helm delete it.
func dropOthers(values, defaults map[string]any) {
	for key, value := range defaults {
		own, has := values[key]
		inner, isMapping := own.(map[string]any)
		if below, nested := value.(map[string]any); nested && isMapping {
			dropOthers(inner, below)
		} else if !has {
			values[key] = nil
		}
	}
}

// mergeReference merges an entry of valuesFrom. Own are the HelmRelease's values, which go on top of all.
func (r *Release) mergeReference(ref helmv2.ValuesReference, namespace string, own map[string]any, finder Finder) error {
	name, key := ref.Kind+"/"+ref.Name, ref.GetValuesKey()
	if finder.ValuesFromObjectsOnly {
		finder.StartDir = ""
	}
	u, file := finder.object(ref.Kind, namespace, ref.Name)
	text, has := "", false
	if u != nil {
		text, has = dataOf(u, key)
	}
	switch {
	case !has && ref.Optional:
		return nil
	case u == nil:
		return fmt.Errorf(`%w: %s cannot be found; give it under the scenario's "objects"`, ErrNoValues, name)
	case !has:
		return fmt.Errorf("%w: %s has no key %s", ErrNoValues, name, key)
	case u.Object["sops"] != nil:
		return fmt.Errorf(`%w: %s is encrypted with SOPS; give one with test values under the scenario's "objects"`, ErrNoValues, name)
	case file != "":
		r.Inputs = append(r.Inputs, file)
	}
	if ref.TargetPath == "" {
		return r.mergeText(name+", key "+key, []byte(text))
	}
	// Flux writes into the mappings of spec.values that no earlier reference has, and so wins over them.
	for key, value := range own {
		if _, taken := r.Values[key]; !taken {
			r.Values[key] = value
		}
	}
	set := strvals.ParseInto
	if quoted := len(text) > 1 && strings.ContainsAny(text[:1], `"'`) && text[0] == text[len(text)-1]; ref.Literal {
		set = strvals.ParseLiteralInto
	} else if quoted {
		set, text = strvals.ParseIntoString, text[1:len(text)-1]
	}
	if set(ref.TargetPath+"="+text, r.Values) != nil { // its error would quote the value
		return fmt.Errorf("the key %s of %s cannot be set at %s as --set would; quote it, or use literal", key, name, ref.TargetPath)
	}
	return nil
}

// dataOf returns a key of a ConfigMap or a Secret.
func dataOf(u *unstructured.Unstructured, key string) (string, bool) {
	if text, has, _ := unstructured.NestedString(u.Object, "stringData", key); has {
		return text, true
	}
	text, has, _ := unstructured.NestedString(u.Object, "data", key)
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && kube.ObjectKind(u) == kube.Secret {
		text = string(decoded)
	}
	return text, has
}
