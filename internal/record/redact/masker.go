package redact

import (
	"encoding/base64"
	"index/suffixarray"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	masked = record.Masked
	// maskedBase64 keeps a field that must be base64 readable.
	maskedBase64 = "W21hc2tlZF0="

	// shortest is the length below which a value matches too much to be masked.
	shortest = 4
	// distinctive is the length from which a value is masked inside other words too.
	distinctive = 8
	// shortestLine is the same as shortest, for the lines of a longer value.
	shortestLine = 12
	// longestOverlap is how far back in a match another is looked for. Without a bound, a large value that repeats itself takes minutes.
	longestOverlap = 1 << 10
)

var (
	// number matches ports, counts and sizes.
	number = regexp.MustCompile(`^\d{1,5}([mskMG]i?)?$`)
	// credential matches a JSON web token, and the client key in a kubeconfig.
	credential = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|LS0tLS1CRUdJTi[A-Za-z0-9+/]{0,24}(?:UFJJVkFURS|BSSVZBVE|QUklWQVRF)[A-Za-z0-9+/=]+`)
)

type needle struct {
	text   string
	base64 bool
}

// masker finds many values in one pass over a text.
type masker struct {
	// byStart holds needles under their first bytes, in order.
	byStart map[string][]needle
}

func newMasker(values map[string]bool, public string) *masker {
	m := &masker{byStart: map[string][]needle{}}
	known := suffixarray.New([]byte(public))
	telling := func(value string) bool {
		return len(value) >= shortest && !number.MatchString(value) && len(known.Lookup([]byte(value), 1)) == 0
	}
	needles := map[needle]bool{}
	for whole := range withParts(values) {
		value := strings.TrimSpace(whole)
		if !telling(value) {
			continue
		}
		for _, text := range plainForms(value) {
			needles[needle{text, false}] = true
			if !strings.ContainsAny(text, escapeMarks+" ") {
				continue
			}
			if text, _ = bare(text); telling(text) {
				needles[needle{text, false}] = true
			}
		}
		for _, text := range base64Forms(whole) {
			needles[needle{text, true}] = true
		}
	}
	for n := range needles {
		m.byStart[n.text[:shortest]] = append(m.byStart[n.text[:shortest]], n)
	}
	for _, needles := range m.byStart {
		slices.SortFunc(needles, func(a, b needle) int { return strings.Compare(a.text, b.text) })
	}
	return m
}

// plainForms returns a value, and its long lines.
func plainForms(value string) []string {
	forms := []string{value}
	// A log has a file's lines apart, and YAML has them indented.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine && !boilerplate(line) {
			forms = append(forms, line)
		}
	}
	return forms
}

// base64Forms returns what gives a value away in base64. A match takes the whole run around it.
func base64Forms(whole string) []string {
	value := strings.TrimSpace(whole)
	encoded := base64.RawStdEncoding.EncodeToString([]byte(whole))
	// The second is what "echo" makes of it.
	forms := []string{encoded, base64.RawStdEncoding.EncodeToString([]byte(value + "\n")), base64.RawURLEncoding.EncodeToString([]byte(value))}
	// Inside longer base64, such as that of "user:password", a value may start at any of three offsets.
	for skip := 0; skip < 3 && len(value) >= distinctive; skip++ {
		rest := []byte(value[skip:])
		rest = rest[:len(rest)/3*3]
		inside := base64.StdEncoding.EncodeToString(rest)
		forms = append(forms, inside, base64.URLEncoding.EncodeToString(rest))
		// Output that is broken into lines of 64 or more has a whole piece in each full line.
		const piece = 32
		for ; len(inside) >= piece; inside = inside[piece:] {
			forms = append(forms, inside[:piece])
		}
	}
	if len(encoded) > 64 {
		forms = append(forms, encoded[len(encoded)-distinctive:]) // for the last line
	}
	return forms
}

func boilerplate(line string) bool {
	return strings.HasPrefix(line, "-----") || strings.HasPrefix(line, "kind: ") || strings.HasPrefix(line, "apiVersion: ")
}

func (m *masker) mask(text string) string {
	if strings.Contains(text, "eyJ") || strings.Contains(text, "LS0tLS1CRUdJTi") {
		text = credential.ReplaceAllString(text, maskedBase64)
	}
	if len(m.byStart) == 0 {
		return text
	}
	found := m.find(text)
	if strings.ContainsAny(text, escapeMarks) {
		plain, from := bare(text)
		for _, at := range m.find(plain) {
			found = append(found, span{from[at.start].start, from[at.end-1].end, at.base64})
		}
	}
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	copied := 0
	for _, at := range join(text, found) {
		// Lines keep their numbers.
		replacement := masked + strings.Repeat("\n", strings.Count(text[at.start:at.end], "\n"))
		if at.base64 {
			replacement = maskedBase64 + replacement[len(masked):]
		}
		out.WriteString(text[copied:at.start] + replacement)
		copied = at.end
	}
	return out.String() + text[copied:]
}

// find returns the longest match that begins at each place.
func (m *masker) find(text string) (found []span) {
	for i := 0; i+shortest <= len(text); i++ {
		needles, rest := m.byStart[text[i:i+shortest]], text[i:]
		// Only the last needle that sorts up to the rest can be its longest prefix. If it is not, the rest is cut to what the two share.
		for len(needles) > 0 && needles[0].text <= rest {
			n, shared := needles[sort.Search(len(needles), func(k int) bool { return needles[k].text > rest })-1], 0
			end := i + len(n.text)
			if strings.HasPrefix(rest, n.text) && (len(n.text) >= distinctive || !isLetter(text, i-1) && !isLetter(text, end)) {
				found = append(found, span{i, end, n.base64})
				i = max(i, end-longestOverlap)
				break
			}
			for shared < min(len(rest), len(n.text)-1) && rest[shared] == n.text[shared] {
				shared++
			}
			rest = rest[:shared]
		}
	}
	return found
}

// join makes one of matches that overlap, and extends each in base64 to the whole run around it.
func join(text string, found []span) (joined []span) {
	isBase64 := func(i int) bool { return isLetter(text, i) || text[i] == '+' || text[i] == '/' }
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	for _, at := range found {
		floor := 0
		if last := len(joined) - 1; last >= 0 && at.start < joined[last].end {
			at = span{joined[last].start, max(at.end, joined[last].end), at.base64 || joined[last].base64}
			joined = joined[:last]
		}
		if len(joined) > 0 {
			floor = joined[len(joined)-1].end
		}
		for at.base64 && at.start > floor && isBase64(at.start-1) {
			at.start--
		}
		for at.base64 && at.end < len(text) && (isBase64(at.end) || text[at.end] == '=') {
			at.end++
		}
		joined = append(joined, at)
	}
	return joined
}

// isLetter reports whether there is an ASCII letter or digit at i.
func isLetter(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
