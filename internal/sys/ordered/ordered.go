// Package ordered has set operations on short slices that keep the order of the items.
package ordered

import "slices"

// Add appends each item that the slice does not contain yet, and returns the result.
func Add[T comparable](to []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(to, item) {
			to = append(to, item)
		}
	}
	return to
}

// Without returns the items of a that are not in b.
func Without[T comparable](a, b []T) []T {
	var rest []T
	for _, item := range a {
		if !slices.Contains(b, item) {
			rest = append(rest, item)
		}
	}
	return rest
}
