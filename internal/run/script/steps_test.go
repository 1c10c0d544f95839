package script

import (
	"strings"
	"testing"
)

func TestSecondNameDiffersWithinHelmsLimit(t *testing.T) {
	stem := strings.Repeat("a", 51)
	for name, want := range map[string]string{"shop": "shop-2", stem + "bc": stem + "-2", stem + "-2": stem + "-3"} {
		if got := SecondName(name); got != want {
			t.Errorf("SecondName(%q) = %q, want %q", name, got, want)
		}
	}
}
