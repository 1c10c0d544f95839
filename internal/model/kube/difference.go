package kube

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// ignoredFields record what has happened to an object, and are not part of its configuration.
var ignoredFields = []string{
	"status",
	"metadata.resourceVersion",
	"metadata.generation",
	"metadata.deletionTimestamp",
	"metadata.deletionGracePeriodSeconds",
	"metadata.annotations[control-plane.alpha.kubernetes.io/leader]",
	"spec.template.metadata.annotations[kubectl.kubernetes.io/restartedAt]",
}

// Differences returns the fields in which two states of an object differ. The order of a list does not matter, and items
// that have a "name" are compared with the item of the same name.
func Differences(before, after json.RawMessage) []record.Difference {
	return compareValues("", *Decode[map[string]any](before), *Decode[map[string]any](after))
}

func compareValues(field string, before, after any) []record.Difference {
	if slices.Contains(ignoredFields, field) || reflect.DeepEqual(before, after) {
		return nil
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) {
		return compareMaps(field, oldMap, newMap)
	}
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	if (wasList || before == nil) && (isList || after == nil) {
		return compareLists(field, oldList, newList)
	}
	return []record.Difference{{Field: field, Old: asJSON(before), New: asJSON(after)}}
}

func compareMaps(field string, before, after map[string]any) []record.Difference {
	var found []record.Difference
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		child := strings.TrimPrefix(field+"."+key, ".")
		if strings.ContainsAny(key, "./") {
			child = field + "[" + key + "]"
		}
		found = append(found, compareValues(child, before[key], after[key])...)
	}
	return found
}

func compareLists(field string, before, after []any) []record.Difference {
	var found []record.Difference
	unmatched := slices.Clone(after)
	for _, item := range before {
		i := indexOfCounterpart(unmatched, item)
		if i < 0 {
			found = append(found, record.Difference{Field: field, Old: asJSON(item)})
			continue
		}
		found = append(found, compareValues(field+"["+nameOf(item)+"]", item, unmatched[i])...)
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	for _, item := range unmatched {
		found = append(found, record.Difference{Field: field, New: asJSON(item)})
	}
	return found
}

// indexOfCounterpart returns the index of an item that is equal to the given one, or else has the same name, or -1.
func indexOfCounterpart(list []any, item any) int {
	i := slices.IndexFunc(list, func(other any) bool { return reflect.DeepEqual(item, other) })
	if i >= 0 || nameOf(item) == "" {
		return i
	}
	return slices.IndexFunc(list, func(other any) bool { return nameOf(other) == nameOf(item) })
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func asJSON(value any) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // This cannot fail, since the value was decoded from JSON.
	return strings.TrimSpace(text.String())
}
