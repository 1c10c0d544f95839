// Package guess suggests values for a key of a chart, from its default, its name, its schema and its use in the templates.
package guess

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
)

// Origin says where a value comes from. The later ones are less likely to be what a user would set.
type Origin int

// The origins.
const (
	// Offered is a boolean, a number, or a mode that the chart names.
	Offered Origin = iota
	// Presumed is true for a value that has no default, and that may turn out to be no boolean.
	Presumed
	Invented
	// Cleared removes a default that is no boolean.
	Cleared
)

// Candidate is a value that is worth trying.
type Candidate struct {
	Value  any
	Origin Origin
}

// Candidates returns the values for a key, the most likely first. usual is what the key holds by default.
func Candidates(key *trace.Key, usual any, schema Property) []Candidate {
	d := domain{key: key, usual: usual, schema: schema}
	d.fill()
	return d.candidates
}

// domain collects the values for one key.
type domain struct {
	key        *trace.Key
	schema     Property
	usual      any
	candidates []Candidate
}

func (d *domain) add(from Origin, values ...any) {
	for _, value := range values {
		d.candidates = append(d.candidates, Candidate{value, from})
	}
}

func (d *domain) fill() {
	if len(d.schema.enum) > 0 {
		// The modes that the templates name come first.
		for _, mode := range slices.Concat(d.key.Literals, d.schema.enum) {
			if slices.Contains(d.schema.enum, mode) {
				d.add(Offered, mode)
			}
		}
		return
	}
	sample := d.usual
	if sample == nil {
		sample = cmp.Or(d.schema.zero, d.key.Sample)
	}
	switch sample := sample.(type) {
	case bool:
		d.add(Offered, true, false)
	case string:
		d.addTexts(sample)
	case int, int64, float64:
		d.addNumbers()
	case []any:
		d.addLists()
	case map[string]any:
		d.addMaps()
	case nil:
		d.addUntyped()
	}
}

func (d *domain) addTexts(sample string) {
	for _, literal := range d.key.Literals {
		if literal == "true" || literal == "false" {
			d.add(Offered, literal == "true", literal != "true")
		}
		if text, isText := literal.(string); isText && text != "" {
			d.add(Offered, text)
		}
	}
	if flag, err := strconv.ParseBool(sample); err == nil && len(sample) > 1 {
		d.add(Offered, strconv.FormatBool(!flag))
	}
	if d.key.Use&trace.AsNumber != 0 {
		d.addNumbers()
	}
	if sample == "" && looksLikeFlag(d.key.Name) {
		d.add(Offered, true)
	}
	if sample == "" || d.usual == nil || len(d.key.Literals)+len(d.key.Peers) > 0 {
		d.add(Invented, d.schema.examples...)
		d.add(Invented, plausibleText(d.key))
		d.add(Invented, d.schema.matches...)
	}
	for _, peer := range d.key.Peers {
		if text, isText := peer.(string); isText && text != "" {
			d.add(Invented, text)
		}
	}
	if sample != "" {
		d.add(Cleared, "")
	}
}

// addNumbers adds whole numbers, which --set gives as int64.
func (d *domain) addNumbers() {
	for i, hint := range slices.Concat(d.key.Literals, d.key.Peers) {
		origin := Offered
		if i >= len(d.key.Literals) {
			origin = Invented
		}
		if number, isNumber := NumberOf(hint); isNumber {
			for _, near := range []int64{int64(number) + 1, int64(number), int64(number) - 1} {
				d.add(origin, max(near, 0))
			}
		}
	}
	if usual, _ := NumberOf(d.usual); usual == 0 {
		d.add(Invented, plausibleNumber(d.key))
	} else {
		d.add(Cleared, int64(0))
	}
}

// NumberOf returns a value of any numeric type as a float.
func NumberOf(value any) (number float64, isNumber bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

func (d *domain) addLists() {
	usual, _ := d.usual.([]any)
	for _, member := range d.key.Members {
		if !slices.Contains(usual, member) {
			d.add(Offered, append(slices.Clone(usual), member))
		}
	}
	if len(usual) > 0 {
		d.add(Cleared, nil)
		return
	}
	d.add(Invented, shapesOf[[]any](usualFills(d.key))...)
	d.add(Invented, []any{plausibleText(d.key)}, []any{map[string]any{"name": Example}})
}

func (d *domain) addMaps() {
	if usual, _ := d.usual.(map[string]any); len(usual) > 0 {
		return
	}
	d.add(Invented, shapesOf[map[string]any](usualFills(d.key))...)
	d.add(Invented, map[string]any{Example: Example}, map[string]any{Example: map[string]any{"name": Example}})
	if d.key.Use&trace.AsText != 0 && d.key.Use&trace.AsData == 0 { // some charts write {} for any value that is not set
		d.add(Invented, plausibleText(d.key))
	}
}

// addUntyped goes by the name and the use of a key that has no default.
func (d *domain) addUntyped() {
	use := d.key.Use
	hasNumber := slices.ContainsFunc(d.key.Literals, func(literal any) bool {
		_, isNumber := NumberOf(literal)
		return isNumber
	})
	switch {
	case looksLikeFlag(d.key.Name), slices.Contains(d.key.Literals, any(true)), slices.Contains(d.key.Literals, any(false)):
		d.add(Offered, true, false)
	case len(usualFills(d.key)) > 0:
		d.add(Invented, usualFills(d.key)...)
	case use&trace.Ranged != 0:
		d.addLists()
		d.addMaps()
	case use&trace.AsData != 0, d.key.HasFields():
		d.addMaps()
	case use&trace.AsNumber != 0, hasNumber, looksLikeNumber(d.key.Name):
		d.addNumbers()
	case use&trace.AsText != 0, len(d.key.Literals) > 0:
		d.addTexts("")
	default:
		d.add(Presumed, true)
		d.add(Invented, plausibleText(d.key))
	}
}

// IsNoBoolean reports whether the templates have used a value as more than a condition.
func IsNoBoolean(key *trace.Key) bool { return key.Use&^trace.Tested != 0 || key.HasFields() }
