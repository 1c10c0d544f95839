package kube

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// bookkeeping are the fields that tell of an object, or of something done to it, rather than make it up.
var bookkeeping = []string{
	"status", "metadata.resourceVersion", "metadata.generation", "metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds",
	"spec.template.metadata.annotations[kubectl.kubernetes.io/restartedAt]", "metadata.annotations[control-plane.alpha.kubernetes.io/leader]",
}

// Differences compares two states of an object. A list counts as a set, whose items are told apart by name if they have one.
func Differences(before, after json.RawMessage) []record.Difference {
	return differences("", *Decode[map[string]any](before), *Decode[map[string]any](after))
}

func differences(field string, before, after any) (found []record.Difference) {
	if slices.Contains(bookkeeping, field) || reflect.DeepEqual(before, after) {
		return nil
	}
	oldFields, wasMap := before.(map[string]any)
	newFields, isMap := after.(map[string]any)
	oldItems, wasList := before.([]any)
	newItems, isList := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil):
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))))) {
			inner := strings.TrimPrefix(field+"."+key, ".")
			if strings.ContainsAny(key, "./") {
				inner = field + "[" + key + "]"
			}
			found = append(found, differences(inner, oldFields[key], newFields[key])...)
		}
	case (wasList || before == nil) && (isList || after == nil):
		rest := slices.Clone(newItems)
		for _, item := range oldItems {
			if i := slices.IndexFunc(rest, func(other any) bool { return reflect.DeepEqual(item, other) }); i >= 0 {
				rest = slices.Delete(rest, i, i+1)
			} else if i := slices.IndexFunc(rest, func(other any) bool { return nameOf(item) != "" && nameOf(item) == nameOf(other) }); i >= 0 {
				found = append(found, differences(field+"["+nameOf(item)+"]", item, rest[i])...)
				rest = slices.Delete(rest, i, i+1)
			} else {
				found = append(found, record.Difference{Field: field, Old: asJSON(item)})
			}
		}
		for _, item := range rest {
			found = append(found, record.Difference{Field: field, New: asJSON(item)})
		}
	default:
		found = append(found, record.Difference{Field: field, Old: asJSON(before), New: asJSON(after)})
	}
	return found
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
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSpace(text.String())
}
