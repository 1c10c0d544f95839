package redact

import (
	"cmp"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Programs escape a value in more ways than can be listed, and one on top of
// another. So values and texts are also compared with all escapes undone.

// escapeMarks are the characters without which a text has none.
const escapeMarks = `%&\'"+`

var unescapers = []struct {
	mark    string
	pattern *regexp.Regexp
	undo    func(string) string
}{
	// JSON spells "&" so, and it may begin an entity.
	{`\u0026`, regexp.MustCompile(`\\+u0026`), func(string) string { return "&" }},
	{"%", regexp.MustCompile(`%(25)*[[:xdigit:]]{2}`), func(code string) string { return string([]byte{byte(parseNumber(code[len(code)-2:], 16))}) }},
	{"&", regexp.MustCompile(`&(amp;)*(amp|lt|gt|quot|apos|#\d{2,4}|#x[[:xdigit:]]{2});`), func(entity string) string {
		return html.UnescapeString("&" + entity[strings.LastIndexAny(entity[:len(entity)-1], "&;")+1:])
	}},
	{`\`, regexp.MustCompile(`\\+(u[dD][89abAB][[:xdigit:]]{2}\\+u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|U000[[:xdigit:]]{5}|x[[:xdigit:]]{2}|[0-3][0-7]{2}|[nrt])?`), undoBackslash},
	{"", regexp.MustCompile(`['"]+`), func(string) string { return "" }},
}

func parseNumber(digits string, base int) uint64 {
	n, _ := strconv.ParseUint(digits, base, 32) // the patterns match only digits
	return n
}

func undoBackslash(escape string) string {
	switch code := strings.ReplaceAll(escape, `\`, ""); {
	case len(code) <= 1:
		return map[string]string{"n": "\n", "r": "\r", "t": "\t"}[code]
	case code[0] == 'u':
		var units []uint16
		for digits := range strings.SplitSeq(code[1:], "u") {
			units = append(units, uint16(parseNumber(digits, 16)))
		}
		return strings.ReplaceAll(string(utf16.Decode(units)), `\`, "")
	case code[0] == 'U':
		return string(rune(parseNumber(code[1:], 16)))
	case code[0] == 'x':
		return string([]byte{byte(parseNumber(code[1:], 16))})
	default:
		return string([]byte{byte(parseNumber(code, 8))})
	}
}

// span is a stretch of a text.
type span struct {
	start, end int
	// base64 is set if it is within a run of that.
	base64 bool
}

// bare returns a text without its escapes and quotes, and where each byte of that came from.
// A space becomes "+", as it does in a query.
func bare(text string) (string, []span) {
	from := make([]span, len(text))
	for i := range from {
		from[i] = span{start: i, end: i + 1}
	}
	for _, u := range unescapers {
		if !strings.Contains(text, u.mark) {
			continue
		}
		var out strings.Builder
		kept, copied := from[:0], 0 // nothing grows, so it can be done in place
		for _, at := range u.pattern.FindAllStringIndex(text, -1) {
			whole, plain := span{start: from[at[0]].start, end: from[at[1]-1].end}, u.undo(text[at[0]:at[1]])
			out.WriteString(text[copied:at[0]] + plain)
			kept, copied = append(kept, from[copied:at[0]]...), at[1]
			for range len(plain) {
				kept = append(kept, whole)
			}
		}
		text, from = out.String()+text[copied:], append(kept, from[copied:]...)
	}
	return strings.ReplaceAll(text, " ", "+"), from
}

// unescape undoes what a properties file or a query does to a value.
func unescape(value string) string {
	if plain, err := url.QueryUnescape(value); err == nil && strings.Contains(value, "%") {
		return plain
	}
	return backslashed.ReplaceAllStringFunc(value, func(escape string) string {
		return cmp.Or(undoBackslash(escape), escape[1:])
	})
}

var backslashed = regexp.MustCompile(`\\(u[[:xdigit:]]{4}|.)`)
