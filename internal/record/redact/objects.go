package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

var (
	// structuralKey matches the keys whose values the API server makes or defines.
	structuralKey = regexp.MustCompile(`^(apiVersion|kind|uid|resourceVersion|resources|apiGroups?)$|(Time|Timestamp|At)$`)
	// enumKey matches the keys whose values come from a fixed list, such as "Always".
	enumKey = regexp.MustCompile(
		`^(type|status|phase|reason|operator|protocol|verbs|accessModes|whenDeleted|whenScaled)$|Policy$`)
	singleWord = regexp.MustCompile(`^[^\s=]*$`)
	enumValue  = regexp.MustCompile(`^[A-Za-z./*-]*$`)
)

// objectMasker masks the states of one object.
//
// Checks compare those states. So where two of them hold different secrets in one
// field, the masks differ too: the second secret becomes "[masked]-2".
type objectMasker struct {
	*masker
	// originals lists the different strings that were masked at each path.
	originals map[string][]string
	// changed is set once something in the current state was masked.
	changed bool
}

// position is a field of an object, with its path and what the fields above it imply.
type position struct {
	field
	path string
	// freeForm is set within data and annotations, where the chart chooses the keys.
	freeForm bool
	// isBase64 is set where the API's types take only base64.
	isBase64 bool
}

func (m *masker) forObject() *objectMasker {
	return &objectMasker{masker: m, originals: map[string][]string{}}
}

// maskState masks one state of the object, which is JSON.
func (m *objectMasker) maskState(state json.RawMessage) json.RawMessage {
	return m.maskJSON(state, position{})
}

func (m *objectMasker) maskJSON(raw []byte, at position) []byte {
	var value any
	if utiljson.Unmarshal(raw, &value) != nil {
		return raw
	}
	m.changed = false
	value = m.maskValue(value, at)
	if m.changed {
		raw, _ = json.Marshal(value) // it was decoded from JSON
	}
	return raw
}

func (m *objectMasker) maskValue(value any, at position) any {
	switch v := value.(type) {
	case map[string]any:
		return m.maskMap(v, at)
	case []any:
		return m.maskList(v, at)
	}
	text, isScalar := scalarText(value)
	if !isScalar {
		return value
	}
	if at.levelOf(strings.TrimSpace(text)) == password {
		return m.replace(text, masked, at)
	}
	if _, isString := value.(string); !isString {
		return value
	}
	return m.replace(text, m.maskData(text), at)
}

func (m *objectMasker) maskMap(fields map[string]any, at position) map[string]any {
	result := make(map[string]any, len(fields))
	for key, item := range fields {
		child := position{
			field:    at.child(fields, key),
			path:     at.path + "/" + key,
			freeForm: at.freeForm || key == "data" || key == "annotations",
			isBase64: at.isBase64 || key == "binaryData" || key == "caBundle",
		}
		holdsFingerprints := at.path == "" && key == "data" && isSecretObject(fields)
		if !holdsFingerprints && (at.freeForm || !isDefinedByAPI(key, item)) {
			item = m.maskValue(item, child)
		}
		if at.freeForm && !strings.Contains(key, "/") { // with a prefix, the key is Helm's or a controller's
			key = m.replace(key, m.maskData(key), position{path: at.path})
		}
		result[key] = item
	}
	return result
}

func (m *objectMasker) maskList(items []any, at position) []any {
	arguments := secretArguments(items, fromObject)
	result := make([]any, len(items))
	for i, item := range items {
		itemAt := at
		itemAt.path += "/" + strconv.Itoa(i)
		result[i] = m.maskValue(item, itemAt)
	}
	// This masks the remaining passwords: public words and very short values, which only the preceding flag shows to be
	// passwords.
	for _, a := range arguments {
		text, _ := result[a.index].(string)
		if start, isAtEnd := strings.CutSuffix(text, a.value); isAtEnd && a.level == password {
			result[a.index] = m.replace(text, start+masked, position{path: at.path + "/" + strconv.Itoa(a.index)})
		}
	}
	return result
}

// replace returns the text to write in place of a string: its masked form, with a numbered mask if a different string has
// already been masked to the same form at this path.
func (m *objectMasker) replace(original, replacement string, at position) string {
	if replacement == original {
		return original
	}
	m.changed = true
	key := at.path + "\n" + replacement
	variant := slices.Index(m.originals[key], original)
	if variant < 0 {
		variant = len(m.originals[key])
		m.originals[key] = append(m.originals[key], original)
	}
	mask := masked
	if variant > 0 {
		mask = fmt.Sprintf("%s-%d", masked, variant+1)
	}
	encodedMask := base64.StdEncoding.EncodeToString([]byte(mask))
	if at.isBase64 {
		return encodedMask
	}
	return strings.NewReplacer(masked, mask, maskedBase64, encodedMask).Replace(replacement)
}

// isDefinedByAPI reports whether a value could be one that the Kubernetes API prescribes for its key, such as a kind or a
// policy. Those are not masked, because the checks must decode them.
func isDefinedByAPI(key string, value any) bool {
	switch v := value.(type) {
	case string:
		return structuralKey.MatchString(key) && singleWord.MatchString(v) || enumKey.MatchString(key) && enumValue.MatchString(v)
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isDefinedByAPI(key, item) })
	}
	return false
}
