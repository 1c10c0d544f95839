package search

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
)

// candidates returns the other values that are worth trying at a key, the most likely first.
func (f *finder) candidates(key *trace.Key, s *state) []choice {
	if key.Root() == f.program.Release && !s.upgrade && slices.Contains(upgradeFields, key.Name) {
		return []choice{choose(key, true, invented)}
	}
	if key.Parent == nil || key.Root() != f.program.Values || f.isGiven(key) || !s.hasRoomFor(key) {
		return nil
	}
	current := s.valueAt(key)
	d := domain{key: key, schema: f.schemaAt(key), usual: f.defaults.valueAt(key)}
	d.fill()
	now := choose(key, current, offered)
	var all []choice
	for _, c := range d.choices {
		if !c.equals(now) && !slices.ContainsFunc(all, c.equals) && !isSameNumber(c.value, current) {
			all = append(all, c)
		}
	}
	return all
}

// upgradeFields are the fields of .Release that differ in an upgrade.
var upgradeFields = []string{"IsUpgrade", "IsInstall", "Revision"}

// domain collects the values for one key.
type domain struct {
	key    *trace.Key
	schema property
	// usual is the value without any choice.
	usual   any
	choices []choice
}

func (d *domain) add(from origin, values ...any) {
	for _, value := range values {
		d.choices = append(d.choices, choose(d.key, value, from))
	}
}

func (d *domain) fill() {
	if len(d.schema.enum) > 0 {
		// The modes that the templates name come first.
		for _, mode := range slices.Concat(d.key.Literals, d.schema.enum) {
			if slices.Contains(d.schema.enum, mode) {
				d.add(offered, mode)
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
		d.add(offered, true, false)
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
			d.add(offered, literal == "true", literal != "true")
		}
		if text, isText := literal.(string); isText && text != "" {
			d.add(offered, text)
		}
	}
	if flag, err := strconv.ParseBool(sample); err == nil && len(sample) > 1 {
		d.add(offered, strconv.FormatBool(!flag))
	}
	if d.key.Use&trace.AsNumber != 0 {
		d.addNumbers()
	}
	if sample == "" && looksLikeFlag(d.key.Name) {
		d.add(offered, true)
	}
	if sample == "" || d.usual == nil || len(d.key.Literals)+len(d.key.Peers) > 0 {
		d.add(invented, d.schema.examples...)
		d.add(invented, plausibleText(d.key))
	}
	for _, peer := range d.key.Peers {
		if text, isText := peer.(string); isText && text != "" {
			d.add(invented, text)
		}
	}
	if sample != "" {
		d.add(cleared, "")
	}
}

// addNumbers adds whole numbers, which --set gives as int64.
func (d *domain) addNumbers() {
	for _, hint := range slices.Concat(d.key.Literals, d.key.Peers) {
		if number, isNumber := numberOf(hint); isNumber {
			for _, near := range []int64{int64(number) + 1, int64(number), int64(number) - 1} {
				d.add(offered, max(near, 0))
			}
		}
	}
	if usual, _ := numberOf(d.usual); usual == 0 {
		d.add(invented, plausibleNumber(d.key))
	} else {
		d.add(cleared, int64(0))
	}
}

func numberOf(value any) (number float64, isNumber bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

func isSameNumber(a, b any) bool {
	x, isNumber := numberOf(a)
	y, isNumberToo := numberOf(b)
	return isNumber && isNumberToo && x == y
}

func (d *domain) addLists() {
	usual, _ := d.usual.([]any)
	for _, member := range d.key.Members {
		if !slices.Contains(usual, member) {
			d.add(offered, append(slices.Clone(usual), member))
		}
	}
	if len(usual) > 0 {
		d.add(cleared, nil)
		return
	}
	d.add(invented, shapesOf[[]any](usualFills(d.key))...)
	d.add(invented, []any{plausibleText(d.key)}, []any{map[string]any{"name": example}})
}

func (d *domain) addMaps() {
	if usual, _ := d.usual.(map[string]any); len(usual) > 0 {
		return
	}
	d.add(invented, shapesOf[map[string]any](usualFills(d.key))...)
	d.add(invented, map[string]any{example: example}, map[string]any{example: map[string]any{"name": example}})
}

// addUntyped goes by the name and the use of a key that has no default.
func (d *domain) addUntyped() {
	use := d.key.Use
	hasNumber := slices.ContainsFunc(d.key.Literals, func(literal any) bool {
		_, isNumber := numberOf(literal)
		return isNumber
	})
	switch {
	case looksLikeFlag(d.key.Name), slices.Contains(d.key.Literals, any(true)), slices.Contains(d.key.Literals, any(false)):
		d.add(offered, true, false)
	case len(usualFills(d.key)) > 0:
		d.add(invented, usualFills(d.key)...)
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
		d.add(guessed, true)
		d.add(invented, plausibleText(d.key))
	}
}

// wasGuessedWrong reports whether the templates have since used a value that was taken for a boolean as something else.
func (c choice) wasGuessedWrong() bool {
	return c.origin == guessed && (c.key.Use&^trace.Tested != 0 || c.key.HasFields())
}
