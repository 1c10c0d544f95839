package format

import (
	"fmt"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// This file has what all formats say about how much of the charts was tested.

// printCoverage prints a scenario's coverage, and each hook that did not run and that gapLines leaves out.
func (p *printer) printCoverage(s *report.Scenario) {
	if s.Coverage == nil {
		return
	}
	p.wrapped(2, 4, terminal.Dim, coverageSentence(s))
	for _, gap := range s.Gaps {
		if isListedWithCoverage(gap) {
			p.wrapped(4, 6, terminal.Dim, gap.Message)
		}
	}
	p.blankLine()
}

// isListedWithCoverage reports whether a gap is about a hook that no lifecycle came to. The text format never cuts that list.
func isListedWithCoverage(gap record.Gap) bool {
	return gap.Kind == catalog.Gaps[catalog.HookNotReached].Kind
}

// coverageSentence returns a text such as "Covered: 1 of 3 hooks ran (2 rendered); 5 of 6 templates were installed.", or ""
// if the scenario has no chart.
func coverageSentence(s *report.Scenario) string {
	c := s.Coverage
	if c == nil {
		return ""
	}
	parts := []string{describeHooks(c.Hooks), describeTemplates(c.Templates)}
	if v := c.Variants; v != nil && v.Rendered > 0 {
		parts = append(parts, fmt.Sprintf("%s rendered, and %d of them installed (at most %d may be)",
			prose.Count(v.Rendered, "variant"), v.Lifecycles, v.MostLifecycles))
	}
	return "Covered: " + strings.Join(parts, "; ") + "."
}

// totalCoverageSentence is like coverageSentence, for the sum of a report's scenarios. It returns "" for a report of one
// scenario, which is shown in full.
func totalCoverageSentence(r *report.Report) string {
	var hooks, templates coverage.Counts
	for _, s := range r.Scenarios {
		if s.Coverage != nil {
			hooks = hooks.Plus(s.Coverage.Hooks)
			templates = templates.Plus(s.Coverage.Templates)
		}
	}
	if len(r.Scenarios) < 2 || templates.Total == 0 {
		return ""
	}
	return "Covered: " + describeHooks(hooks) + "; " + describeTemplates(templates) + "."
}

func describeHooks(hooks coverage.Counts) string {
	if hooks.Total == 0 {
		return "there is no hook to run"
	}
	return fmt.Sprintf("%d of %s ran%s", hooks.Ran, prose.Count(hooks.Total, "hook"), renderedRemark(hooks))
}

func describeTemplates(templates coverage.Counts) string {
	return fmt.Sprintf("%d of %s installed%s", templates.Ran, prose.Count(templates.Total, "template"), renderedRemark(templates))
}

// renderedRemark says how many things were rendered, unless all of them ran.
func renderedRemark(counts coverage.Counts) string {
	if counts.Ran == counts.Total {
		return ""
	}
	return fmt.Sprintf(" (%d rendered)", counts.Rendered)
}

// valuesTag returns a phrase such as "with --set cleanup.enabled=true", or "" if the scenario's own values show a finding.
func (f finding) valuesTag() string {
	if len(f.Values) == 0 {
		return ""
	}
	return "with " + f.Values.String()
}
