package chart

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// AllValues returns the release's values on top of the chart's defaults, or nil if the two cannot be merged.
func (r Release) AllValues() map[string]any {
	values, err := chartutil.CoalesceValues(r.Helm(), r.Values)
	if err != nil {
		return nil
	}
	return values.AsMap()
}

// StringValues returns the set of all strings in the release's values and the chart's defaults.
func (r Release) StringValues() map[string]bool {
	found := map[string]bool{}
	visitStrings("", r.AllValues(), func(_, _, text string) { found[text] = true })
	return found
}

// visitStrings calls visit for each string in value, which is decoded YAML that was found under key. For a string that is
// the value of a mapping's entry, visit also gets the mapping's own key and the entry's key, such as "labels" and "app". For
// any other string, such as a list item, both are empty.
func visitStrings(key string, value any, visit func(mappingKey, entryKey, text string)) {
	switch value := value.(type) {
	case string:
		visit("", "", value)
	case []any:
		for _, item := range value {
			visitStrings(key, item, visit)
		}
	case map[string]any:
		for entryKey, entry := range value {
			if text, isString := entry.(string); isString {
				visit(key, entryKey, text)
			} else {
				visitStrings(entryKey, entry, visit)
			}
		}
	}
}

// Names returns the set of all that may be a name in the release's values and the chart's defaults: each string, each
// part of a string that lists several, and each key.
func (r Release) Names() map[string]bool {
	names := map[string]bool{}
	addNames(names, r.AllValues())
	return names
}

// NamesFromUser is like Names, without the chart's defaults.
func (r Release) NamesFromUser() map[string]bool {
	names := map[string]bool{}
	addNames(names, r.Values)
	return names
}

func addNames(names map[string]bool, value any) {
	switch value := value.(type) {
	case string:
		for name := range strings.SplitSeq(value, ",") {
			names[strings.TrimSpace(name)] = true
		}
	case []any:
		for _, item := range value {
			addNames(names, item)
		}
	case map[string]any:
		for key, entry := range value {
			names[key] = true
			addNames(names, entry)
		}
	}
}

// resolvedValues is like AllValues, but has the defaults of each enabled subchart under that subchart's alias.
func (r Release) resolvedValues() map[string]any {
	c, given, err := r.resolveSubcharts()
	if err != nil {
		return nil
	}
	values, _ := chartutil.CoalesceValues(c, given) // a render reports the error
	return values.AsMap()
}

// keyIn returns the key, as for --set, of a value that a template reads. A subchart's values are below its name.
func keyIn(template string, path []string) string {
	var prefix []string
	for parts := strings.Split(template, "/"); len(parts) > 2 && parts[0] == "charts"; parts = parts[2:] {
		prefix = append(prefix, parts[1])
	}
	if len(path) > 0 && path[0] == "global" {
		prefix = nil
	}
	return strings.Join(append(prefix, path...), ".")
}

// valueAt returns the value with a key such as "a.b", or nil.
func valueAt(values map[string]any, key string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(values, strings.Split(key, ".")...)
	return value
}

// withValue returns a copy of some values in which a key such as "a.b" has a value.
func withValue(values map[string]any, key string, value any) map[string]any {
	for _, name := range slices.Backward(strings.Split(key, ".")) {
		value = map[string]any{name: value}
	}
	return chartutil.MergeTables(value.(map[string]any), CopyValues(values))
}
