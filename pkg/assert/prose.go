package assert

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// list joins words as in "a, b and c".
func list(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// some is list for words that may be too many for a line.
func some(words []string) string {
	const most = 4
	if len(words) > most {
		words = append(slices.Clone(words[:most-1]), fmt.Sprintf("%d more", len(words)-most+1))
	}
	return list(words, "and")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func times(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf("  (%d times)", n)
}

// brief makes one line of bounded length out of a message or a log line.
func brief(text string) string {
	const most = 400
	cut := len(text) > most
	if cut {
		end := most
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
	}
	text = strings.Join(strings.Fields(text), " ")
	if cut {
		text += "…"
	}
	return text
}

// clause is brief without a full stop, to be set into a sentence.
func clause(text string) string { return strings.TrimRight(brief(text), ".") }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// appendNew appends those items that the slice lacks. It is for short slices.
func appendNew[T comparable](to []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(to, item) {
			to = append(to, item)
		}
	}
	return to
}
