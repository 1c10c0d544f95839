package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
)

// pair returns for each finding the index of the same fault among those of another run, or -1.
// Each is used once, and sure matches come first, so one more fault of a kind is always left over.
func pair(findings, others []judge.Finding) []int {
	type kind struct{ check, object string }
	free := map[kind][]int{}
	for j, other := range others {
		k := kind{other.Check, other.Object.Kind}
		free[k] = append(free[k], j)
	}
	partners := slices.Repeat([]int{-1}, len(findings))
	for _, same := range []func(a, b *judge.Finding) bool{sameObject, sameName, sameButForChance} {
		for i := range findings {
			if partners[i] >= 0 {
				continue
			}
			f := &findings[i]
			k := kind{f.Check, f.Object.Kind}
			if at := slices.IndexFunc(free[k], func(j int) bool {
				other := &others[j]
				return agree(f.Code, other.Code) && agree(f.ID.Release, other.ID.Release) && same(f, other)
			}); at >= 0 {
				partners[i] = free[k][at]
				free[k] = slices.Delete(free[k], at, at+1)
			}
		}
	}
	return partners
}

// agree takes an empty value, which the first release left, for any.
func agree(a, b string) bool { return a == b || a == "" || b == "" }

func sameObject(a, b *judge.Finding) bool { return a.ID.Object == b.ID.Object }

// sameName serves when the release has moved to another namespace, or when only one run took its namespace for random.
func sameName(a, b *judge.Finding) bool {
	return a.ID.Object.Name == b.ID.Object.Name || a.Object.Name == b.Object.Name
}

// madeUp matches a word that no person chose: a counter, a time, a hash, or a suffix of Kubernetes'.
var madeUp = regexp.MustCompile(`^(.*\d.*|[^aeiouy]*)$`)

// sameButForChance serves for the names that an ID cannot tell to be random: those that a template
// makes with randAlphaNum or now, or a program in its own way. They come from the same file, and differ
// only in words that look made up, or in a last word of the same length if they come from the same line.
func sameButForChance(a, b *judge.Finding) bool {
	const shortest = 4
	words := func(f *judge.Finding) []string {
		return strings.FieldsFunc(f.ID.Object.Name, func(r rune) bool { return strings.ContainsRune("-._:", r) })
	}
	if a.Source.File != b.Source.File {
		return false
	}
	x, y := words(a), words(b)
	if len(x) != len(y) {
		return false
	}
	for i := range x {
		suffix := i > 0 && i == len(x)-1 && len(x[i]) == len(y[i]) && a.Source.Line > 0 && a.Source == b.Source
		random := madeUp.MatchString(x[i]) && madeUp.MatchString(y[i]) || len(x[i]) == len(y[i]) && (madeUp.MatchString(x[i]) || madeUp.MatchString(y[i]))
		masked := x[i] == "*" && madeUp.MatchString(y[i]) || y[i] == "*" && madeUp.MatchString(x[i])
		if x[i] != y[i] && !masked && (min(len(x[i]), len(y[i])) < shortest || !suffix && !random) {
			return false
		}
	}
	return true
}
