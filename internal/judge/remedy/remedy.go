// Package remedy turns the changes that checks propose into edits of a chart's templates.
//
// A check says what should change with an [Intent], such as [SetAnnotation] or [AddRules].
// [Resolve] finds the lines. Checks therefore know nothing of the text of templates.
package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Intent is a change that a check proposes. Where a template is written in a way that no edit
// fits, an intent only points at the nearest line. The zero Intent proposes nothing.
//
// The functions that return an Intent take a nil manifest for an object that the chart does not render.
type Intent struct {
	changes func(*index.Release) []edit.Change
}

// inTemplate returns an intent that makes one change to the template of a manifest.
func inTemplate(m *record.Manifest, change func(edit.Template) edit.Change) Intent {
	return Intent{func(rel *index.Release) []edit.Change { return []edit.Change{change(open(rel, m))} }}
}

// open returns the part of a template that a manifest was rendered from.
func open(rel *index.Release, m *record.Manifest) edit.Template { return edit.Open(m, rel.Manifests) }

// Fix holds the edits to a chart's files that carry out some intents.
type Fix struct {
	// Source is the file and line of the first change. It is zero if there is none, or if that change adds a file.
	Source record.Source
	// Preview shows the first change as lines that begin with "- " and "+ ".
	Preview []string
	Edits   []edit.Edit
	// Withheld says why the edits are not the whole fix, and so must not be written.
	Withheld string
}

// Spell writes the release's name and namespace in a sentence as the edits write them. Within a "range" or a "with", those
// reach the release through "$".
func (f Fix) Spell(sentence string) string {
	if len(f.Edits) == 0 {
		return sentence
	}
	written := strings.Join(f.Edits[0].New, "\n")
	for _, field := range []string{".Release.Namespace ", ".Release.Name "} {
		if strings.Contains(written, "$"+field) && !strings.Contains(written, " "+field) {
			sentence = strings.ReplaceAll(sentence, "{{ "+field, "{{ $"+field)
		}
	}
	return sentence
}

// Resolve finds the lines that some intents change.
func Resolve(rel *index.Release, intents []Intent) Fix {
	var fix Fix
	for i, change := range changesOf(rel, intents) {
		change = change.Replacing(randomNamespaceReplacer(rel))
		lines, editable := change.Edit()
		if i == 0 && !change.AddsFile() {
			fix.Source = change.Source
			fix.Preview = change.Lines()
		}
		if editable {
			fix.Edits = append(fix.Edits, lines)
		} else if len(fix.Edits) > 0 && fix.Withheld == "" {
			fix.Withheld = fmt.Sprintf("a part of it is in %s, which is written in a way that no edit fits", change.Source.File)
		}
	}
	return fix
}

// changesOf returns the changes of some intents that refer to a file of the chart.
func changesOf(rel *index.Release, intents []Intent) []edit.Change {
	var changes []edit.Change
	for _, intent := range intents {
		if intent.changes != nil {
			changes = append(changes, intent.changes(rel)...)
		}
	}
	return slices.DeleteFunc(changes, func(change edit.Change) bool { return change.Source.File == "" })
}

// CanEdit reports whether an intent results in at least one edit, and does not only point at a line.
func CanEdit(rel *index.Release, intent Intent) bool {
	return len(Resolve(rel, []Intent{intent}).Edits) > 0
}

// WithoutRandomNamespace replaces the release's namespace in a text with a template action, if its name was
// generated for the run.
func WithoutRandomNamespace(rel *index.Release, text string) string {
	return randomNamespaceReplacer(rel).Replace(text)
}

func randomNamespaceReplacer(rel *index.Release) *strings.Replacer {
	if !slices.Contains(rel.RandomNamespaces, rel.Namespace) {
		return strings.NewReplacer()
	}
	return strings.NewReplacer(rel.Namespace, releaseNamespaceAction)
}
