package scenario

import (
	"fmt"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

func readValues(path string) (map[string]any, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return scenariofile.ParseValues(path, text)
}

// applyValues puts the flags on top of values, in Helm's order.
func (f *flagLayer) applyValues(values map[string]any) error {
	scenariofile.MergeValues(values, f.values)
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
	scenariofile.MergeValues(values, base)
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
				scenariofile.MergeValues(values, fromFile)
			}
		}
		scenariofile.MergeValues(values, layer.Values)
		for _, set := range layer.Set {
			if err := strvals.ParseInto(set, values); err != nil {
				r.fail(r.whole.Errorf("set %s: %w", set, err))
			}
		}
	}
	return values
}
