package ordered

import (
	"slices"
	"testing"
)

func TestTheOrderStays(t *testing.T) {
	set := Add([]int{3, 1}, 2, 1, 2)
	if rest := Without(set, []int{1, 7}); !slices.Equal(set, []int{3, 1, 2}) || !slices.Equal(rest, []int{3, 2}) {
		t.Errorf("got %v and %v", set, rest)
	}
}
