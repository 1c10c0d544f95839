package scenario

import (
	"fmt"

	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lifecycle/lifecycle/internal/scenariofile"
	"github.com/lifecycle/lifecycle/internal/userfile"
)

func readValues(path string) (map[string]any, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return scenariofile.ParseValues(path, text)
}

// mergeValues merges as Helm does between values files: mappings deeply, and
// all else by replacing. A null stays, for Helm to delete the chart's default.
// Nothing of from is shared with into afterwards.
func mergeValues(into, from map[string]any) {
	for key, value := range from {
		if mapping, ok := value.(map[string]any); ok {
			if below, ok := into[key].(map[string]any); ok {
				mergeValues(below, mapping)
				continue
			}
		}
		into[key] = runtime.DeepCopyJSONValue(value)
	}
}

// applyValues puts the flags on top of values, in Helm's order.
func (f *flagLayer) applyValues(values map[string]any) error {
	mergeValues(values, f.values)
	for _, set := range f.Set {
		if err := strvals.ParseInto(set, values); err != nil {
			return fmt.Errorf("--set %s: %w", set, err)
		}
	}
	for _, set := range f.SetString {
		if err := strvals.ParseIntoString(set, values); err != nil {
			return fmt.Errorf("--set-string %s: %w", set, err)
		}
	}
	return nil
}

// values merges the layers' values into base. Only the last "valuesFiles"
// counts, and it goes in just below its own layer's "values".
func (r *resolver) values(base map[string]any, layers ...scenariofile.Source) map[string]any {
	values := map[string]any{}
	mergeValues(values, base)
	withFiles := -1
	for i, layer := range layers {
		if layer.ValuesFiles != nil {
			withFiles = i
		}
	}
	for i, layer := range layers {
		if i == withFiles {
			for _, file := range r.paths(layer.ValuesFiles) {
				fromFile, err := readValues(file)
				r.fail(err)
				mergeValues(values, fromFile)
			}
		}
		mergeValues(values, layer.Values)
		for _, set := range layer.Set {
			if err := strvals.ParseInto(set, values); err != nil {
				r.fail(r.whole.Errorf("set %s: %w", set, err))
			}
		}
	}
	return values
}
