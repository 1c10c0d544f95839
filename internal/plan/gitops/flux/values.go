package flux

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// mergeFluxValues merges a HelmRelease's valuesFiles, valuesFrom and values, in that order.
func mergeFluxValues(r *gitops.Release, hr *helmv2.HelmRelease, finder gitops.Finder) error {
	if hr.Spec.Chart != nil && len(hr.Spec.Chart.Spec.ValuesFiles) > 0 {
		if err := mergeFluxValuesFiles(r, hr.Spec.Chart.Spec, finder); err != nil {
			return gitops.AtKey(err, "spec", "chart", "spec", "valuesFiles")
		}
	}
	inline := hr.GetValues()
	if hr.Spec.Values != nil && inline == nil && string(hr.Spec.Values.Raw) != "null" {
		return gitops.AtKey(errors.New("spec.values must be a mapping"), "spec", "values")
	}
	for _, ref := range hr.Spec.ValuesFrom {
		if err := mergeValuesFrom(r, ref, hr.Namespace, inline, finder); err != nil {
			return gitops.AtKey(err, "spec", "valuesFrom", "name", ref.Name)
		}
	}
	scenariofile.MergeValues(r.Values, inline)
	return nil
}

// mergeFluxValuesFiles merges a HelmRelease's valuesFiles. Under Flux they replace the chart's values.yaml.
func mergeFluxValuesFiles(r *gitops.Release, spec helmv2.HelmChartTemplateSpec, finder gitops.Finder) error {
	chartDir := r.Chart.Ref
	if !gitops.IsChart(chartDir) {
		return errors.New(`valuesFiles can be read only of a chart in a folder; ` +
			`unpack it, and name that under the scenario's "sources"`)
	}
	for _, name := range spec.ValuesFiles {
		// The path starts at the chart for a HelmRepository, and at the root of any other source.
		path := filepath.Join(chartDir, name)
		if spec.SourceRef.Kind != "HelmRepository" {
			path = cmp.Or(finder.FindPath(spec.SourceRef.Name, name), path)
		}
		if spec.IgnoreMissingValuesFiles && !gitops.Exists(path) {
			continue
		}
		if err := r.MergeValuesFile(path); err != nil {
			return err
		}
	}
	defaults := gitops.Release{Values: map[string]any{}}
	if err := defaults.MergeValuesFile(filepath.Join(chartDir, "values.yaml")); err == nil {
		unsetDefaults(r.Values, defaults.Values)
	}
	return nil
}

// unsetDefaults adds a null to values for each default that they lack. Helm then deletes that default.
func unsetDefaults(values, defaults map[string]any) {
	for key, defaultValue := range defaults {
		value, isSet := values[key]
		if !isSet {
			values[key] = nil
			continue
		}
		nestedValues, isMapping := value.(map[string]any)
		nestedDefaults, _ := defaultValue.(map[string]any)
		if isMapping {
			unsetDefaults(nestedValues, nestedDefaults)
		}
	}
}

// mergeValuesFrom merges one entry of a HelmRelease's valuesFrom. inline is the HelmRelease's spec.values.
func mergeValuesFrom(
	r *gitops.Release, ref helmv2.ValuesReference, namespace string, inline map[string]any, finder gitops.Finder,
) error {
	if finder.ValuesFromObjectsOnly {
		finder.StartDir = ""
	}
	object, file, err := finder.FindObject(ref.Kind, namespace, ref.Name)
	if err != nil {
		return fmt.Errorf("valuesFrom: %w", err)
	}
	name := ref.Kind + "/" + ref.Name
	key := ref.GetValuesKey()
	text, hasKey := dataOf(object, key)
	switch {
	case !hasKey && ref.Optional:
		return nil
	case object == nil:
		return fmt.Errorf(`valuesFrom: %s cannot be found; give it under the scenario's "objects"`, name)
	case !hasKey:
		return fmt.Errorf("valuesFrom: %s has no key %s", name, key)
	case object.Object["sops"] != nil:
		return fmt.Errorf(`valuesFrom: %s is encrypted with SOPS; give one with test values under the scenario's "objects"`, name)
	case file != "":
		r.Inputs = append(r.Inputs, file)
	}
	if ref.TargetPath == "" {
		return r.MergeValuesText(name+", key "+key, []byte(text))
	}

	// A targetPath wins over spec.values, unless an earlier entry has set the same top-level key. In Flux that happens
	// because the targetPath is written into the maps of spec.values themselves. To get the same result, those maps are
	// shared here too, and not copied.
	for topKey, value := range inline {
		if _, isSet := r.Values[topKey]; !isSet {
			r.Values[topKey] = value
		}
	}
	if err := setTargetPath(r, ref, text); err != nil {
		// The parser's error is left out, since it would quote a Secret's value.
		return fmt.Errorf("the key %s of %s cannot be set at %s as --set would; quote it, or use literal", key, name, ref.TargetPath)
	}
	return nil
}

// setTargetPath sets the value at the targetPath of a valuesFrom entry. Text in quotes stays a string.
func setTargetPath(r *gitops.Release, ref helmv2.ValuesReference, text string) error {
	if ref.Literal {
		return strvals.ParseLiteralInto(ref.TargetPath+"="+text, r.Values)
	}
	isQuoted := len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[0] == text[len(text)-1]
	if isQuoted {
		text = text[1 : len(text)-1]
	}
	return r.SetValue(ref.TargetPath, text, isQuoted)
}

// dataOf returns the decoded value of a key in a ConfigMap or a Secret. The object may be nil.
func dataOf(u *unstructured.Unstructured, key string) (text string, found bool) {
	if u == nil {
		return "", false
	}
	if text, found, _ := unstructured.NestedString(u.Object, "stringData", key); found {
		return text, true
	}
	text, found, _ = unstructured.NestedString(u.Object, "data", key)
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && kube.ObjectKind(u) == kube.Secret {
		text = string(decoded)
	}
	return text, found
}
