// Package suggest words the error for a name that is not one of those known.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// OneOf returns nil if name is known. Otherwise its error gives the name that
// was probably meant or, failing that, all of them. what is such as "check".
func OneOf(what, name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	if meant := Nearest(name, known); meant != "" {
		return fmt.Errorf("unknown %s %.80q; did you mean %q?", what, name, meant)
	}
	return fmt.Errorf("unknown %s %.80q; it is one of: %s", what, name, strings.Join(known, ", "))
}

// Nearest returns the known name that name is a slip of, or "".
func Nearest(name string, known []string) string {
	const longestName = 100
	if len(name) > longestName {
		return ""
	}
	// Two edits cover a swapped pair of letters; longer names get more room.
	best, bestDistance := "", min(max(2, len(name)/3), len(name)-1)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}
