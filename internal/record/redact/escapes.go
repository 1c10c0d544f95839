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

// Programs escape a value in more ways than can be listed, and apply one escape on top of another. So secrets are also
// searched for after all escapes have been undone, both in the secret and in the text.

// escapeCharacters are the characters that begin an escape or a quote. A text without them needs no unescaping.
const escapeCharacters = `%&\'"+`

// escapeKind is one way to escape characters.
type escapeKind struct {
	// mark is a substring of every escape of this kind. It serves as a quick test before the pattern is tried.
	mark    string
	pattern *regexp.Regexp
	undo    func(escape string) string
}

// escapeKinds are undone in this order.
var escapeKinds = []escapeKind{
	// JSON spells "&" like this, and it may begin an HTML entity.
	{mark: `\u0026`, pattern: regexp.MustCompile(`\\+u0026`), undo: func(string) string { return "&" }},
	{mark: "%", pattern: regexp.MustCompile(`%(25)*[[:xdigit:]]{2}`), undo: undoPercent},
	{mark: "&", pattern: regexp.MustCompile(`&(amp;)*(amp|lt|gt|quot|apos|#\d{2,4}|#x[[:xdigit:]]{2});`), undo: undoEntity},
	{mark: `\`, pattern: backslashEscape, undo: undoBackslash},
}

var backslashEscape = regexp.MustCompile(`\\+(u[dD][89abAB][[:xdigit:]]{2}\\+u[[:xdigit:]]{4}|` +
	`u[[:xdigit:]]{4}|U000[[:xdigit:]]{5}|x[[:xdigit:]]{2}|[0-3][0-7]{2}|[nrt])?`)

func parseNumber(digits string, base int) uint64 {
	n, _ := strconv.ParseUint(digits, base, 32) // the patterns match only digits
	return n
}

func undoPercent(escape string) string {
	return string([]byte{byte(parseNumber(escape[len(escape)-2:], 16))})
}

func undoEntity(entity string) string {
	innermost := entity[strings.LastIndexAny(entity[:len(entity)-1], "&;")+1:]
	return html.UnescapeString("&" + innermost)
}

func undoBackslash(escape string) string {
	code := strings.ReplaceAll(escape, `\`, "")
	switch {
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

// withoutEscapes returns a text with its escapes undone and its quotes removed. For each byte of the result, origins has the
// span of the original text that it came from. A space becomes "+", as it does in a URL's query.
func withoutEscapes(text string) (plain string, origins []span) {
	origins = make([]span, len(text))
	for i := range origins {
		origins[i] = span{start: i, end: i + 1}
	}
	for _, kind := range escapeKinds {
		if strings.Contains(text, kind.mark) {
			text, origins = kind.undoAll(text, origins)
		}
	}
	unquoted := make([]byte, 0, len(text))
	for i := range len(text) {
		if text[i] != '"' && text[i] != '\'' {
			origins[len(unquoted)] = origins[i]
			unquoted = append(unquoted, text[i])
		}
	}
	return strings.ReplaceAll(string(unquoted), " ", "+"), origins[:len(unquoted)]
}

// undoAll undoes each escape of this kind. It updates origins in place, which works because no text grows.
func (k escapeKind) undoAll(text string, origins []span) (string, []span) {
	var out strings.Builder
	kept := origins[:0]
	copied := 0
	for _, match := range k.pattern.FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		escape := span{start: origins[start].start, end: origins[end-1].end}
		plain := k.undo(text[start:end])
		out.WriteString(text[copied:start] + plain)
		kept = append(kept, origins[copied:start]...)
		for range len(plain) {
			kept = append(kept, escape)
		}
		copied = end
	}
	return out.String() + text[copied:], append(kept, origins[copied:]...)
}

var propertiesEscape = regexp.MustCompile(`\\(u[[:xdigit:]]{4}|.)`)

// unescape undoes the escapes of a Java properties file or of a URL's query.
func unescape(value string) string {
	if plain, err := url.QueryUnescape(value); err == nil && strings.Contains(value, "%") {
		return plain
	}
	return propertiesEscape.ReplaceAllStringFunc(value, func(escape string) string {
		return cmp.Or(undoBackslash(escape), escape[1:])
	})
}

// unescapeURL undoes the percent-encoding of a password in a URL.
func unescapeURL(value string) string {
	if plain, err := url.PathUnescape(value); err == nil {
		return plain
	}
	return value
}
