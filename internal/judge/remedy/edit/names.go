package edit

import (
	"fmt"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// nameLines returns the lines with the object's name. There are several if the name has branches.
func (t Template) nameLines() []int { return t.Children(t.Path("metadata"), "name") }

// NameLine returns the line that the object's name was rendered from. If several branches set the name, it returns the
// first line that could have rendered it.
func (t Template) NameLine() int {
	lines := t.nameLines()
	if len(lines) == 1 {
		return lines[0]
	}
	return firstOf(keepIf(lines, func(line int) bool { return gotemplate.MayRender(Unquote(t.Value(line)), t.Manifest.Name) }))
}

// WrittenName returns the object's name as the template writes it. It returns "" if the line is not found, or if an action
// quotes the name, so that no prefix or suffix can be added.
func (t Template) WrittenName() string {
	line := t.NameLine()
	if line < 0 || t.isQuotedByAction(line) {
		return ""
	}
	return withoutOuterQuotes(t.Value(line))
}

// NameExpression is like WrittenName, but it returns "" unless the text means the same in any template of the chart.
func (t Template) NameExpression() string {
	written := t.WrittenName()
	if written == "" || !t.isPortableOn(t.NameLine(), written) {
		return ""
	}
	return written
}

// isPortableOn reports whether a part of a line means the same in any template of the chart: it reads no variable that is
// declared elsewhere, and its dot is the chart's root.
func (t Template) isPortableOn(line int, part string) bool {
	if !gotemplate.HasAction(part) {
		return true
	}
	return t.parsed.Err() == nil && t.parsed.BranchOf(line).DotScope() == nil && gotemplate.Read(part).Err() == nil
}

// Rename puts a prefix before the object's name. If several branches set the name, it edits the one that hard-codes the
// rendered name, or else the last, which is usually the default.
func (t Template) Rename(prefix string) Change {
	lines := t.nameLines()
	if len(lines) == 0 {
		return t.PointAt(-1)
	}
	line := t.lineWithValue(lines, t.Manifest.Name)
	if line < 0 {
		line = lines[len(lines)-1]
	}
	return t.Affix(line, prefix, "")
}

// TruncateName shortens the object's name to a length by cutting the action that it begins with, so that the text after
// that action stays. There is no edit if the name has another form.
func (t Template) TruncateName(length int) Change {
	line := t.NameLine()
	texts, _ := gotemplate.Split(t.WrittenName())
	if len(texts) != 2 || texts[0] != "" || len(t.parsed.ActionsOn(line)) != 1 {
		return t.PointAt(line)
	}
	pipeline, suffix := t.parsed.ActionsOn(line)[0].Pipeline(), texts[1]
	if pipeline == "" || len(suffix) >= length {
		return t.PointAt(line)
	}
	truncated := fmt.Sprintf(`%s | trunc %d | trimSuffix "-"`, pipeline, length-len(suffix))
	return t.SetValue(line, gotemplate.Format(truncated, false, false)+suffix)
}

// WrittenNamespace returns the object's namespace as the template writes it, without quotes. It returns "" if the object
// has no namespace, or if the template has several lines for it.
func (t Template) WrittenNamespace() string {
	line := only(t.Children(t.Path("metadata"), "namespace"))
	if line < 0 || t.Manifest.Namespace == "" {
		return ""
	}
	return gotemplate.WithoutQuote(withoutOuterQuotes(t.Value(line)))
}

// NamespaceExpression is like WrittenNamespace, but it returns "" unless the text means the same in any template of the chart.
func (t Template) NamespaceExpression() string {
	written := t.WrittenNamespace()
	if written == "" || !t.isPortableOn(t.Path("metadata", "namespace"), written) {
		return ""
	}
	return written
}
