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
	// byKind holds under "" the candidates whose kind is written by an action.
	byKind map[string][]*candidate
}

// candidate is a "kind:" line that an object may have come from.
type candidate struct {
	line   int
	indent int
	// literals are the pieces of text between the actions of its YAML document.
	literals []string
	// nameTexts are the pieces of text between the actions of the first name after it.
	nameTexts []string
	// nameFormats are the pieces of text between the verbs of the printf that makes that name.
	nameFormats []string
	// taken is set once an object was found to have come from it.
	taken bool
}

// NewLocator indexes the "kind:" lines of a file.
func NewLocator(t *Template) *Locator {
	locator := &Locator{byKind: map[string][]*candidate{}}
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

// addDocument adds the candidates of the YAML document on the lines from one up to another.
func (l *Locator) addDocument(t *Template, from, to int) {
	var candidates []*candidate
	var literals []string
	for line := from; line < to; line++ {
		if kind, indent, isKindLine := t.kindOn(line); isKindLine {
			found := &candidate{line: line, indent: indent}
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

// kindOn reads a "kind:" line. The kind is "" if actions decide it, which counts only where the line is not indented.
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

// readName notes what a line spells out of the candidate's name, if it is a "name:" line.
func (c *candidate) readName(t *Template, line int) {
	match := matchIfContains(nameLine, t.lines[line], "name:")
	if match == nil {
		return
	}
	c.nameTexts, _ = Split(match[1])
	for _, action := range t.ActionsOn(line) {
		if commands := action.commands(); len(commands) > 0 && functionName(commands[0]) == "printf" && len(commands[0].Args) > 1 {
			if format, isLiteral := commands[0].Args[1].(*parse.StringNode); isLiteral {
				c.nameFormats = append(c.nameFormats, formatVerb.Split(format.Text, -1)...)
			}
		}
	}
}

// matchIfContains spares most lines the slower regular expression.
func matchIfContains(pattern *regexp.Regexp, text, required string) []string {
	if !strings.Contains(text, required) {
		return nil
	}
	return pattern.FindStringSubmatch(text)
}

// appendLiterals appends the pieces of text between the actions of a line, if they are longer than one character.
func (t *Template) appendLiterals(literals []string, line int) []string {
	add := func(from, to int) {
		if piece := strings.TrimSpace(t.text[from:max(from, to)]); len(piece) > 1 {
			literals = append(literals, piece)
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

// Locate returns the "kind:" line that an object came from, given the YAML document that it was rendered to. It returns
// -1 if no such line of the file can give that kind. Among several documents of one kind, it takes the one whose text the
// rendered object repeats best, and in a tie one that no earlier object came from.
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
	best := bestCandidate(leastIndented, name, rendered)
	best.taken = true
	return best.line
}

func bestCandidate(candidates []*candidate, name, rendered string) *candidate {
	best := candidates[0]
	if len(candidates) == 1 {
		return best
	}
	bestScore := best.score(name, rendered)
	for _, c := range candidates[1:] {
		if score := c.score(name, rendered); score > bestScore {
			best = c
			bestScore = score
		}
	}
	return best
}

// The parts of a candidate's score.
const (
	// The name outweighs all other literals, since a long script with branches has many that were not rendered.
	scorePerByteOfName  = 1000
	scoreOfExactName    = 20
	scoreOfFoundLiteral = 2
	scoreOfLostLiteral  = -4
	scoreOfTaken        = -1
)

func (c *candidate) score(name, rendered string) int {
	score := scorePerByteOfName * c.matchedBytesOfName(name)
	exactName := "name: " + name
	for _, literal := range c.literals {
		switch {
		case literal == exactName:
			score += scoreOfExactName
		case strings.Contains(rendered, literal):
			score += scoreOfFoundLiteral
		default:
			score += scoreOfLostLiteral
		}
	}
	if c.taken {
		score += scoreOfTaken
	}
	return score
}

// matchedBytesOfName returns how much of a name the candidate spells out. It returns 0 if the name lacks a text, which
// may stand under a condition, and -1 if the name lacks a part of the format.
func (c *candidate) matchedBytesOfName(name string) int {
	matched := 0
	for _, text := range c.nameTexts {
		if !strings.Contains(name, text) {
			return 0
		}
		matched += len(text)
	}
	for _, text := range c.nameFormats {
		if strings.Trim(text, "-.:") == "" { // a separator is in nearly every name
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
