package redact

import (
	"encoding/base64"
	"encoding/json"
	"index/suffixarray"
	"net/url"
	"regexp"
	"slices"
	"strconv"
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
	// byStart holds needles under their first bytes, the longest first.
	byStart map[string][]needle
}

func newMasker(values map[string]bool, public string) *masker {
	m := &masker{byStart: map[string][]needle{}}
	known := suffixarray.New([]byte(public))
	needles := map[needle]bool{}
	for whole := range values {
		value := strings.TrimSpace(whole)
		if len(value) < shortest || number.MatchString(value) || len(known.Lookup([]byte(value), 1)) > 0 {
			continue
		}
		for _, text := range plainForms(value) {
			needles[needle{text, false}] = true
		}
		for _, text := range base64Forms(whole) {
			needles[needle{text, true}] = true
		}
	}
	for n := range needles {
		m.byStart[n.text[:shortest]] = append(m.byStart[n.text[:shortest]], n)
	}
	for _, needles := range m.byStart {
		slices.SortFunc(needles, func(a, b needle) int { return len(b.text) - len(a.text) })
	}
	return m
}

// plainForms returns a value as it is, and as addresses, JSON and logs spell it.
func plainForms(value string) []string {
	inJSON, _ := json.Marshal(value) // a string always can be
	quoted := strconv.Quote(value)
	forms := []string{
		value, url.QueryEscape(value), url.PathEscape(value), url.User(value).String(),
		string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1],
	}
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
	encoded := base64.StdEncoding.EncodeToString([]byte(whole))
	forms := []string{encoded}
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
	if bare := strings.TrimRight(encoded, "="); len(bare) > 64 {
		forms = append(forms, bare[len(bare)-distinctive:]) // for the last line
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
	var out strings.Builder
	copied := 0
	for i := 0; i+shortest <= len(text); i++ {
		for _, n := range m.byStart[text[i:i+shortest]] {
			start, end := i, i+len(n.text)
			if !strings.HasPrefix(text[i:], n.text) || len(n.text) < distinctive && (isLetter(text, start-1) || isLetter(text, end)) {
				continue
			}
			// Lines keep their numbers.
			replacement := masked + strings.Repeat("\n", strings.Count(n.text, "\n"))
			if n.base64 {
				start, end = widen(text, copied, start, end)
				replacement = maskedBase64
			}
			out.WriteString(text[copied:start] + replacement)
			copied, i = end, end-1
			break
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// widen extends a match to the whole run of base64 around it, from floor on.
func widen(text string, floor, start, end int) (int, int) {
	isBase64 := func(i int) bool { return isLetter(text, i) || text[i] == '+' || text[i] == '/' }
	for start > floor && isBase64(start-1) {
		start--
	}
	for end < len(text) && (isBase64(end) || text[end] == '=') {
		end++
	}
	return start, end
}

// isLetter reports whether there is an ASCII letter or digit at i.
func isLetter(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
