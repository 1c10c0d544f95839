package logline

import (
	"slices"
	"strings"
)

func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// begins ignores case. Its phrases must be in lower case.
func begins(text string, phrases ...string) bool {
	for _, p := range phrases {
		if len(text) >= len(p) && text[0]|0x20 == p[0]|0x20 && strings.EqualFold(text[:len(p)], p) {
			return true
		}
	}
	return false
}

// ends ignores case.
func ends(text string, phrases ...string) bool {
	for _, p := range phrases {
		if len(text) >= len(p) && strings.EqualFold(text[len(text)-len(p):], p) {
			return true
		}
	}
	return false
}

func digit(c byte) bool   { return '0' <= c && c <= '9' }
func capital(c byte) bool { return 'A' <= c && c <= 'Z' }
func shouted(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return 'a' <= r && r <= 'z' })
}

func indented(line string) bool { return line != "" && (line[0] == ' ' || line[0] == '\t') }

// empty reports whether what follows a word such as "error" is a count of
// none or a setting, rather than a message.
func empty(text string) bool {
	text = strings.TrimLeft(text, " \t:|")
	if text == "" || text[0] == '=' && !strings.HasPrefix(text, "==>") && !strings.HasPrefix(text, "=>") {
		return true
	}
	if rest, zero := strings.CutPrefix(text, "0"); zero && (rest == "" || strings.IndexByte(" ,;)", rest[0]) >= 0) {
		return !begins(rest, " of ")
	}
	const longest = len("undefined,")
	return len(text) <= longest && slices.Contains(
		[]string{"none", "<none>", "null", "nil", "<nil>", "undefined", "false", "true", "n/a", "-", `""`, "''", "[]", "{}"},
		strings.ToLower(strings.TrimRight(text, ",.")))
}
