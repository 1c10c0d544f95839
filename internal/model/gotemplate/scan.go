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

// scan finds the actions of a text and nests them. The parser cannot do that for us: its nodes have no end, and it keeps
// none for else, end and define. Unlike the parser, scan also takes a piece that was cut out of a template.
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

// findActions returns the actions of a text with their kinds and offsets. One that is not closed reaches to the end.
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

// kindOf tells an action's kind by its first word. Only the parser tells an assignment from an output.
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
