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
