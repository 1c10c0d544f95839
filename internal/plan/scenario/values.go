package scenario

import (
	"fmt"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

func readValuesFile(path string) (map[string]any, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return scenariofile.ParseValues(path, text)
}

// applyValues applies -f, --set and --set-string to values, in that order, as Helm does.
func (f *flagLayer) applyValues(values map[string]any) error {
	scenariofile.MergeValues(values, f.fileValues)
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

// mergeValues returns a copy of base with each layer's "valuesFiles", "values" and "set" applied in turn.
// Like other lists, "valuesFiles" replaces that of earlier layers, so only the last one is read.
func (r *resolver) mergeValues(base map[string]any, layers ...scenariofile.Source) map[string]any {
	values := map[string]any{}
	scenariofile.MergeValues(values, base)
	lastWithFiles := -1
	for i, layer := range layers {
		if layer.ValuesFiles != nil {
			lastWithFiles = i
		}
	}
	for i, layer := range layers {
		if i == lastWithFiles {
			for _, file := range r.inputPaths(layer.ValuesFiles) {
				fromFile, err := readValuesFile(file)
				r.noteError(err)
				scenariofile.MergeValues(values, fromFile)
			}
		}
		scenariofile.MergeValues(values, layer.Values)
		for _, set := range layer.Set {
			if err := strvals.ParseInto(set, values); err != nil {
				r.noteError(r.wholeFile.Errorf("set %s: %w", set, err))
			}
		}
	}
	return values
}

// sourcesOf returns the part of each layer that holds its chart and its values.
func sourcesOf(layers []scenariofile.Settings) []scenariofile.Source {
	var sources []scenariofile.Source
	for _, layer := range layers {
		sources = append(sources, layer.Source)
	}
	return sources
}
