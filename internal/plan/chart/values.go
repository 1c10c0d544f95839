package chart

import "helm.sh/helm/v3/pkg/chartutil"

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

// visitStrings calls visit for each string in decoded YAML that stands under a key. If the string is the value of an entry
// of a mapping, visit gets the key that the mapping stands under and the entry's key. Otherwise both are empty.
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
