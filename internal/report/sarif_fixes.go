package report

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

type sarifFix struct {
	Description sarifText     `json:"description"`
	Changes     []sarifChange `json:"artifactChanges"`
}

type sarifChange struct {
	Artifact     sarifArtifact      `json:"artifactLocation"`
	Replacements []sarifReplacement `json:"replacements"`
}

type sarifReplacement struct {
	Deleted struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
		EndColumn   int `json:"endColumn"`
	} `json:"deletedRegion"`
	Inserted sarifText `json:"insertedContent"`
}

// sarifFixes returns a finding's edits, unless they are only advice or would write a mask over a Secret's value.
func (s *Scenario) sarifFixes(f judge.Finding) []sarifFix {
	if len(f.Edits) == 0 || s.Dir == "" || f.Withheld != "" || slices.ContainsFunc(f.Edits, func(e judge.Edit) bool {
		return strings.Contains(strings.Join(e.New, ""), record.Masked)
	}) {
		return nil
	}
	advice, _, _ := strings.Cut(f.Fix, "\n")
	fix := sarifFix{Description: sarifMessage(advice)}
	for _, e := range f.Edits {
		var r sarifReplacement
		r.Deleted.StartLine, r.Deleted.StartColumn, r.Deleted.EndColumn = e.Line, 1, 1
		if len(e.Old) == 0 {
			r.Deleted.StartLine++
		}
		r.Deleted.EndLine = r.Deleted.StartLine + len(e.Old)
		for _, line := range e.New {
			r.Inserted.Text += line + "\n"
		}
		artifact := artifactAt(path.Join(filepath.ToSlash(s.Dir), e.File))
		at := slices.IndexFunc(fix.Changes, func(c sarifChange) bool { return c.Artifact == artifact })
		if at < 0 {
			at, fix.Changes = len(fix.Changes), append(fix.Changes, sarifChange{Artifact: artifact})
		}
		fix.Changes[at].Replacements = append(fix.Changes[at].Replacements, r)
	}
	return []sarifFix{fix}
}
