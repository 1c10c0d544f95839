package redact

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

var (
	// structural matches the keys whose values the API makes or names.
	structural = regexp.MustCompile(`^(apiVersion|kind|uid|resourceVersion|resources|apiGroups?)$|(Time|Timestamp|At)$`)
	// enumerated matches the keys whose values it picks from a list, such as "Always".
	enumerated = regexp.MustCompile(`^(type|status|phase|reason|operator|protocol|verbs|accessModes|whenDeleted|whenScaled)$|Policy$`)
	oneWord    = regexp.MustCompile(`^[^\s=]*$`)
	letters    = regexp.MustCompile(`^[A-Za-z./*-]*$`)
)

// maskJSON masks an object's strings, but for those that the checks must decode.
func (m *masker) maskJSON(raw json.RawMessage) json.RawMessage {
	var fields map[string]any
	if utiljson.Unmarshal(raw, &fields) != nil {
		return raw
	}
	changed := false
	mask := func(text string) string {
		hidden := m.mask(text)
		changed = changed || hidden != text
		return hidden
	}
	// Where the form is free, the keys are the chart's words too.
	var walk func(value any, free bool) any
	walk = func(value any, free bool) any {
		switch v := value.(type) {
		case string:
			return mask(v)
		case []any:
			for i := range v {
				v[i] = walk(v[i], free)
			}
		case map[string]any:
			hidden := make(map[string]any, len(v))
			for key, item := range v {
				if free || !isFixed(key, item) {
					item = walk(item, free || key == "data" || key == "annotations")
				}
				if free && !strings.Contains(key, "/") { // with a prefix, it is Helm's or a controller's
					key = mask(key)
				}
				hidden[key] = item
			}
			return hidden
		}
		return value
	}
	if hidden := walk(fields, false); changed {
		raw, _ = json.Marshal(hidden) // it was decoded from JSON
	}
	return raw
}

// isFixed reports whether a value could be one that the API gives a key.
func isFixed(key string, value any) bool {
	switch v := value.(type) {
	case string:
		return structural.MatchString(key) && oneWord.MatchString(v) || enumerated.MatchString(key) && letters.MatchString(v)
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isFixed(key, item) })
	}
	return false
}
