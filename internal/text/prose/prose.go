// Package prose formats lists, counts and other programs' messages for use in English sentences.
package prose

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// List joins words with commas and a final conjunction, as in "a, b and c".
func List(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// ShortList joins up to four words with "and". It shortens a longer list, as in "a, b, c and 5 more".
func ShortList(words []string) string {
	const maxWords = 4
	if len(words) > maxWords {
		shown := slices.Clone(words[:maxWords-1])
		words = append(shown, fmt.Sprintf("%d more", len(words)-len(shown)))
	}
	return List(words, "and")
}

// Count returns a number with its noun, as in "1 hook" or "2 hooks". The plural always adds an "s".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Brief returns a message or a log line as one line with single spaces. It cuts a text of more than 400 bytes.
func Brief(text string) string {
	const maxBytes = 400
	ellipsis := ""
	if len(text) > maxBytes {
		end := maxBytes
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
		ellipsis = "…"
	}
	return strings.Join(strings.Fields(text), " ") + ellipsis
}

// Clause is like Brief, and also removes a final full stop, so that the text fits inside a sentence.
func Clause(text string) string { return strings.TrimRight(Brief(text), ".") }

// Mentions reports whether the text contains any of the phrases.
func Mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
