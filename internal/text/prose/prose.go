// Package prose sets lists, numbers and other programs' messages into sentences.
package prose

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// List joins words as in "a, b and c".
func List(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// ShortList is List for words that may be too many for a line.
func ShortList(words []string) string {
	const most = 4
	if len(words) > most {
		words = append(slices.Clone(words[:most-1]), fmt.Sprintf("%d more", len(words)-most+1))
	}
	return List(words, "and")
}

// Count is such as "1 hook" or "2 hooks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Brief makes one line of bounded length out of a message or a log line.
func Brief(text string) string {
	const most = 400
	ellipsis := ""
	if len(text) > most {
		end := most
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text, ellipsis = text[:end], "…"
	}
	return strings.Join(strings.Fields(text), " ") + ellipsis
}

// Clause is Brief without a full stop, to be set into a sentence.
func Clause(text string) string { return strings.TrimRight(Brief(text), ".") }

// Mentions reports whether a text holds any of the phrases.
func Mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
