package format

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/timeline"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// htmlData is all that the scripts in page/ show. They put its strings only into text nodes and never parse them as HTML.
type htmlData struct {
	Verdict  judge.Verdict `json:"verdict"`
	Tally    string        `json:"tally"`
	Warnings []string      `json:"warnings,omitempty"`
	Totals   []string      `json:"totals,omitempty"`
	Topics   []htmlTopic   `json:"topics,omitempty"`
	// Columns and Rows are the grid of a report that has several platforms. Each column is a platform's labels.
	Columns   [][]string       `json:"columns,omitempty"`
	Rows      []report.GridRow `json:"rows,omitempty"`
	Scenarios []htmlScenario   `json:"scenarios,omitempty"`
}

type htmlTopic struct {
	Label string `json:"label"`
	// Colour is the severity or the verdict in whose colour the label is shown.
	Colour      string           `json:"colour"`
	Title       string           `json:"title"`
	Description string           `json:"description"`
	Count       int              `json:"count"`
	Fixable     string           `json:"fixable"`
	Checks      []string         `json:"checks,omitempty"`
	Urgent      bool             `json:"urgent,omitempty"`
	Expanded    bool             `json:"expanded,omitempty"`
	Entries     []htmlTopicEntry `json:"entries"`
}

type htmlTopicEntry struct {
	Name string `json:"name"`
	// Scenario is an index into htmlData.Scenarios, or -1 if only the baseline has the entry's findings.
	Scenario int `json:"scenario"`
	// Objects names the objects of the baseline's findings, because no scenario's page shows them.
	Objects []string `json:"objects,omitempty"`
}

type htmlScenario struct {
	Name        string               `json:"name"`
	Verdict     judge.Verdict        `json:"verdict"`
	Outcome     string               `json:"outcome"`
	Headline    string               `json:"headline"`
	Caveats     string               `json:"caveats,omitempty"`
	Platform    string               `json:"platform"`
	Seconds     float64              `json:"seconds"`
	Description string               `json:"description,omitempty"`
	Error       string               `json:"error,omitempty"`
	Coverage    string               `json:"coverage,omitempty"`
	Next        string               `json:"next,omitempty"`
	Reasons     []string             `json:"reasons,omitempty"`
	Unchecked   []string             `json:"unchecked,omitempty"`
	Groups      []htmlGroup          `json:"groups,omitempty"`
	Lifecycles  []*timeline.Timeline `json:"lifecycles,omitempty"`
}

type htmlGroup struct {
	Check         string         `json:"check"`
	Severity      judge.Severity `json:"severity"`
	Subject       string         `json:"subject"`
	Qualifiers    string         `json:"qualifiers,omitempty"`
	Message       string         `json:"message"`
	Consequence   bool           `json:"consequence,omitempty"`
	New           bool           `json:"new,omitempty"`
	Informational bool           `json:"informational,omitempty"`
	Findings      []htmlFinding  `json:"findings"`
}

type htmlFinding struct {
	// ID names the finding in the page's address. It is the same in every run.
	ID       string             `json:"id"`
	Object   string             `json:"object"`
	Evidence []string           `json:"evidence,omitempty"`
	Advice   string             `json:"advice,omitempty"`
	Diff     []string           `json:"diff,omitempty"`
	Position *timeline.Position `json:"position,omitempty"`
}

func newHTMLData(r *report.Report) htmlData {
	data := htmlData{
		Verdict:  r.Verdict(),
		Tally:    tally(r),
		Warnings: reportWarnings(r),
		Totals:   totals(r),
	}
	if grid := r.Grid(); grid != nil {
		for _, platform := range grid.Columns {
			data.Columns = append(data.Columns, platform.Labels())
		}
		data.Rows = grid.Rows
	}
	scenarioIndexes := map[*report.Scenario]int{}
	for i := range r.Scenarios {
		data.Scenarios = append(data.Scenarios, newHTMLScenario(&r.Scenarios[i]))
		scenarioIndexes[&r.Scenarios[i]] = i
	}
	for _, t := range topicsOf(r) {
		data.Topics = append(data.Topics, newHTMLTopic(t, scenarioIndexes, isExpanded(r, t)))
	}
	return data
}

func newHTMLTopic(t *topic, scenarioIndexes map[*report.Scenario]int, expanded bool) htmlTopic {
	data := htmlTopic{
		Label:       t.category.label(),
		Colour:      string(t.category.colour()),
		Title:       t.heading(maxTitleRunes),
		Description: t.description(),
		Count:       t.count(),
		Fixable:     t.fixable(),
		Checks:      t.checks(),
		Urgent:      t.category.isUrgent(),
		Expanded:    expanded,
	}
	if t.category == goneFindings {
		data.Colour = string(judge.Pass)
	}
	for _, entry := range t.entries {
		if i, isOfThisRun := scenarioIndexes[entry.scenario]; isOfThisRun {
			data.Entries = append(data.Entries, htmlTopicEntry{Name: entry.scenario.Name, Scenario: i})
			continue
		}
		var objects []string
		for _, f := range entry.findings {
			objects = ordered.Add(objects, f.Object.String())
		}
		data.Entries = append(data.Entries, htmlTopicEntry{Name: entry.scenario.Name, Scenario: -1, Objects: objects})
	}
	return data
}

func newHTMLScenario(s *report.Scenario) htmlScenario {
	data := htmlScenario{
		Name:      s.Name,
		Verdict:   s.Verdict,
		Outcome:   outcomeWord(s),
		Headline:  headline(s),
		Caveats:   caveats(s),
		Platform:  s.Platform().String(),
		Seconds:   s.Seconds,
		Error:     s.Error,
		Coverage:  coverageSentence(s),
		Next:      nextStep(s),
		Reasons:   s.Reasons,
		Unchecked: ordered.Without(s.Unchecked, s.Reasons),
	}
	if s.Recording != nil {
		data.Description = s.Recording.Description
		data.Lifecycles = timeline.New(s.Recording, s.Findings)
	}
	for _, g := range groupFindings(findingsOf(s)) {
		data.Groups = append(data.Groups, newHTMLGroup(g, data.Lifecycles))
	}
	return data
}

func newHTMLGroup(g *group, timelines []*timeline.Timeline) htmlGroup {
	first := g.first()
	data := htmlGroup{
		Check:         first.Check,
		Severity:      first.Severity,
		Subject:       g.subject(),
		Qualifiers:    g.qualifiers(),
		Message:       first.Message,
		Consequence:   g.cause() != "",
		New:           first.isNew(),
		Informational: g.isInformational(),
	}
	for _, f := range g.findings {
		data.Findings = append(data.Findings, htmlFinding{
			ID:       f.addressID(),
			Object:   f.Object.String(),
			Evidence: f.Evidence,
			Advice:   f.advice(),
			Diff:     f.diff(),
			Position: timeline.Locate(timelines, f.Finding),
		})
	}
	return data
}

// addressID returns the finding's key as text, such as "rbac-denied/missing-rule/Job/cleanup".
func (f finding) addressID() string {
	object := f.ID.Object
	return strings.Join(nonEmpty(f.Check, f.Code, f.Release, object.Namespace, object.Kind, object.Name, f.Detail), "/")
}
