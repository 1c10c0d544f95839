package gotemplate

import (
	"strconv"
	"strings"
	"unicode"
)

const (
	leftDelimiter  = "{{"
	rightDelimiter = "}}"
)

// scan finds the actions of a text and nests them. The standard parser is not enough: its nodes have no end offset, and it
// has no nodes for else, end and define. Unlike the parser, scan also accepts a fragment that was cut out of a template.
func scan(text string) *Template {
	t := splitLines(text)
	var open *Branch
	line, counted := 0, 0
	for _, action := range findActions(text) {
		action.FirstLine = line + strings.Count(text[counted:action.Start], "\n")
		action.LastLine = action.FirstLine + strings.Count(action.Text, "\n")
		line = action.LastLine
		counted = action.End
		open = nest(action, open)
		t.actions = append(t.actions, action)
	}
	return t
}

// findActions returns the actions of a text with their kinds and offsets. An action without closing braces extends to the
// end of the text.
func findActions(text string) []*Action {
	var actions []*Action
	for at := 0; ; {
		distance := strings.Index(text[at:], leftDelimiter)
		if distance < 0 {
			return actions
		}
		start := at + distance
		at = start + actionLength(text[start:])
		action := &Action{Text: text[start:at], Start: start, End: at}
		action.Kind = kindOf(action.Source())
		actions = append(actions, action)
	}
}

// actionLength returns the length of the action that a text begins with. Braces in a string or a comment do not end it.
func actionLength(text string) int {
	at := len(leftDelimiter)
	for at < len(text) {
		rest := text[at:]
		switch {
		case strings.HasPrefix(rest, rightDelimiter):
			return at + len(rightDelimiter)
		case strings.HasPrefix(rest, "/*"):
			at += max(strings.Index(rest[2:], "*/")+len("/**/"), 1)
		case rest[0] == '"' || rest[0] == '`' || rest[0] == '\'':
			quoted, _ := strconv.QuotedPrefix(rest) // a quote that is not closed counts as an ordinary character
			at += max(len(quoted), 1)
		default:
			at++
		}
	}
	return len(text)
}

var kindOfKeyword = map[string]Kind{
	"if": If, "with": With, "range": Range, "define": Define, "block": Define, "else": Else, "end": End,
	"break": Statement, "continue": Statement,
}

// kindOf returns an action's kind, judging by its first word. An assignment counts as Output here, until setNode corrects
// that from the parser's node.
func kindOf(source string) Kind {
	if strings.HasPrefix(source, "/*") {
		return Comment
	}
	word, _ := cutWord(source)
	return kindOfKeyword[word]
}

// cutWord splits the identifier that a text begins with from the rest.
func cutWord(text string) (word, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}
