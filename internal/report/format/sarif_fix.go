package format

import (
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// sarifFix returns a finding's edits as a fix that an editor can apply with one click.
// It returns nil unless "lifecycle fix" would write the same edits.
func sarifFix(f finding) *sarif.Fix {
	if len(f.Edits) == 0 || f.scenario.Dir == "" || !f.isWrittenByFix() || slices.ContainsFunc(f.Edits, writesMask) {
		return nil
	}
	fix := sarif.NewFix().WithDescription(sarifMessage(f.Advice))
	changeByFile := map[string]*sarif.ArtifactChange{}
	for _, e := range f.Edits {
		change := changeByFile[e.File]
		if change == nil {
			change = sarif.NewArtifactChange().WithArtifactLocation(sarifArtifact(pathInRepository(f.scenario, e.File)))
			changeByFile[e.File] = change
			fix.AddArtifactChange(change)
		}
		change.AddReplacement(sarifReplacement(e))
	}
	return fix
}

// writesMask reports whether an edit quotes a masked secret. Applying it would overwrite the real value with the mask.
func writesMask(e judge.Edit) bool {
	return slices.ContainsFunc(e.New, func(line string) bool { return strings.Contains(line, record.Masked) })
}

// sarifReplacement replaces whole lines: its region runs from the start of one line to the start of a later one.
func sarifReplacement(e judge.Edit) *sarif.Replacement {
	startLine := e.Line
	if len(e.Old) == 0 {
		startLine++ // An edit that removes nothing inserts below its line.
	}
	deleted := sarif.NewRegion().WithStartLine(startLine).WithStartColumn(1).WithEndLine(startLine + len(e.Old)).WithEndColumn(1)
	var inserted strings.Builder
	for _, line := range e.New {
		inserted.WriteString(line + "\n")
	}
	return sarif.NewReplacement().
		WithDeletedRegion(deleted).
		WithInsertedContent(sarif.NewArtifactContent().WithText(inserted.String()))
}
