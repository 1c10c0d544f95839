package gotemplate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// The functions in this file take a snippet: a piece of a template, such as one line, that need not parse by itself.

// HasAction reports whether a snippet holds an action.
func HasAction(snippet string) bool { return strings.Contains(snippet, leftDelimiter) }

// Split returns the actions of a snippet and the text around them. There is always one more text than actions.
// Of an action, only the text, the offsets and the kind are known.
func Split(snippet string) (texts []string, actions []*Action) {
	actions = findActions(snippet)
	at := 0
	for _, action := range actions {
		texts = append(texts, snippet[at:action.Start])
		at = action.End
	}
	return append(texts, snippet[at:]), actions
}

// ReplaceText returns a snippet with replace applied to each piece of text between its actions. The actions stay as they
// are.
func ReplaceText(snippet string, replace func(string) string) string {
	texts, actions := Split(snippet)
	var replaced strings.Builder
	for i, text := range texts {
		replaced.WriteString(replace(text))
		if i < len(actions) {
			replaced.WriteString(actions[i].Text)
		}
	}
	return replaced.String()
}

// Blank is the byte that Mask puts in the place of actions. It is not valid in YAML.
const Blank = "\x01"

// Mask overwrites each byte of a snippet's actions with Blank, so that a search finds only its text, at the same offsets.
func Mask(snippet string) string {
	if !HasAction(snippet) {
		return snippet
	}
	masked := []byte(snippet)
	for _, action := range findActions(snippet) {
		copy(masked[action.Start:], strings.Repeat(Blank, len(action.Text)))
	}
	return string(masked)
}

// outputPattern returns a regular expression for what a snippet renders if each action writes one word. It has a group
// for each action.
func outputPattern(snippet string) string {
	texts, _ := Split(snippet)
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	}
	return strings.Join(texts, `(\S*)`)
}

// MayRender reports whether some line of a rendered text could have come from a snippet, if each action writes one word.
func MayRender(snippet, rendered string) bool {
	return regexp.MustCompile(`(?m)^\s*` + outputPattern(snippet) + `\s*$`).MatchString(rendered)
}

// SourceOfWord returns the part of a template line (snippet) that produced a word in a rendered line, such as "{{
// .Release.Name }}-db" for "shop-db". It returns "" if snippet cannot have produced the rendered line, or if the output of
// an action extends beyond the word.
func SourceOfWord(snippet, rendered, word string) string {
	texts, actions := Split(snippet)
	if len(actions) == 0 || strings.TrimSpace(strings.Join(texts, "")) == "" {
		return "" // an action by itself could have rendered any line
	}
	outputs := regexp.MustCompile("^" + outputPattern(snippet) + "$").FindStringSubmatchIndex(rendered)
	wordAt := regexp.MustCompile(`(?:^|[^\w.-])(` + outputPattern(word) + `)(?:$|[^\w.-])`).FindStringSubmatchIndex(rendered)
	if outputs == nil || wordAt == nil {
		return ""
	}
	start, end := wordAt[2], wordAt[3]
	source, next := "", start
	for i, action := range actions {
		from, to := outputs[2*i+2], outputs[2*i+3]
		if to <= start || from >= end {
			continue
		}
		if from < start || to > end {
			return ""
		}
		source += rendered[next:from] + action.Text
		next = to
	}
	return source + rendered[next:end]
}

// WithoutQuote removes a final call of quote or squote from each action of a snippet, so that the snippet can be a part of a
// longer scalar.
func WithoutQuote(snippet string) string {
	texts, actions := Split(snippet)
	unquoted := texts[0]
	for i, action := range actions {
		text := action.Text
		if parsed := parseAlone(action); len(parsed.Calls(quoteFunctions...)) > 0 && parsed.Pipeline() != "" {
			text = Format(parsed.Pipeline(), action.TrimsBefore(), action.TrimsAfter())
		}
		unquoted += text + texts[i+1]
	}
	return unquoted
}

// parseAlone parses one action of a snippet without the text around it. The positions in the result refer to a padded text,
// so the caller must subtract the result's Start from them.
func parseAlone(action *Action) *Action {
	// The parser refuses a variable that is not declared, and a block that is not complete.
	var before, after string
	for _, piece := range strings.Split(action.Text, "$")[1:] {
		if name, _ := cutWord(piece); name != "" {
			before += Format("$"+name+" := 0", false, false)
		}
	}
	switch action.Kind {
	case If, With, Range:
		after = Format("end", false, false)
	case Else:
		before += Format("if true", false, false)
		after = Format("end", false, false)
	}
	return Read(before + action.Text + after).actionAt(len(before))
}

// Expression returns an expression, usable as an argument, for the YAML scalar that a snippet renders. It returns "" if
// the snippet has an action that is not an output.
func Expression(snippet string) string {
	texts, actions := Split(snippet)
	var parts []string
	for i, action := range actions {
		source := parseAlone(action).Pipeline()
		if source == "" {
			return ""
		}
		if texts[i] != "" {
			parts = append(parts, strconv.Quote(texts[i]))
		}
		if strings.ContainsAny(source, whitespace+"|") {
			source = "(" + source + ")"
		}
		parts = append(parts, source)
	}
	if last := texts[len(actions)]; last != "" || len(parts) == 0 {
		parts = append(parts, strconv.Quote(last))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return `(printf "` + strings.Repeat("%v", len(parts)) + `" ` + strings.Join(parts, " ") + ")"
}

// FromRoot rewrites a snippet that was written for a scope where the dot is the top-level context, so that it also works
// within a with or a range: ".Values" becomes "$.Values". It leaves the actions alone for which keep returns true.
func FromRoot(snippet string, keep func(*Action) bool) string {
	var rewritten strings.Builder
	var open *Branch
	at := 0
	for _, action := range scan(snippet).actions {
		rewritten.WriteString(snippet[at:action.Start])
		if action.Kind == Else && open != nil {
			open = open.Parent // its condition is evaluated outside the branch that it ends
		}
		if open.DotScope() == nil && !keep(action) {
			rewritten.WriteString(actionFromRoot(action))
		} else {
			rewritten.WriteString(action.Text)
		}
		open = action.Branch
		at = action.End
	}
	return rewritten.String() + snippet[at:]
}

// rootFields are the fields of Helm's top-level context, "$".
var rootFields = []string{"Values", "Release", "Chart", "Capabilities", "Files", "Template"}

// actionFromRoot does the work of FromRoot for one action.
func actionFromRoot(action *Action) string {
	parsed := parseAlone(action)
	var offsets []int
	visitCommands(parsed.pipe, func(command *parse.CommandNode) {
		for _, argument := range command.Args {
			if offset, isRoot := rootOffset(argument); isRoot {
				offsets = append(offsets, offset-parsed.Start)
			}
		}
	})
	slices.Sort(offsets)
	text := action.Text
	for _, offset := range slices.Backward(offsets) {
		rest := text[offset:]
		if field, _ := cutWord(rest[1:]); field == "" {
			rest = rest[1:] // a dot by itself
		}
		text = text[:offset] + "$" + rest
	}
	return text
}

// rootOffset returns where a node begins, if it is the dot or one of the root's fields.
func rootOffset(node parse.Node) (offset int, isRoot bool) {
	switch node := node.(type) {
	case *parse.DotNode:
		return int(node.Pos), true
	case *parse.FieldNode:
		offset = int(node.Pos)
		if len(node.Ident) > 1 { // the parser gives the position of the second field
			offset -= len("." + node.Ident[0])
		}
		return offset, slices.Contains(rootFields, node.Ident[0])
	}
	return 0, false
}
