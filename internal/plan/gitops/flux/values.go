package flux

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/sops"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// mergeValues merges a HelmRelease's valuesFiles, valuesFrom and values, in that order.
func (r *reader) mergeValues(release *gitops.Release, hr *helmv2.HelmRelease, chart chartReference) error {
	if len(chart.ValuesFiles) > 0 {
		if err := r.mergeValuesFiles(release, chart); err != nil {
			return gitops.AtKey(err, "spec", "chart", "spec", "valuesFiles")
		}
	}
	inline := hr.GetValues()
	if hr.Spec.Values != nil && inline == nil && string(hr.Spec.Values.Raw) != "null" {
		return gitops.AtKey(errors.New("spec.values must be a mapping"), "spec", "values")
	}
	if r.finder.ValuesFromObjectsOnly {
		r.finder.StartDir = ""
	}
	for _, ref := range hr.Spec.ValuesFrom {
		if err := r.mergeValuesFrom(release, ref, inline); err != nil {
			return gitops.AtKey(err, "spec", "valuesFrom", "name", ref.Name)
		}
	}
	scenariofile.MergeValues(release.Values, inline)
	return nil
}

// mergeValuesFiles merges a chart's valuesFiles. Under Flux they replace its values.yaml.
func (r *reader) mergeValuesFiles(release *gitops.Release, chart chartReference) error {
	chartDir := release.Chart.Ref
	if !gitops.IsChart(chartDir) {
		return gitops.LeftOut(errors.New(`valuesFiles can be read only of a chart in a folder; ` +
			`unpack it, and name that under the scenario's "sources"`))
	}
	for _, name := range chart.ValuesFiles {
		// The path starts at the chart for a HelmRepository, and at the root of any other source.
		path := filepath.Join(chartDir, name)
		if chart.source.Kind != "HelmRepository" {
			if found, err := r.locate(chart.source, name); err == nil {
				path = found.path
			}
		}
		if chart.IgnoreMissingValuesFiles && !gitops.Exists(path) {
			continue
		}
		if err := release.MergeValuesFile(path); err != nil {
			return err
		}
	}
	defaults := gitops.Release{Values: map[string]any{}}
	if err := defaults.MergeValuesFile(filepath.Join(chartDir, "values.yaml")); err == nil {
		unsetDefaults(release.Values, defaults.Values)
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

// findValues returns the text that an entry of valuesFrom refers to. found is false if it is optional and not there.
func (r *reader) findValues(ref helmv2.ValuesReference) (text string, found bool, err error) {
	id := gitops.ID{Kind: ref.Kind, Namespace: r.subject.Namespace, Name: ref.Name}
	data, isOpen, err := r.findData(id)
	key := ref.GetValuesKey()
	text, found = data[key]
	switch {
	case err != nil || found:
		return text, found, err
	case isOpen:
		return sops.MadeUp(key), true, nil
	case ref.Optional && data == nil:
		r.notFollowed("takes values from the optional %s, which no file defines", title(id))
		return "", false, nil
	case ref.Optional:
		return "", false, nil
	case data == nil:
		return "", false, fmt.Errorf(`%s cannot be found; give it under the scenario's "objects"`, title(id))
	}
	return "", false, fmt.Errorf("%s has no key %s", title(id), key)
}

// mergeValuesFrom merges one entry of a HelmRelease's valuesFrom. inline is the HelmRelease's spec.values.
func (r *reader) mergeValuesFrom(release *gitops.Release, ref helmv2.ValuesReference, inline map[string]any) error {
	text, found, err := r.findValues(ref)
	name := ref.Kind + "/" + ref.Name
	key := ref.GetValuesKey()
	switch {
	case err != nil:
		return fmt.Errorf("valuesFrom: %w", err)
	case !found:
		return nil
	case ref.TargetPath == "" && text == sops.MadeUp(key) && ref.Kind == kube.Secret.Kind:
		r.lacks(`was installed without the secret values in %s; give one with test values under the scenario's "objects"`, name)
		return nil
	case ref.TargetPath == "":
		return release.MergeValuesText(name+", key "+key, []byte(text))
	}

	// A targetPath wins over spec.values, unless an earlier entry has set the same top-level key. In Flux that happens
	// because the targetPath is written into the maps of spec.values themselves. To get the same result, those maps are
	// shared here too, and not copied.
	for topKey, value := range inline {
		if _, isSet := release.Values[topKey]; !isSet {
			release.Values[topKey] = value
		}
	}
	if err := setTargetPath(release, ref, text); err != nil {
		// The parser's error is left out, since it would quote a Secret's value.
		return fmt.Errorf("the key %s of %s cannot be set at %s as --set would; quote it, or use literal", key, name, ref.TargetPath)
	}
	return nil
}

// escapeLiteral keeps --set from reading any part of a value as syntax.
var escapeLiteral = strings.NewReplacer(`\`, `\\`, ",", `\,`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace

// setTargetPath sets the value at the targetPath of a valuesFrom entry. Text in quotes stays a string.
func setTargetPath(release *gitops.Release, ref helmv2.ValuesReference, text string) error {
	if ref.Literal { // unlike with --set-literal, a dot in the path may be escaped
		return release.SetValue(ref.TargetPath, escapeLiteral(text), true)
	}
	isQuoted := text != "" && (text[0] == '"' || text[0] == '\'') && text[0] == text[len(text)-1]
	if isQuoted {
		text = strings.Trim(text, `"'`)
	}
	return release.SetValue(ref.TargetPath, text, isQuoted)
}

// dataOf returns the decoded data of a ConfigMap or a Secret.
func dataOf(u *unstructured.Unstructured) map[string]string {
	data := stringsAt(u, "data")
	for key, text := range data {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && kube.ObjectKind(u) == kube.Secret {
			data[key] = string(decoded)
		}
	}
	maps.Copy(data, stringsAt(u, "stringData"))
	return data
}

func stringsAt(u *unstructured.Unstructured, key string) map[string]string {
	texts := map[string]string{}
	mapping, _ := u.Object[key].(map[string]any)
	for name, value := range mapping {
		texts[name] = fmt.Sprint(value)
	}
	return texts
}
