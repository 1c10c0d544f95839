package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// firstLine returns the object's first line, counting the comments right above it. It returns -1 if that line is under
// a condition that the rest of the object is not, as an apiVersion often is.
func (t Template) firstLine() int {
	first := t.Path("kind")
	for _, key := range []string{"apiVersion", "metadata"} {
		if line := t.Path(key); line >= 0 {
			first = min(first, line)
		}
	}
	if first < 0 {
		return -1
	}
	if metadata := t.Path("metadata"); metadata >= 0 && !t.parsed.BranchOf(first).Contains(t.parsed.BranchOf(metadata)) {
		return -1
	}
	for first > t.from && strings.HasPrefix(t.Text(first-1), "#") {
		first--
	}
	return first
}

// lastLine returns the object's last line, which comes before the actions that end the conditions around the object.
func (t Template) lastLine(first int) int {
	outer := t.parsed.BranchOf(first)
	last := first
	for line := first; line < t.to; line++ {
		open := t.parsed.BranchAfter(line)
		if !outer.Contains(open) || open.DefinedName() != outer.DefinedName() {
			break
		}
		if open == outer && t.Text(line) != "" {
			last = line
		}
	}
	return last
}

// Prepend puts YAML documents before the object's own, under the same conditions.
func (t Template) Prepend(documents ...string) Change {
	first := t.firstLine()
	if first < 0 {
		return t.PointAt(-1)
	}
	lines := t.fromRoot(first, strings.Split(strings.Join(documents, "\n---\n"), "\n"))
	return t.prependLines(first, lines)
}

// prependLines puts the lines of a document and a separator above the object's first line.
func (t Template) prependLines(first int, document []string) Change {
	// Another line cannot simply be put above an item of a list, or above an object that begins after an action.
	if t.indent(first) > 0 || t.beginsItem(first) || t.parsed.Content(first) != t.lines[first] {
		return t.PointAt(first)
	}
	return t.replaceLines(first, first+1, slices.Concat(document, []string{"---", t.lines[first]}))
}

// CopyAsHook adds a copy of the object, with a suffix added to its name. The copy is a hook that
// Helm creates before the hook served.
func (t Template) CopyAsHook(suffix string, served *record.Hook) Change {
	first := t.firstLine()
	if first < 0 || t.NameLine() < 0 {
		return t.PointAt(-1)
	}
	draft := t
	for _, line := range t.nameLines() {
		renamed := draft.Affix(line, "", suffix)
		if !renamed.hasEdit() {
			return t.PointAt(-1)
		}
		draft = draft.after(renamed)
	}
	annotated := draft.MakeHook(served)
	if !annotated.hasEdit() {
		return t.PointAt(-1)
	}
	draft = draft.after(annotated)
	last := draft.lastLine(first)
	copied := slices.Clone(draft.lines[first : last+1])
	if draft.parsed.TrimsNextLine(last) { // it would join the separator to the copy's last line
		copied = append(copied, gotemplate.Format(`"\n"`, false, false))
	}
	return t.prependLines(first, copied)
}

// Conditions returns the if actions around the object that would mean the same in another file of its chart or subchart,
// the outermost first.
func (t Template) Conditions() []string {
	if !t.found() || t.parsed.Err() != nil {
		return nil
	}
	var conditions []string
	for _, branch := range slices.Backward(t.parsed.BranchOf(t.kindLine).Enclosing()) {
		opener := branch.Opener
		// The kind alone may be under a condition, as in "if .Values.clusterWide" around "kind: ClusterRole".
		coversObject := t.Path("metadata") < 0 || branch.Contains(t.parsed.BranchOf(t.Path("metadata")))
		isPortable := len(opener.Variables()) == 0 && branch.DotScope() == nil
		if opener.Kind == gotemplate.If && coversObject && isPortable {
			conditions = append(conditions, gotemplate.Format(opener.Source(), opener.TrimsBefore(), false))
		}
	}
	return conditions
}
