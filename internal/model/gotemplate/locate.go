package gotemplate

import (
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
)

var (
	kindLine   = regexp.MustCompile(`^(\s*(?:- )?)"?kind"?:\s*["']?(\w*)`)
	formatVerb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)
	nameLine   = regexp.MustCompile(`^\s+name:\s*["']?(.*?)["']?\s*$`)
)

// Locator finds the lines of one file that rendered objects came from.
type Locator struct {
	// byKind holds the candidates by the kind that they name. Those whose kind comes from an action are under the key "".
	byKind map[string][]*candidate
	define func(name string) *Template
}

// candidate is a "kind:" line that an object may have come from.
type candidate struct {
	line   int
	indent int
	// literals are the pieces of text between the actions of its YAML document.
	literals []literal
	// branch is the innermost branch around the line.
	branch *Branch
	// nameTexts are the literal pieces of the value on the first "name:" line after the "kind:" line, without its actions.
	nameTexts []string
	// nameIncludes are the named templates that this "name:" line renders.
	nameIncludes []string
	// nameFormats are the literal pieces of the format of a printf on that "name:" line, without its verbs such as %s.
	nameFormats []string
	// taken is set once Locate has returned this line for an object.
	taken bool
}

// literal is a piece of a template's text, with the innermost branch around it.
type literal struct {
	text   string
	branch *Branch
}

// NewLocator indexes the "kind:" lines of a file. define returns the file that defines a named template, or nil.
func NewLocator(t *Template, define func(name string) *Template) *Locator {
	locator := &Locator{byKind: map[string][]*candidate{}, define: define}
	start := 0
	for line, text := range t.lines {
		if strings.HasPrefix(text, "---") {
			locator.addDocument(t, start, line)
			start = line + 1
		}
	}
	locator.addDocument(t, start, len(t.lines))
	return locator
}

// addDocument adds the candidates of one YAML document, which spans the lines in the half-open range [from, to).
func (l *Locator) addDocument(t *Template, from, to int) {
	var candidates []*candidate
	var literals []literal
	for line := from; line < to; line++ {
		if kind, indent, isKindLine := t.kindOn(line); isKindLine {
			found := &candidate{line: line, indent: indent, branch: t.BranchOf(line)}
			l.byKind[kind] = append(l.byKind[kind], found)
			candidates = append(candidates, found)
		}
		if len(candidates) > 0 && candidates[0].nameTexts == nil {
			candidates[0].readName(t, line)
		}
		literals = t.appendLiterals(literals, line)
	}
	for _, found := range candidates {
		found.literals = literals
	}
}

// kindOn returns the kind that a "kind:" line names, and the line's indentation. If the kind comes from an action, it is "",
// and ok is true only for a line that is not indented. For any other line ok is false.
func (t *Template) kindOn(line int) (kind string, indent int, ok bool) {
	match := matchIfContains(kindLine, t.Content(line), "kind")
	if match == nil {
		return "", 0, false
	}
	kind, indent = match[2], len(match[1])
	if strings.HasPrefix(t.lines[line], "kind:") && HasAction(t.lines[line]) {
		return "", 0, true
	}
	return kind, indent, kind != ""
}

// readName sets the candidate's nameTexts and nameFormats from a line, if that is a "name:" line.
func (c *candidate) readName(t *Template, line int) {
	match := matchIfContains(nameLine, t.lines[line], "name:")
	if match == nil {
		return
	}
	c.nameTexts, _ = Split(match[1])
	for _, action := range t.ActionsOn(line) {
		c.nameIncludes = append(c.nameIncludes, action.Includes()...)
		c.nameFormats = append(c.nameFormats, formatPieces(action)...)
	}
}

// formatPieces returns the literal pieces of the format of a printf that an output action begins with.
func formatPieces(action *Action) []string {
	if commands := action.commands(); len(commands) > 0 && functionName(commands[0]) == "printf" && len(commands[0].Args) > 1 {
		if format, isLiteral := commands[0].Args[1].(*parse.StringNode); isLiteral {
			return formatVerb.Split(format.Text, -1)
		}
	}
	return nil
}

// piecesOf returns the pieces of text that a named template writes under any values.
func (l *Locator) piecesOf(name string) []string {
	t := l.define(name)
	if t == nil || t.Definition(name) == nil {
		return nil
	}
	block := t.Definition(name)
	body := block.Branches[0]
	var pieces []string
	previous := body.Opener
	for _, action := range t.actions[t.countEndedBy(previous.End):t.countEndedBy(block.End.End)] {
		if previous.Branch == body {
			pieces = append(pieces, strings.TrimSpace(t.text[previous.End:action.Start]))
		}
		if action.Branch == body {
			pieces = append(pieces, formatPieces(action)...)
		}
		previous = action
	}
	return pieces
}

// matchIfContains returns the submatches of pattern in text. It first tests for the substring required, which avoids running
// the slower regular expression on most lines.
func matchIfContains(pattern *regexp.Regexp, text, required string) []string {
	if !strings.Contains(text, required) {
		return nil
	}
	return pattern.FindStringSubmatch(text)
}

// appendLiterals appends the pieces of text between the actions of a line, if they are longer than one character and
// no comment.
func (t *Template) appendLiterals(literals []literal, line int) []literal {
	add := func(from, to int) {
		if piece := strings.TrimSpace(t.text[from:max(from, to)]); len(piece) > 1 && piece[0] != '#' {
			literals = append(literals, literal{text: piece, branch: t.branchAt(from)})
		}
	}
	at := t.LineStart(line)
	for _, action := range t.ActionsOn(line) {
		add(at, action.Start)
		at = action.End
	}
	add(at, t.LineEnd(line))
	return literals
}

// Locate returns the "kind:" line that an object came from, given the YAML document that it was rendered to. It returns -1
// if no such line of the file can give that kind. Among several documents of one kind, it takes the one whose literal text
// best matches the rendered object, and in a tie prefers one that no earlier object came from.
func (l *Locator) Locate(kind, name, rendered string) int {
	// An indented "kind:" is more likely that of a subject or a roleRef than the object's own.
	var leastIndented []*candidate
	for _, c := range slices.Concat(l.byKind[kind], l.byKind[""]) {
		if len(leastIndented) > 0 && c.indent < leastIndented[0].indent {
			leastIndented = nil
		}
		if len(leastIndented) == 0 || c.indent == leastIndented[0].indent {
			leastIndented = append(leastIndented, c)
		}
	}
	if len(leastIndented) == 0 {
		return -1
	}
	best := l.bestCandidate(leastIndented, name, rendered)
	best.taken = true
	return best.line
}

func (l *Locator) bestCandidate(candidates []*candidate, name, rendered string) *candidate {
	best := candidates[0]
	if len(candidates) == 1 {
		return best
	}
	bestScore := l.score(best, name, rendered)
	for _, c := range candidates[1:] {
		if score := l.score(c, name, rendered); score > bestScore {
			best = c
			bestScore = score
		}
	}
	return best
}

// The parts of a candidate's score.
const (
	// The name outweighs all other literals.
	scorePerByteOfName = 1000
	scoreOfExactName   = 20
	// A missing literal counts only if the document always writes it, and not if it is under a further condition.
	scoreOfMissingLiteral = -50
	scoreOfFoundLiteral   = 2
	// Outside a loop, a document gives only one object.
	scoreOfTaken       = -40
	scoreOfTakenInLoop = -1
	// A document under no condition is sure to have given an object.
	scoreOfUnconditional = 1
)

func (l *Locator) score(c *candidate, name, rendered string) int {
	formats := slices.Clone(c.nameFormats)
	for _, included := range c.nameIncludes {
		formats = append(formats, l.piecesOf(included)...)
	}
	score := scorePerByteOfName * matchedBytesOfName(name, c.nameTexts, formats)
	exactName := "name: " + name
	for _, literal := range c.literals {
		switch {
		case literal.text == exactName:
			score += scoreOfExactName
		case strings.Contains(rendered, literal.text):
			score += scoreOfFoundLiteral
		case literal.branch == c.branch:
			score += scoreOfMissingLiteral
		}
	}
	isLoop := func(branch *Branch) bool { return branch.Block.Kind() == Range || branch.Block.Kind() == Define }
	switch {
	case c.taken && slices.ContainsFunc(c.branch.Enclosing(), isLoop):
		score += scoreOfTakenInLoop
	case c.taken:
		score += scoreOfTaken
	case c.branch == nil:
		score += scoreOfUnconditional
	}
	return score
}

// matchedBytesOfName returns how many bytes of an object's name a "name:" line has as literal text. It returns 0 if the name
// lacks one of the texts, since an "if" may have skipped that text. It returns -1 if the name lacks one of the formats, which
// are always written.
func matchedBytesOfName(name string, texts, formats []string) int {
	isSeparator := func(text string) bool { return strings.Trim(text, "-.:") == "" } // one is in nearly every name
	matched := 0
	for _, text := range texts {
		if !strings.Contains(name, text) {
			return 0
		}
		if !isSeparator(text) {
			matched += len(text)
		}
	}
	for _, text := range formats {
		if isSeparator(text) {
			continue
		}
		found := bytesFoundIn(name, text)
		if found == 0 {
			return -1
		}
		matched += found
	}
	return matched
}

// bytesFoundIn returns the length of a text if a name contains it. If the name may have been truncated within the text, it
// returns the length of the part that is left.
func bytesFoundIn(name, text string) int {
	const shortestTruncatedName = 62 // charts cut names to 63 bytes, and then trim a dash
	if strings.Contains(name, text) {
		return len(text)
	}
	for length := len(text) - 1; length > 0 && len(name) >= shortestTruncatedName; length-- {
		if strings.HasSuffix(name, text[:length]) {
			return length
		}
	}
	return 0
}
