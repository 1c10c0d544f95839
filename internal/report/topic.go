package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// standing is the first column of a summary: what a row asks of its reader.
type standing struct {
	label string
	// tone is the severity in whose colour it shows.
	tone judge.Severity
	// leads is set if its rows are opened as far as there is room.
	leads bool
	// rows says what tells its findings' rows apart.
	rows func(judge.Finding) string
}

func byFault(f judge.Finding) string { return strings.TrimSpace(f.Check + " " + f.Code) }
func byCheck(f judge.Finding) string { return f.Check }
func together(judge.Finding) string  { return "" }

// standings are in the order of a summary: the worst first.
var standings = []standing{
	{"new error", judge.Error, true, byFault},
	{"new warning", judge.Warning, true, byFault},
	{"invalid", judge.Error, true, nil},
	{"error", judge.Error, true, byFault},
	{"unmet", judge.Error, true, nil},
	{"failing warning", judge.Warning, true, byFault},
	{"inconclusive", judge.Warning, true, nil},
	{"warning", judge.Warning, false, byCheck},
	{"note", judge.Note, false, byCheck},
	{"gone", judge.Note, false, byCheck},
	{"unconfirmed", judge.Note, false, together},
	{"allowed", judge.Note, false, together},
	{"expected", judge.Note, false, together},
	{"unchecked", judge.Note, false, nil},
	{"skipped", judge.Note, false, nil},
}

// rank is the place of a label among the standings. A severity that only a damaged report has comes last.
func rank(label string) int {
	if i := slices.IndexFunc(standings, func(s standing) bool { return s.label == label }); i >= 0 {
		return i
	}
	return rank("note")
}

const expandAll = "all"

// Expandable returns the words that Report.Expand takes.
func Expandable() []string {
	words := []string{expandAll}
	for _, s := range standings {
		words = ordered.Add(words, strings.Fields(s.label)...)
	}
	for _, check := range catalog.Checks {
		words = append(words, check.Name)
	}
	return words
}

// topic is a row of the summary of several scenarios: a fault, or a reason for a verdict, with all that have it.
type topic struct {
	standing
	title string
	parts []*part
}

// part is one scenario's share in a topic.
type part struct {
	*Scenario
	// findings are indexes into the scenario's, with those that follow from them. causes counts the former.
	findings []int
	causes   int
	// repairable counts the causes that "lifecycle fix" has edits for.
	repairable int
	// sentences stand in for findings, where the topic is a reason or a gap.
	sentences []string
}

type topicKey struct{ label, title string }

// topicSet gathers a report's topics.
type topicSet map[topicKey]*topic

// part returns a scenario's share in a topic. Scenarios must come one after the other.
func (set topicSet) part(label, title string, s *Scenario) *part {
	key := topicKey{label, title}
	if set[key] == nil {
		set[key] = &topic{standing: standings[rank(label)], title: title}
	}
	t := set[key]
	if len(t.parts) == 0 || t.parts[len(t.parts)-1].Scenario != s {
		t.parts = append(t.parts, &part{Scenario: s})
	}
	return t.parts[len(t.parts)-1]
}

// addFindings puts each finding under its cause, unless it stands worse than that.
func (set topicSet) addFindings(s *Scenario, labelOf func(i int) string) {
	type place struct {
		part *part
		rank int
	}
	places := map[judge.ID]place{}
	for i, f := range s.Findings {
		label := labelOf(i)
		at, follows := places[f.Cause]
		if !follows || f.Cause.Check == "" || rank(label) < at.rank {
			at.rank = rank(label)
			at.part = set.part(standings[at.rank].label, standings[at.rank].rows(f), s)
			at.part.causes++
			if slices.Contains(s.Repairs, i) {
				at.part.repairable++
			}
		}
		at.part.findings = append(at.part.findings, i)
		places[f.ID] = at
	}
}

// addFormer lists findings of the baseline that this run did not have.
func (set topicSet) addFormer(label, name string, findings []judge.Finding) {
	set.addFindings(&Scenario{Result: judge.Result{Name: name, Findings: findings}}, func(int) string { return label })
}

func (set topicSet) addReasons(s *Scenario) {
	switch {
	case s.Error != "":
		set.part("invalid", "bad input", s).sentences = []string{s.Error}
	case s.Verdict == judge.Inconclusive:
		title := "not run"
		if i := slices.IndexFunc(s.Gaps, func(g record.Gap) bool { return g.Blocking }); i >= 0 {
			title = cmp.Or(string(s.Gaps[i].Kind), "too little was seen")
		}
		set.part("inconclusive", title, s).sentences = s.Reasons
	case s.Verdict == judge.Skipped:
		set.part("skipped", "does not apply", s).sentences = s.Reasons
	case len(s.Reasons) > 0:
		set.part("unmet", "expected, and not found", s).sentences = s.Reasons
	}
	if unchecked := s.unchecked(); len(unchecked) > 0 {
		set.part("unchecked", "what a run could not see", s).sentences = foldAlike(unchecked)
	}
}

// label is the standing of a scenario's i-th finding.
func (s *Scenario) label(i int) string {
	switch f := s.Findings[i]; {
	case f.Allowed != "":
		return "allowed"
	case f.Expected:
		return "expected"
	case s.isNew(i):
		return "new " + string(f.Severity)
	case f.Severity == judge.Warning && s.Verdict == judge.Fail && s.counts(f):
		return "failing warning"
	case f.Severity == judge.Error, f.Severity == judge.Warning:
		return string(f.Severity)
	default:
		return "note"
	}
}

// topics are ordered by standing, and then by how many scenarios have them.
func (r *Report) topics() []*topic {
	set := topicSet{}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		// A scenario that ran alone is told in full, but for what it no longer has.
		if r.several() {
			set.addFindings(s, s.label)
			set.addReasons(s)
		}
		if s.Change != nil {
			set.addFormer("gone", s.Name, s.Change.Gone)
			set.addFormer("unconfirmed", s.Name, s.Change.Unconfirmed)
		}
	}
	for _, absent := range r.Absent {
		set.addFormer("unconfirmed", absent.Name, absent.Findings)
	}
	return slices.SortedFunc(maps.Values(set), func(a, b *topic) int {
		return cmp.Or(rank(a.label)-rank(b.label), len(b.names())-len(a.names()), b.found()-a.found(), cmp.Compare(a.title, b.title))
	})
}

func (t *topic) names() []string {
	var names []string
	for _, p := range t.parts {
		names = ordered.Add(names, p.Name)
	}
	return names
}

// told is a part that stands for those of the same scenario that have the same on other versions.
type told struct {
	*part
	// on names its platform in a matrix, and counts the others.
	on string
}

func (t *topic) distinct(matrix bool) []told {
	var all []told
	first, runs := map[string]int{}, map[int]int{}
	for _, p := range t.parts {
		key := fmt.Sprintf("%q %q", p.Name, p.sentences)
		for _, i := range p.findings {
			key += fmt.Sprint(p.Findings[i].ID, p.Findings[i].Code)
		}
		if _, seen := first[key]; !seen {
			first[key], all = len(all), append(all, told{part: p})
		}
		runs[first[key]]++
	}
	for i := range all {
		if on := all[i].platform().String(); matrix && on != "" {
			if runs[i] > 1 {
				on += "; and " + prose.Count(runs[i]-1, "more run")
			}
			all[i].on = "(" + on + ")"
		}
	}
	return all
}

// checks are those of the topic's findings, and of what follows from them.
func (t *topic) checks() []string {
	var checks []string
	for _, p := range t.parts {
		for _, i := range p.findings {
			checks = ordered.Add(checks, p.Findings[i].Check)
		}
	}
	return checks
}

// heading is the title, or the checks of a topic that has several.
func (t *topic) heading(width int) string { return cmp.Or(t.title, some(t.checks(), width)) }

// sum counts a scenario once, on however many versions it ran.
func (t *topic) sum(count func(*part) int) int {
	most, total := map[string]int{}, 0
	for _, p := range t.parts {
		most[p.Name] = max(most[p.Name], count(p))
	}
	for _, n := range most {
		total += n
	}
	return total
}

// found counts findings, or scenarios where the topic is no finding.
func (t *topic) found() int { return t.sum(func(p *part) int { return max(p.causes, 1) }) }

// fixable says how many of the findings "lifecycle fix" has edits for, where they ask for any.
func (t *topic) fixable() string {
	if t.rows == nil || t.tone == judge.Note {
		return ""
	}
	switch n := t.sum(func(p *part) int { return p.repairable }); {
	case n == t.found():
		return "all"
	case n > 0:
		return fmt.Sprint(n)
	case t.parts[0].FailOn == "":
		return "?" // a report too old to have FailOn has no Repairs either
	default:
		return "none"
	}
}

// gist is what a part comes to, in one message.
func (p *part) gist() string {
	if len(p.findings) > 0 {
		return p.Findings[p.findings[0]].Message
	}
	first, _, _ := strings.Cut(strings.Join(p.sentences, "\n"), "\n")
	return first
}

// gist is the topic's message, and says whose it is if they differ.
func (t *topic) gist() string {
	first := t.parts[0]
	gist := first.gist()
	if slices.ContainsFunc(t.parts, func(p *part) bool { return p.gist() != gist }) {
		gist = "In " + first.Name + ": " + gist
	}
	if checks := t.checks(); len(checks) > 1 && t.title != "" {
		gist += " It leads to " + strings.Join(checks[1:], ", ") + "."
	}
	return gist
}

// expands reports whether the reader asked to see all of a topic.
func (r *Report) expands(t *topic) bool {
	words := slices.Concat([]string{expandAll}, strings.Fields(t.label), t.checks())
	return slices.ContainsFunc(r.Expand, func(word string) bool { return slices.Contains(words, word) })
}

// several reports whether the report is laid out by topic, not by scenario.
func (r *Report) several() bool { return len(r.Scenarios) > 1 }

// some lists as many names as fit a width, as in "a, b +5". It cuts the first short, if it must.
func some(names []string, width int) string {
	const shortest = 8
	text := ""
	for n := 1; n <= len(names); n++ {
		list, more := terminal.CleanLine(strings.Join(names[:n], ", ")), ""
		if n < len(names) {
			more = fmt.Sprintf(" +%d", len(names)-n)
		}
		if n > 1 && len(list+more) > width {
			break
		}
		text = terminal.Truncate(list, max(width-len(more), shortest)) + more
	}
	return text
}
