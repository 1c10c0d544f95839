// Package ordered treats short slices as sets that keep their order.
package ordered

import "slices"

// Add appends those items that the slice lacks.
func Add[T comparable](to []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(to, item) {
			to = append(to, item)
		}
	}
	return to
}

// Without returns what a has and b has not.
func Without[T comparable](a, b []T) []T {
	var rest []T
	for _, item := range a {
		if !slices.Contains(b, item) {
			rest = append(rest, item)
		}
	}
	return rest
}
