package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// CI runners such as GitHub Actions execute a log line that begins with "::", and "##[" or "##vso[" anywhere in a line.
var (
	leadingCommand = regexp.MustCompile(`(?m)^(\pZ*):(:)`)
	inlineCommand  = regexp.MustCompile(`(?i)##((?:vso)?\[)`)
)

var lineBreak = regexp.MustCompile(`\r?\n`)

// Clean makes untrusted text safe to print on a terminal or in a CI log. A tab becomes
// spaces, other control characters except the newline become visible escapes, and
// a backslash is inserted into anything that a CI runner would execute as a command.
func Clean(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case r == '\t':
			b.WriteString("    ")
		case r == '\n' || !IsControl(r):
			b.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	text = leadingCommand.ReplaceAllString(b.String(), `$1:\$2`)
	return inlineCommand.ReplaceAllString(text, `##\$1`)
}

// CleanLine is like Clean, and also replaces each line break with a space.
func CleanLine(text string) string { return Clean(lineBreak.ReplaceAllString(text, " ")) }

// IsControl reports whether a character moves the cursor, starts an escape sequence,
// reorders the text around it or is forbidden in XML.
func IsControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == 0xfffe || r == 0xffff
}

// Truncate shortens text to at most limit characters, the last of them an ellipsis.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:max(limit-1, 0)]) + "…"
}

// CleanWriter returns a writer that passes each write through Clean.
func CleanWriter(w io.Writer) io.Writer { return cleanWriter{to: w} }

type cleanWriter struct{ to io.Writer }

func (c cleanWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(c.to, Clean(string(p)))
	return len(p), err
}

// WriteJSON writes v as indented JSON that has passed through EscapeJSON.
func WriteJSON(w io.Writer, v any) error {
	var raw strings.Builder
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(w, EscapeJSON(raw.String()))
	return err
}

// EscapeJSON escapes the characters in a JSON document that a terminal or a CI runner would
// interpret. They occur only inside strings, so the document still decodes to the same value.
func EscapeJSON(text string) string {
	var safe strings.Builder
	var last rune
	for _, r := range text {
		isControl := r != '\n' && IsControl(r)
		mayStartCommand := r == '#' && last == '#'
		if isControl || mayStartCommand {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
		last = r
	}
	return safe.String()
}
