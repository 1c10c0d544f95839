package scenario

import (
	"fmt"
	"strings"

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
			return fmt.Errorf("--set %w", setError(set, err))
		}
	}
	for _, set := range f.SetString {
		if err := strvals.ParseIntoString(set, values); err != nil {
			return fmt.Errorf("--set-string %w", setError(set, err))
		}
	}
	return nil
}

// setError says which KEY=VALUE could not be parsed, and why. It leaves out the value, which may be a password.
func setError(set string, err error) error {
	key, value, hasValue := strings.Cut(set, "=")
	if !hasValue {
		return fmt.Errorf("%s: %w", set, err)
	}
	// Helm takes what follows a comma for the next key, and quotes it in its error.
	if strings.Contains(value, ",") && strings.Contains(err.Error(), "has no value") {
		return fmt.Errorf(`%s=...: what follows a comma is not KEY=VALUE; write a comma within a value as \,`, key)
	}
	return fmt.Errorf("%s=...: %w", key, err)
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
				r.noteError(r.wholeFile.Errorf("set %w", setError(set, err)))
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
