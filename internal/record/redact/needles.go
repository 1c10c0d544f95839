package redact

import (
	"encoding/base64"
	"slices"
	"sort"
	"strings"
)

const (
	// shortest is the length below which a value matches too much to be masked on its own.
	shortest = 4
	// distinctive is the length from which a value is masked inside other words too.
	distinctive = 8
	// shortestLine is the length from which a line of a longer value is masked on its own.
	shortestLine = 12
	// longestOverlap is how far back in a match another match is looked for.
	// Without a bound, a large value that repeats itself takes minutes.
	longestOverlap = 1 << 10
)

// needle is one spelling of a secret value.
type needle struct {
	text     string
	isBase64 bool
	// wholeOnly is set for a number or a word that is no match within a date, a path or a name such as "a-word".
	wholeOnly bool
}

// span is a stretch of a text.
type span struct {
	start, end int
	// isBase64 is set if the stretch is part of a run of base64.
	isBase64 bool
}

// needleSet finds many needles in one pass over a text.
type needleSet struct {
	// byStart holds the needles under their first bytes, sorted.
	byStart map[string][]needle
	// firstPairs says which two bytes begin a needle. It spares most positions the lookup in byStart.
	firstPairs [1 << 16]bool
}

func newNeedleSet(needles []needle) *needleSet {
	set := &needleSet{byStart: map[string][]needle{}}
	slices.SortFunc(needles, func(a, b needle) int { return strings.Compare(a.text, b.text) })
	for _, n := range slices.Compact(needles) {
		start := n.text[:shortest]
		set.byStart[start] = append(set.byStart[start], n)
		set.firstPairs[pairAt(n.text, 0)] = true
	}
	return set
}

func pairAt(text string, i int) int { return int(text[i])<<8 | int(text[i+1]) }

// find returns the longest match that begins at each position of a text.
func (s *needleSet) find(text string) []span {
	var found []span
	for i := 0; i+shortest <= len(text); i++ {
		if !s.firstPairs[pairAt(text, i)] {
			continue
		}
		if n, isFound := s.longestAt(text, i); isFound {
			end := i + len(n.text)
			found = append(found, span{start: i, end: end, isBase64: n.isBase64})
			i = max(i, end-longestOverlap)
		}
	}
	return found
}

func (s *needleSet) longestAt(text string, start int) (needle, bool) {
	needles := s.byStart[text[start:start+shortest]]
	rest := text[start:]
	// Only the last needle that sorts up to the rest can be its longest prefix.
	// If that one is no match, the rest is cut to what the two have in common.
	for len(needles) > 0 && needles[0].text <= rest {
		n := needles[sort.Search(len(needles), func(i int) bool { return needles[i].text > rest })-1]
		if strings.HasPrefix(rest, n.text) && n.standsApart(text, start) {
			return n, true
		}
		common := 0
		for common < min(len(rest), len(n.text)-1) && rest[common] == n.text[common] {
			common++
		}
		rest = rest[:common]
	}
	return needle{}, false
}

// standsApart reports whether the needle at a position is the secret itself, and not by chance a part of something else.
func (n needle) standsApart(text string, start int) bool {
	end := start + len(n.text)
	if len(n.text) >= distinctive && !n.wholeOnly {
		return true
	}
	isOptionValue := strings.HasSuffix(text[:start], " -p") // mysql takes a password without a space
	if isAlphanumeric(text, start-1) && !isOptionValue || isAlphanumeric(text, end) {
		return false
	}
	const joiners = "-_./"
	joinedBefore := isOneOf(text, start-1, joiners) && isAlphanumeric(text, start-2)
	joinedAfter := isOneOf(text, end, joiners) && isAlphanumeric(text, end+1)
	return !n.wholeOnly || !joinedBefore && !joinedAfter
}

// needlesFor returns the spellings of a secret value, but for those that are too short or public.
func needlesFor(whole string, l level, public publicIndex) []needle {
	isMaskable := func(text string) bool {
		return len(text) >= shortest && !quantity.MatchString(text) && !public.contains(text)
	}
	value := strings.TrimSpace(whole)
	if !isMaskable(value) {
		return nil
	}
	var needles []needle
	wholeOnly := l == secretInOutput || shortNumber.MatchString(value)
	for _, text := range withLongLines(value) {
		if !isMaskable(text) {
			continue
		}
		needles = append(needles, needle{text: text, wholeOnly: wholeOnly})
		if !strings.ContainsAny(text, escapeMarks+" ") {
			continue
		}
		if plain, _ := withoutEscapes(text); isMaskable(plain) {
			needles = append(needles, needle{text: plain, wholeOnly: wholeOnly})
		}
	}
	for _, text := range base64Forms(whole) {
		needles = append(needles, needle{text: text, isBase64: true})
	}
	return needles
}

// withLongLines returns a value and its long lines. A log has a file's lines apart, and YAML has them indented.
func withLongLines(value string) []string {
	forms := []string{value}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestLine && !isBoilerplate(line) {
			forms = append(forms, line)
		}
	}
	return forms
}

func isBoilerplate(line string) bool {
	return strings.HasPrefix(line, "-----") || strings.HasPrefix(line, "kind: ") || strings.HasPrefix(line, "apiVersion: ")
}

// base64Forms returns the pieces of base64 that give a value away.
func base64Forms(whole string) []string {
	// Output that is broken into lines of 64 characters or more has a whole piece in each full line.
	const lineLength, pieceLength = 64, 32
	value := strings.TrimSpace(whole)
	encoded := base64.RawStdEncoding.EncodeToString([]byte(whole))
	forms := []string{
		encoded,
		base64.RawStdEncoding.EncodeToString([]byte(value + "\n")), // as after "echo"
		base64.RawURLEncoding.EncodeToString([]byte(value)),
	}
	// Inside longer base64, such as that of "user:password", a value may start at any of three offsets.
	for skip := 0; skip < 3 && len(value) >= distinctive; skip++ {
		rest := []byte(value[skip:])
		rest = rest[:len(rest)/3*3]
		inside := base64.StdEncoding.EncodeToString(rest)
		forms = append(forms, inside, base64.URLEncoding.EncodeToString(rest))
		for ; len(inside) >= pieceLength; inside = inside[pieceLength:] {
			forms = append(forms, inside[:pieceLength])
		}
	}
	if len(encoded) > lineLength {
		forms = append(forms, encoded[len(encoded)-distinctive:]) // for the last line, which is not full
	}
	return forms
}
