// Package checks is the registry of checks. The checks themselves are in its subfolders, grouped by subject.
//
// A check is one file, which calls [Define], and one row of catalog.Checks. No other code names it.
package checks

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Definition is a check's logic and its documentation for users.
type Definition struct {
	// Name is that of the check's row in catalog.Checks.
	Name string
	// Summary is one sentence.
	Summary string
	// Doc is the text that "lifecycle explain" prints. Blank lines separate its paragraphs, and Define joins the lines of
	// each.
	Doc string
	// Run returns the faults of one release in one lifecycle. A nil element stands for no fault, and is dropped.
	Run func(*index.Release) []*finding.Draft
	// OnePerCode lets the check report one finding for each code about the same object. Otherwise it reports at most one
	// finding about an object.
	OnePerCode bool
}

var definitions = map[string]Definition{}

// Define registers a check. Call it in the initializer of a package-level variable.
func Define(definition Definition) Definition {
	paragraphs := strings.Split(strings.TrimSpace(definition.Doc), "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = strings.ReplaceAll(paragraph, "\n", " ")
	}
	definition.Doc = strings.Join(paragraphs, "\n\n")
	definitions[definition.Name] = definition
	return definition
}

// DefinitionOf returns the definition that belongs to a row of catalog.Checks.
func DefinitionOf(row catalog.Check) Definition { return definitions[row.Name] }

// RunAll runs every check that applies to a release's lifecycle.
func RunAll(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for _, row := range catalog.Checks {
		drafts = append(drafts, Run(row, rel)...)
	}
	return drafts
}

// Run runs one check, if it applies to the release's lifecycle. A hook may run twice and show
// its fault each time, so only the most severe finding for each object is kept.
func Run(row catalog.Check, rel *index.Release) []*finding.Draft {
	if probe, _ := catalog.ProbeNamed(rel.Probe); !probe.Runs(row) {
		return nil
	}
	type slot struct {
		object record.Ref
		code   string
	}
	definition := DefinitionOf(row)
	var kept []*finding.Draft
	positions := map[slot]int{}
	for _, draft := range definition.Run(rel) {
		if draft == nil {
			continue
		}
		draft.Identify(row, rel)
		key := slot{object: draft.Object}
		if definition.OnePerCode {
			key.code = draft.Code
		}
		position, taken := positions[key]
		switch {
		case !taken:
			positions[key] = len(kept)
			kept = append(kept, draft)
		case draft.Severity.Rank() > kept[position].Severity.Rank():
			kept[position] = draft
		}
	}
	return kept
}

// EachHook returns a Run function that calls inspect for each execution of a hook. inspect returns nil if it finds no fault.
func EachHook(inspect func(*index.Release, *index.HookRun) *finding.Draft) func(*index.Release) []*finding.Draft {
	return func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, hook := range rel.Hooks {
			drafts = append(drafts, inspect(rel, hook))
		}
		return drafts
	}
}
