package logline

import (
	"slices"
	"strings"
)

// lowerCaseBit turns an ASCII letter into lower case.
const lowerCaseBit = 0x20

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// hasPrefixFold reports whether a text begins with one of the phrases, ignoring case.
func hasPrefixFold(text string, phrases ...string) bool {
	for _, p := range phrases {
		if len(text) >= len(p) && text[0]|lowerCaseBit == p[0]|lowerCaseBit && strings.EqualFold(text[:len(p)], p) {
			return true
		}
	}
	return false
}

// hasSuffixFold reports whether a text ends with one of the phrases, ignoring case.
func hasSuffixFold(text string, phrases ...string) bool {
	for _, p := range phrases {
		if len(text) >= len(p) && strings.EqualFold(text[len(text)-len(p):], p) {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func hasNoLowerCase(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return 'a' <= r && r <= 'z' })
}

func isIndented(line string) bool { return line != "" && (line[0] == ' ' || line[0] == '\t') }

// isNonMessage reports whether the text after a word such as "error" shows that there was no error. That is so if the text
// is empty, a count of zero, an assignment, or a value such as "none".
func isNonMessage(text string) bool {
	text = strings.TrimLeft(text, " \t:|")
	isAssignment := strings.HasPrefix(text, "=") && !hasPrefixFold(text, "=>", "==>")
	if text == "" || isAssignment {
		return true
	}
	if rest, zero := strings.CutPrefix(text, "0"); zero && (rest == "" || strings.IndexByte(" ,;)", rest[0]) >= 0) {
		return !hasPrefixFold(rest, " of ") // "0 of 3 replicas are ready" is a message.
	}
	const longest = len("undefined,")
	return len(text) <= longest && slices.Contains(
		[]string{"none", "<none>", "null", "nil", "<nil>", "undefined", "false", "true", "n/a", "-", `""`, "''", "[]", "{}"},
		strings.ToLower(strings.TrimRight(text, ",.")))
}
