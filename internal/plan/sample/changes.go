package sample

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/text/matching"
)

const (
	// maxDepth bounds how far below the place of a complaint the fields that it mentions are looked for.
	maxDepth = 6
	// maxGuesses bounds the values that are tried for one field, and the properties that are tried in one object, where the
	// complaint names none.
	maxGuesses = 12
)

// changesFor returns copies of an object, each with one change that may settle a complaint. The likeliest come first.
func changesFor(root field, object map[string]any, c complaint) []map[string]any {
	place := root
	for _, key := range strings.FieldsFunc(c.path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		if place.child(key).isUnknown() {
			break
		}
		place = place.child(key)
	}
	ruleOwner, rules := rulesBehind(place, c)
	hints := readHints(c.text(), rules)
	mentioned := hints.fieldsBelow(ruleOwner, maxDepth)
	if ruleOwner.parent == nil { // a webhook often leaves "spec" out
		mentioned = append(mentioned, hints.fieldsBelow(root.child("spec"), maxDepth)...)
	}
	fields := append([]field{place}, mentioned...)

	var changed []map[string]any
	for _, values := range []func(field, any) []any{missingValue, hints.namedValues, absence, guessedValues} {
		for _, f := range fields {
			for _, value := range values(f, f.valueIn(object)) {
				changed = append(changed, f.set(object, value))
			}
		}
	}
	withAll := object
	for _, f := range mentioned {
		if f.valueIn(withAll) == nil {
			withAll = f.set(withAll, f.filled())
		}
	}
	changed = slices.Insert(changed, min(len(changed), maxGuesses), withAll)
	// A rule may ask for a field that the message does not name, as in "at least one source must be set".
	for _, f := range slices.Concat(fields, []field{root.child("spec")}) {
		changed = append(changed, withEachProperty(f, object)...)
	}
	return changed
}

func (f field) isUnknown() bool {
	return f.Type == "" && !f.XIntOrString && f.XPreserveUnknownFields == nil
}

// rulesBehind returns the validation rules that a complaint may come from, and the field that has them. That is the place of the
// complaint or, for a rule with a fieldPath, one of its parents.
func rulesBehind(place field, c complaint) (owner field, rules []string) {
	for at := &place; at != nil; at = at.parent {
		for _, rule := range at.XValidations {
			hasMessage := rule.Message != "" && strings.Contains(c.message, strings.TrimSpace(rule.Message))
			if hasMessage || strings.Contains(c.message, strings.TrimSpace(rule.Rule)) {
				rules = append(rules, rule.Rule)
			}
		}
		if len(rules) > 0 {
			return *at, rules
		}
	}
	for _, rule := range place.XValidations {
		if rule.MessageExpression != "" {
			rules = append(rules, rule.Rule)
		}
	}
	return place, rules
}

// hints are what a complaint and its rules say about the fields and the values that would do.
type hints struct {
	// words are in lower case, in the order in which they first occur.
	words []string
	// literals are the quoted strings.
	literals []string
	numbers  []int64
}

var (
	wordPattern    = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*`)
	literalPattern = regexp.MustCompile("'([^']*)'|\"([^\"]*)\"|`([^`]*)`")
	numberPattern  = regexp.MustCompile(`\b\d{1,9}\b`)
)

func readHints(message string, rules []string) hints {
	var h hints
	for _, text := range append(rules, message) {
		h.words = append(h.words, wordPattern.FindAllString(strings.ToLower(text), -1)...)
		for _, match := range literalPattern.FindAllStringSubmatch(text, -1) {
			h.literals = append(h.literals, strings.ReplaceAll(match[1]+match[2]+match[3], `\\`, `\`))
		}
		for _, digits := range numberPattern.FindAllString(text, -1) {
			number, _ := strconv.ParseInt(digits, 10, 64) // it has at most 9 digits
			h.numbers = append(h.numbers, number)
		}
	}
	return h
}

// fieldsBelow returns the fields below one whose keys, and those of their parents, are all among the words.
func (h hints) fieldsBelow(f field, depth int) []field {
	if depth == 0 {
		return nil
	}
	if f.Type == "array" || f.isMap() {
		key := "0"
		if f.isMap() {
			key = plainText
		}
		return append([]field{f.child(key)}, h.fieldsBelow(f.child(key), depth-1)...)
	}
	position := func(key string) int { return slices.Index(h.words, strings.ToLower(key)) }
	keys := slices.DeleteFunc(f.keys(), func(key string) bool { return position(key) < 0 })
	slices.SortStableFunc(keys, func(a, b string) int { return position(a) - position(b) })
	var fields []field
	for _, key := range keys {
		fields = append(fields, f.child(key))
		fields = append(fields, h.fieldsBelow(f.child(key), depth-1)...)
	}
	return fields
}

// missingValue returns a value for a field that is absent or empty.
func missingValue(f field, current any) []any {
	items, isList := current.([]any)
	entries, isObject := current.(map[string]any)
	if current == nil || isList && len(items) == 0 || isObject && len(entries) == 0 {
		return []any{f.filled()}
	}
	return nil
}

// absence returns the one value nil for a field that is there and need not be.
func absence(f field, current any) []any {
	if current == nil || f.isRequired() {
		return nil
	}
	return []any{nil}
}

// namedValues returns the values for a field that the hints name, or come close to.
func (h hints) namedValues(f field, current any) []any {
	var values []any
	switch {
	case len(f.Enum) > 0:
		return slices.DeleteFunc(f.enumValues(), func(value any) bool {
			text, _ := value.(string)
			return !slices.Contains(h.literals, text) && !slices.Contains(h.words, strings.ToLower(text))
		})
	case f.Type == "boolean":
		return []any{true, false}
	case f.Type == "string":
		for _, text := range h.texts() {
			if f.allows(text) {
				values = append(values, text)
			}
		}
	case f.Type == "integer", f.Type == "number", f.XIntOrString:
		for _, number := range h.numbers {
			values = append(values, number, number+1)
		}
	case f.Type == "array":
		items, _ := current.([]any)
		return []any{append(slices.Clone(items), f.child(strconv.Itoa(len(items))).smallest())}
	case f.isMap():
		for _, key := range h.literals {
			values = append(values, map[string]any{key: f.child(key).smallest()})
		}
	}
	return values
}

// texts returns strings that equal, match, start with or end with the literals, as far as the rules' functions ask for that.
func (h hints) texts() []string {
	var texts []string
	for _, literal := range h.literals {
		if slices.Contains(h.words, "matches") || slices.Contains(h.words, "regex") {
			texts = slices.Concat(texts, matching.Texts(literal, 0), matching.Texts(literal, 1))
		}
		if slices.Contains(h.words, "startswith") {
			texts = append(texts, literal+noHost)
		}
		if slices.Contains(h.words, "endswith") || slices.Contains(h.words, "contains") {
			texts = append(texts, plainText+literal, plainText+literal+plainText)
		}
		texts = append(texts, literal)
	}
	return texts
}

// guessedValues returns other values that a field's schema allows.
func guessedValues(f field, current any) []any {
	var values []any
	for _, choice := range f.choices() {
		values = append(values, f.choosing(choice).smallest())
	}
	switch number, isNumber := current.(int64); {
	case len(f.Enum) > 0:
		values = append(values, f.enumValues()...)
	case f.Type == "string":
		for _, text := range f.texts() {
			values = append(values, text)
		}
	case isNumber:
		values = append(values, number+1, number-1)
	}
	if f.XIntOrString {
		values = append(values, f.text())
	}
	return values[:min(len(values), maxGuesses)]
}

// withEachProperty returns copies of an object, each of which has one more of a field's properties.
func withEachProperty(f field, object map[string]any) []map[string]any {
	var changed []map[string]any
	for _, key := range f.keys() {
		if child := f.child(key); child.valueIn(object) == nil && f.parent != nil {
			changed = append(changed, child.set(object, child.filled()))
		}
	}
	return changed[:min(len(changed), maxGuesses)]
}
