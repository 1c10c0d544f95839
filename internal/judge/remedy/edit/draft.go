package edit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// An edit that takes several steps is made on drafts. A draft is a Template with the text that the steps so far give.
// At the end, changeTo turns the difference between the original and the last draft into one Change.

// splice replaces the bytes from start up to end with text.
type splice struct {
	start, end int
	text       string
}

// linesAbove returns a splice that inserts lines above a line.
func (t Template) linesAbove(line int, added ...string) splice {
	start := t.parsed.LineStart(line)
	return splice{start, start, strings.Join(added, "\n") + "\n"}
}

// linesBelow returns a splice that inserts lines below a line.
func (t Template) linesBelow(line int, added ...string) splice {
	end := t.parsed.LineEnd(line)
	return splice{end, end, "\n" + strings.Join(added, "\n")}
}

// replaceAction returns a splice that puts a text in the place of an action.
func replaceAction(action *gotemplate.Action, text string) splice {
	return splice{action.Start, action.End, text}
}

// spliced returns a draft in which some splices were made. They must not overlap.
func (t Template) spliced(splices ...splice) Template {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	original := t.parsed.Text()
	draft := t
	var text strings.Builder
	at := 0
	for _, s := range splices {
		text.WriteString(original[at:s.start] + s.text)
		at = s.end
		growth := strings.Count(s.text, "\n") - strings.Count(original[s.start:s.end], "\n")
		draft.to += growth
		if s.end <= t.parsed.LineStart(t.kindLine) {
			draft.kindLine += growth
		}
	}
	draft.parsed = gotemplate.ReadFile(t.file, text.String()+original[at:])
	draft.lines = draft.parsed.Lines()
	return draft
}

// after returns a draft in which a change was made. The change must have an edit.
func (t Template) after(change Change) Template {
	first := change.Source.Line - 1
	if len(change.old) == 0 {
		return t.spliced(t.linesBelow(first, change.new...))
	}
	start, end := t.parsed.LineStart(first), t.parsed.LineEnd(first+len(change.old)-1)
	return t.spliced(splice{start, end, strings.Join(change.new, "\n")})
}

// changeTo returns the one change that turns the template into a draft of it.
func (t Template) changeTo(draft Template) Change {
	shorter := min(len(t.lines), len(draft.lines))
	sameAtStart, sameAtEnd := 0, 0
	for sameAtStart < shorter && t.lines[sameAtStart] == draft.lines[sameAtStart] {
		sameAtStart++
	}
	for sameAtStart+sameAtEnd < shorter && t.lines[len(t.lines)-1-sameAtEnd] == draft.lines[len(draft.lines)-1-sameAtEnd] {
		sameAtEnd++
	}
	if sameAtStart == 0 && sameAtEnd == len(t.lines) {
		sameAtEnd-- // there is no line to insert below, so the first one is replaced
	}
	return t.replaceLines(sameAtStart, len(t.lines)-sameAtEnd, draft.lines[sameAtStart:len(draft.lines)-sameAtEnd])
}

// changeThrough returns a single change to t that combines the steps which produced draft with one more change, last, to that
// draft. If last has no edit, the result only points at the given line of t.
func (t Template) changeThrough(draft Template, last Change, line int) Change {
	if !last.hasEdit() {
		return t.PointAt(line)
	}
	return t.changeTo(draft.after(last))
}
