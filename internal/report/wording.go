package report

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The phrases that every format shares.

// word is a scenario's outcome in one word.
func (s *Scenario) word() string {
	switch {
	case s.Error != "":
		return "invalid"
	case s.Reproduced && s.Verdict == judge.Pass:
		return "reproduced"
	default:
		return string(s.Verdict)
	}
}

// headline is such as "PASS (2 controllers not run)".
func (s *Scenario) headline() string {
	if caveats := s.caveats(); caveats != "" {
		return strings.ToUpper(s.word()) + " (" + caveats + ")"
	}
	return strings.ToUpper(s.word())
}

// caveats qualify a scenario's verdict.
func (s *Scenario) caveats() string {
	var remarks []string
	if s.excused() {
		remarks = append(remarks, "no new fault")
	}
	if s.Caveat != "" && s.Verdict != judge.Skipped {
		remarks = append(remarks, s.Caveat)
	}
	if s.Repeats.Runs > 0 {
		remarks = append(remarks, fmt.Sprintf("%d of %d runs passed", s.Repeats.Passed, s.Repeats.Runs))
	}
	return strings.Join(remarks, "; ")
}

// gist says in a few words why a scenario did not simply pass.
func (s *Scenario) gist() string {
	if s.Error != "" {
		first, _, _ := strings.Cut(s.Error, "\n")
		return first
	}
	var checks []string
	for _, f := range s.Findings {
		if open(f) {
			checks = ordered.Add(checks, f.Check)
		}
	}
	if len(s.Reasons) > 0 && (len(checks) == 0 || s.Verdict != judge.Fail) {
		return s.Reasons[0]
	}
	return strings.Join(checks, ", ")
}

// open reports whether a finding still asks for something to be done.
func open(f judge.Finding) bool { return f.Allowed == "" && !f.Expected && f.Severity != judge.Note }

func (s *Scenario) countOpen() int {
	return len(slices.DeleteFunc(slices.Clone(s.Findings), func(f judge.Finding) bool { return !open(f) }))
}

// tally is such as "3 scenarios: 2 passed, 1 failed".
func (r *Report) tally() string {
	if len(r.Scenarios) == 0 {
		return "No scenario ran"
	}
	counts := map[string]int{}
	for i := range r.Scenarios {
		counts[r.Scenarios[i].word()]++
	}
	var parts []string
	for _, w := range [][2]string{
		{"pass", "passed"}, {"reproduced", "reproduced"}, {"fail", "failed"},
		{"invalid", "invalid"}, {"inconclusive", "inconclusive"}, {"skipped", "skipped"},
	} {
		if n := counts[w[0]]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, w[1]))
		}
	}
	total := prose.Count(len(r.Scenarios), "scenario")
	if g := r.grid(); g != nil {
		total = prose.Count(len(r.Scenarios), "run") + " of " + prose.Count(len(g.rows), "scenario")
	}
	return total + ": " + strings.Join(parts, ", ")
}

// repairable says how much of what is open "lifecycle fix" can take on, if any.
func (r *Report) repairable() string {
	can, all := 0, 0
	for _, s := range r.Scenarios {
		can += s.Repairable
		all += s.countOpen()
	}
	if can == 0 {
		return ""
	}
	return fmt.Sprintf("lifecycle fix can repair %d of %s.", can, prose.Count(all, "finding"))
}

// gaps says why the report as a whole cannot be taken for a pass.
func (r *Report) gaps() []string {
	var gaps []string
	if r.Interrupted {
		gaps = append(gaps, "The run was interrupted; only the scenarios that finished are here.")
	}
	if len(r.MissingShards) > 0 {
		gaps = append(gaps, "No report was given for shard "+strings.Join(r.MissingShards, ", ")+".")
	}
	if len(r.Scenarios) > 0 && r.count(judge.Skipped) == len(r.Scenarios) {
		gaps = append(gaps, "Every scenario was skipped, so nothing was tested.")
	}
	return gaps
}

// remarks are the sentences about the report as a whole.
func (r *Report) remarks() []string {
	remarks := r.gaps()
	for _, rule := range r.UnusedAllow {
		entry := strings.Join(strings.Fields(rule.Gap+rule.Check+" "+rule.Code+" "+rule.Object), " ")
		if rule.Message != "" {
			entry += fmt.Sprintf(" %q", rule.Message)
		}
		remarks = append(remarks, "This allow entry matched nothing: "+entry)
	}
	return remarks
}

func place(source record.Source) string {
	if source.Line > 0 {
		return fmt.Sprintf("%s:%d", source.File, source.Line)
	}
	return source.File
}

// location is a finding's place relative to the repository's root, or else the
// scenario file's. Its File is empty if there is neither.
func (s *Scenario) location(f judge.Finding) record.Source {
	if s.Dir == "" || f.Source.File == "" {
		return record.Source{File: filepath.ToSlash(s.File)}
	}
	return record.Source{File: path.Join(filepath.ToSlash(s.Dir), f.Source.File), Line: f.Source.Line}
}

// fullText is a finding on its own, for the formats that list each one.
func (s *Scenario) fullText(i int) string {
	g := s.single(i)
	f := g.first()
	lines := []string{g.subject() + ": " + f.Message}
	lines = append(lines, f.Evidence...)
	if advice, edit := fix(f); advice != "" {
		lines = append(append(lines, "fix: "+advice), edit...)
	}
	return strings.Join(append(lines, g.tags...), "\n")
}
