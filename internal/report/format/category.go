package format

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// category is the first column of the summary, such as "error" or "allowed". The lower its value, the more urgent it is.
type category int

const (
	newErrors category = iota
	newWarnings
	invalidScenarios
	knownErrors
	unmetExpectations
	failingWarnings
	inconclusiveScenarios
	knownWarnings
	notes
	goneFindings
	unconfirmedFindings
	allowedFindings
	expectedFindings
	uncheckedGaps
	skippedScenarios
)

// categories describes each category, and is indexed by it.
var categories = []struct {
	label string
	// colour is the severity in whose colour the label is shown.
	colour judge.Severity
	// titleOf returns the title of a finding's row, so findings with the same title share a row.
	// It is nil for a category whose rows list scenarios and not findings.
	titleOf func(judge.Finding) string
}{
	newErrors:             {"new error", judge.Error, checkAndCode},
	newWarnings:           {"new warning", judge.Warning, checkAndCode},
	invalidScenarios:      {"invalid", judge.Error, nil},
	knownErrors:           {"error", judge.Error, checkAndCode},
	unmetExpectations:     {"unmet", judge.Error, nil},
	failingWarnings:       {"failing warning", judge.Warning, checkAndCode},
	inconclusiveScenarios: {"inconclusive", judge.Warning, nil},
	knownWarnings:         {"warning", judge.Warning, checkOnly},
	notes:                 {"note", judge.Note, checkOnly},
	goneFindings:          {"gone", judge.Note, checkOnly},
	unconfirmedFindings:   {"unconfirmed", judge.Note, noTitle},
	allowedFindings:       {"allowed", judge.Note, noTitle},
	expectedFindings:      {"expected", judge.Note, noTitle},
	uncheckedGaps:         {"unchecked", judge.Note, nil},
	skippedScenarios:      {"skipped", judge.Note, nil},
}

func checkAndCode(f judge.Finding) string { return strings.TrimSpace(f.Check + " " + f.Code) }
func checkOnly(f judge.Finding) string    { return f.Check }
func noTitle(judge.Finding) string        { return "" }

func (c category) label() string          { return categories[c].label }
func (c category) colour() judge.Severity { return categories[c].colour }

// isUrgent reports whether the summary shows details of a category's rows without --expand, as far as they fit on the screen.
func (c category) isUrgent() bool { return c < knownWarnings }

// isFixable reports whether a category's rows list findings that ask for a fix.
func (c category) isFixable() bool { return categories[c].titleOf != nil && c.colour() != judge.Note }

// categoryOf returns the category of a finding of this run.
func categoryOf(f finding) category {
	switch {
	case f.Allowed != "":
		return allowedFindings
	case f.Expected:
		return expectedFindings
	case f.Severity == judge.Error && f.isNew():
		return newErrors
	case f.Severity == judge.Error:
		return knownErrors
	case f.Severity != judge.Warning:
		return notes
	case f.isNew():
		return newWarnings
	case f.scenario.Verdict == judge.Fail && f.scenario.IsFailedBy(f.Finding):
		return failingWarnings
	default:
		return knownWarnings
	}
}

// expandAll is the word of --expand that selects every row.
const expandAll = "all"

// Expandable returns the words that --expand takes: "all", each word of a category's label, and the name of each check.
func Expandable() []string {
	words := []string{expandAll}
	for _, c := range categories {
		words = ordered.Add(words, strings.Fields(c.label)...)
	}
	for _, check := range catalog.Checks {
		words = append(words, check.Name)
	}
	return words
}

// isExpanded reports whether the user asked with --expand to see a topic in full.
func isExpanded(r *report.Report, t *topic) bool {
	words := slices.Concat([]string{expandAll}, strings.Fields(t.category.label()), t.checks())
	return slices.ContainsFunc(r.Expand, func(word string) bool { return slices.Contains(words, word) })
}
