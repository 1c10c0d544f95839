package redact

import (
	"encoding/base64"
	"slices"
	"sort"
	"strings"
)

const (
	// minSecretLength is the least length of a value that is masked wherever it appears. A shorter one would match too much.
	minSecretLength = 4
	// distinctiveLength is the least length of a value that is also masked inside other words.
	distinctiveLength = 8
	// shortestLine is the least length at which one line of a multi-line value is masked by itself.
	shortestLine = 12
	// longestOverlap is how far back in a match another match is looked for.
	// Without a bound, a large value that repeats itself takes minutes.
	longestOverlap = 1 << 10
)

// needle is a string to search for: a secret value, either plain or in one of its encodings.
type needle struct {
	text     string
	isBase64 bool
	// wholeOnly is set for a number or a word that must not match inside a date, a path or a name such as "a-word".
	wholeOnly bool
}

// span is a range of bytes in a text.
type span struct {
	start, end int
	// isBase64 is set if the range is part of a longer text in base64.
	isBase64 bool
}

// needleSet finds many needles in one pass over a text.
type needleSet struct {
	// byStart holds the needles under their first bytes, sorted.
	byStart map[string][]needle
	// firstPairs is true for each pair of bytes that begins a needle. It avoids the lookup in byStart at most positions.
	firstPairs [1 << 16]bool
}

func newNeedleSet(needles []needle) *needleSet {
	set := &needleSet{byStart: map[string][]needle{}}
	slices.SortFunc(needles, func(a, b needle) int { return strings.Compare(a.text, b.text) })
	for _, n := range slices.Compact(needles) {
		start := n.text[:minSecretLength]
		set.byStart[start] = append(set.byStart[start], n)
		set.firstPairs[pairAt(n.text, 0)] = true
	}
	return set
}

func pairAt(text string, i int) int { return int(text[i])<<8 | int(text[i+1]) }

// find returns the longest match that begins at each position of a text.
func (s *needleSet) find(text string) []span {
	var found []span
	for i := 0; i+minSecretLength <= len(text); i++ {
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
	needles := s.byStart[text[start:start+minSecretLength]]
	rest := text[start:]
	// The needles are sorted, so only the last one that is not greater than rest can be the longest prefix of rest. If that
	// needle does not match, rest is cut to their common prefix, and the search is repeated.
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
	if len(n.text) >= distinctiveLength && !n.wholeOnly {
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

// needlesFor returns the plain, unescaped and base64 forms of a secret value, except those that are too short or public.
func needlesFor(whole string, l level, public publicIndex) []needle {
	isMaskable := func(text string) bool {
		return len(text) >= minSecretLength && !quantity.MatchString(text) && !public.contains(text)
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
		if !strings.ContainsAny(text, escapeCharacters+" ") {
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

// withLongLines returns a value and each of its long lines. The lines must be found singly, because a log splits a file into
// lines and YAML indents them.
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

// base64Forms returns the base64 strings from which a value, or a part of it, could be decoded.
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
	for skip := 0; skip < 3 && len(value) >= distinctiveLength; skip++ {
		rest := []byte(value[skip:])
		rest = rest[:len(rest)/3*3]
		inside := base64.StdEncoding.EncodeToString(rest)
		forms = append(forms, inside, base64.URLEncoding.EncodeToString(rest))
		for ; len(inside) >= pieceLength; inside = inside[pieceLength:] {
			forms = append(forms, inside[:pieceLength])
		}
	}
	if len(encoded) > lineLength {
		forms = append(forms, encoded[len(encoded)-distinctiveLength:]) // for the last line, which is not full
	}
	return forms
}
