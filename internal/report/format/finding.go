package format

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// finding is a finding together with what its scenario knows about it.
type finding struct {
	judge.Finding
	scenario *report.Scenario
	// index is the finding's position in scenario.Findings.
	index int
}

func findingAt(s *report.Scenario, i int) finding {
	return finding{Finding: s.Findings[i], scenario: s, index: i}
}

func findingsOf(s *report.Scenario) []finding {
	findings := make([]finding, len(s.Findings))
	for i := range findings {
		findings[i] = findingAt(s, i)
	}
	return findings
}

func (f finding) isNew() bool { return f.scenario.IsNew(f.index) }

// subject returns a phrase such as "Job/cleanup, a post-delete hook".
func (f finding) subject() string {
	if f.About == "" {
		return f.Object.String()
	}
	return f.Object.String() + ", " + f.About
}

// tags returns the short phrases that qualify a finding, such as "probe slow-hook" or "allowed: Backups stay.".
func (f finding) tags() []string {
	var tags []string
	if f.isNew() {
		tags = append(tags, "new")
	}
	if f.Release != "" {
		tags = append(tags, "release "+f.Release)
	}
	if f.Probe != "" {
		tags = append(tags, "probe "+string(f.Probe))
	}
	tags = append(tags, nonEmpty(f.valuesTag())...)
	if repeats := f.scenario.Repeats; f.index < len(repeats.Seen) {
		tags = append(tags, fmt.Sprintf("seen in %d of %d runs", repeats.Seen[f.index], repeats.Runs))
	}
	if f.Expected {
		tags = append(tags, "expected")
	}
	if f.Allowed != "" {
		tags = append(tags, "allowed: "+f.Allowed)
	}
	return tags
}

// advice returns the file and line of a finding's fix, followed by the advice. If "lifecycle fix" refuses the finding's edits,
// a further sentence says why.
func (f finding) advice() string {
	advice := f.Advice
	if advice != "" && f.Source.File != "" {
		advice = fileAndLine(f.Source) + ": " + advice
	}
	return strings.Join(nonEmpty(advice, f.refusal(), f.addedFiles()), " ")
}

// addedFiles returns a sentence that names the files which "lifecycle fix" adds for a finding, or "". They are too long to show.
func (f finding) addedFiles() string {
	var files []string
	for _, e := range f.Edits {
		if e.Line == 0 {
			files = append(files, e.File)
		}
	}
	if len(files) == 0 || f.isRefused() || !f.scenario.IsRepairable(f.index) {
		return ""
	}
	return "lifecycle fix can add that, as " + prose.List(files, "and") + "."
}

// refusal returns a sentence that says why "lifecycle fix" does not write a finding's edits by default, or "".
func (f finding) refusal() string {
	switch {
	case len(f.KeepingEdits) > 0 && f.Withheld == "" && len(f.Edits) > 0:
		return "lifecycle fix writes either, with --destroy-data or --keep-data."
	case len(f.KeepingEdits) > 0:
		return "lifecycle fix --keep-data declares that it stays."
	case f.Withheld != "":
		return "lifecycle fix does not make this change: " + f.Withheld + "."
	case f.DestroysData && len(f.Edits) > 0:
		return "lifecycle fix makes this change only with --destroy-data."
	default:
		return ""
	}
}

// isRefused reports whether "lifecycle fix" refuses a finding's edits. A report then does not offer them either.
func (f finding) isRefused() bool { return f.Withheld != "" || f.DestroysData }

// isWrittenByFix reports whether "lifecycle fix" would write a finding's own edits. That is not so if the command repairs the
// finding's cause instead.
func (f finding) isWrittenByFix() bool {
	if f.isRefused() || !f.scenario.IsRepairable(f.index) {
		return false
	}
	for i, other := range f.scenario.Findings {
		isCause := i != f.index && f.Cause.Check != "" && other.ID == f.Cause
		if isCause && f.scenario.IsRepairable(i) {
			return false
		}
	}
	return true
}

// diff returns a finding's edits as a unified diff, for "git apply" in the root of the repository.
// It returns no lines if the edits are refused.
func (f finding) diff() []string {
	if f.isRefused() {
		return nil
	}
	var lines []string
	for _, diff := range f.Diffs {
		file := pathInRepository(f.scenario, diff.File)
		lines = append(lines, "--- "+path.Join("a", file), "+++ "+path.Join("b", file))
		lines = append(lines, diff.Lines...)
	}
	return lines
}

// fullText describes a finding with its evidence and its fix, for the formats that list each finding separately.
func (f finding) fullText() string {
	lines := append([]string{f.subject() + ": " + f.Message}, f.Evidence...)
	if advice := f.advice(); advice != "" {
		lines = append(lines, "fix: "+advice)
	}
	return strings.Join(slices.Concat(lines, f.diff(), f.tags()), "\n")
}

// location returns a finding's template line, relative to the root of the repository.
// If the finding has none in a local chart, it returns the scenario file, which may be "" too.
func (f finding) location() record.Source {
	if f.scenario.Dir == "" || f.Source.File == "" {
		return scenarioLocation(f.scenario)
	}
	return record.Source{File: pathInRepository(f.scenario, f.Source.File), Line: f.Source.Line}
}

func scenarioLocation(s *report.Scenario) record.Source {
	return record.Source{File: filepath.ToSlash(s.File)}
}

// pathInRepository makes the path of a chart's file relative to the root of the repository.
func pathInRepository(s *report.Scenario, file string) string {
	return path.Join(filepath.ToSlash(s.Dir), file)
}

// fileAndLine returns "file:line", or only the file if the line is unknown.
func fileAndLine(source record.Source) string {
	if source.Line > 0 {
		return fmt.Sprintf("%s:%d", source.File, source.Line)
	}
	return source.File
}
