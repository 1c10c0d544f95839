// Package suggest builds "did you mean" errors for misspelt names.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// OneOf returns nil if name is one of the known names. Otherwise it returns an error that suggests the nearest
// known name or, if none is near, lists them all. The noun says what the names are, for example "check".
func OneOf(noun, name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	if meant := Nearest(name, known); meant != "" {
		return fmt.Errorf("unknown %s %.80q; did you mean %q?", noun, name, meant)
	}
	return fmt.Errorf("unknown %s %.80q; it is one of: %s", noun, name, strings.Join(known, ", "))
}

// Nearest returns the known name that name is most likely a misspelling of, or "" if none is close enough.
func Nearest(name string, known []string) string {
	const maxNameLength = 100
	if len(name) > maxNameLength {
		return ""
	}
	// Two edits cover a swapped pair of letters. A longer name may have more, but never one for each of its letters.
	maxDistance := min(max(2, len(name)/3), len(name)-1)
	best := ""
	bestDistance := maxDistance + 1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	return best
}
