package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// topic is a row of the summary: one fault, or one reason for a verdict, with all the scenarios that have it.
type topic struct {
	category category
	// title is empty if the topic holds all the findings of its category.
	title   string
	entries []*topicEntry
}

// topicEntry is what one run of one scenario contributes to a topic.
type topicEntry struct {
	scenario *report.Scenario
	// findings holds the topic's own findings and those that follow from them.
	findings []finding
	// causes counts the topic's own findings, and repairableCauses those of them that "lifecycle fix" can repair.
	causes, repairableCauses int
	// sentences is used instead of findings if the topic is a reason for a verdict, or a gap.
	sentences []string
	// next is set if the topic is the reason for an inconclusive or invalid result. It says what the user can do.
	next string
}

func (t *topic) scenarioNames() []string {
	var names []string
	for _, entry := range t.entries {
		names = ordered.Add(names, entry.scenario.Name)
	}
	return names
}

// checks returns the checks of the topic's findings, including those of their consequences.
func (t *topic) checks() []string {
	var checks []string
	for _, entry := range t.entries {
		for _, f := range entry.findings {
			checks = ordered.Add(checks, f.Check)
		}
	}
	return checks
}

// heading returns the topic's title. If it has none, it returns as many of its checks as fit a width.
func (t *topic) heading(width int) string { return cmp.Or(t.title, namesThatFit(t.checks(), width)) }

// count returns the number of the topic's own findings.
func (t *topic) count() int {
	return t.sumOverScenarios(func(entry *topicEntry) int { return entry.causes })
}

// findingCount returns count as text. It returns "" for a topic that is about scenarios and has no findings.
func (t *topic) findingCount() string {
	if t.count() == 0 {
		return ""
	}
	return strconv.Itoa(t.count())
}

// fixable says how many of the topic's findings "lifecycle fix" can repair. It returns "" if they need no fix.
func (t *topic) fixable() string {
	if !t.category.isFixable() {
		return ""
	}
	repairable := t.sumOverScenarios(func(entry *topicEntry) int { return entry.repairableCauses })
	switch {
	case repairable == t.count():
		return "all"
	case repairable > 0:
		return strconv.Itoa(repairable)
	case t.entries[0].scenario.FailOn == "":
		return "?" // A report that is too old to have FailOn has no Repairs either.
	default:
		return "none"
	}
}

// sumOverScenarios adds up a number over the topic's entries.
// A scenario that ran on several platforms is counted once, with its highest number.
func (t *topic) sumOverScenarios(number func(*topicEntry) int) int {
	highest := map[string]int{}
	for _, entry := range t.entries {
		highest[entry.scenario.Name] = max(highest[entry.scenario.Name], number(entry))
	}
	sum := 0
	for _, n := range highest {
		sum += n
	}
	return sum
}

// description returns the message of the topic's first entry, the checks that the fault leads to, and any next step.
func (t *topic) description() string {
	first := t.entries[0]
	consequences := ""
	if checks := t.checks(); len(checks) > 1 && t.title != "" {
		consequences = "That leads to " + strings.Join(checks[1:], ", ") + "."
	}
	return strings.Join(nonEmpty(t.exampleLabel()+first.message(), consequences, first.next), " ")
}

// briefDescription is like description, with only the first sentence of the message and no consequences.
func (t *topic) briefDescription() string {
	first := t.entries[0]
	return strings.Join(nonEmpty(t.exampleLabel()+prose.Brief(first.message()), first.next), " ")
}

// exampleLabel says what the message of the topic's first entry is about, as in "Job/cleanup in shop: ".
// A finding's message calls its object "it", and so cannot stand alone.
func (t *topic) exampleLabel() string {
	const maxNameRunes = 60
	first := t.entries[0]
	name := terminal.Truncate(first.scenario.Name, maxNameRunes)
	if len(first.findings) > 0 {
		f := first.findings[0]
		return strings.Join(nonEmpty(f.Object.String(), "in", name, f.valuesTag()), " ") + ": "
	}
	if slices.ContainsFunc(t.entries, func(entry *topicEntry) bool { return entry.message() != first.message() }) {
		return "In " + name + ": "
	}
	return ""
}

// message returns the message of the entry's first finding, or else the first line of its sentences.
func (e *topicEntry) message() string {
	if len(e.findings) > 0 {
		return e.findings[0].Message
	}
	return firstLine(strings.Join(e.sentences, "\n"))
}

// distinctEntry is an entry that also stands for the equal entries of its scenario on other platforms.
type distinctEntry struct {
	*topicEntry
	runs int
}

// distinctEntries returns the topic's entries without those that repeat an earlier one on another platform.
func (t *topic) distinctEntries() []*distinctEntry {
	var entries []*distinctEntry
	byContent := map[string]*distinctEntry{}
	for _, entry := range t.entries {
		content := fmt.Sprintf("%q %q", entry.scenario.Name, entry.sentences)
		for _, f := range entry.findings {
			content += fmt.Sprintf(" %#v %q", f.Key(), f.refusal())
		}
		if byContent[content] == nil {
			byContent[content] = &distinctEntry{topicEntry: entry}
			entries = append(entries, byContent[content])
		}
		byContent[content].runs++
	}
	return entries
}

// platformNote returns a phrase such as "(kind, Kubernetes 1.34.3; and 2 more runs)".
// It returns "" unless the report has several platforms.
func (e *distinctEntry) platformNote(severalPlatforms bool) string {
	note := e.scenario.Platform().String()
	if !severalPlatforms || note == "" {
		return ""
	}
	if e.runs > 1 {
		note += "; and " + prose.Count(e.runs-1, "more run")
	}
	return "(" + note + ")"
}
