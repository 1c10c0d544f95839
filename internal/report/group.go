package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	edits "github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// group is the findings that a person reads as one: the same fault in several objects.
type group struct {
	findings []judge.Finding
	// tags qualify all of them, as in "probe slow-hook" or "allowed: Backups stay."
	tags []string
	// cause names what the group follows from, if anything.
	cause string
	// fresh is set if a baseline lacks them.
	fresh bool
}

func (s *Scenario) groups() []*group {
	all := make([]int, len(s.Findings))
	for i := range all {
		all[i] = i
	}
	return s.groupsOf(all)
}

// groupsOf keeps the order of the findings, in which causes come first.
func (s *Scenario) groupsOf(indexes []int) []*group {
	var groups []*group
	byKey := map[string]*group{}
	byFinding := map[judge.ID]*group{}
	causes := map[*group]*group{}
	for _, i := range indexes {
		f, one := s.Findings[i], s.single(i)
		cause := byFinding[f.Cause]
		key := fmt.Sprintf("%q %p", append([]string{f.Check, f.Code, string(f.Severity), f.Message}, one.tags...), cause)
		g, ok := byKey[key]
		if ok {
			g.findings = append(g.findings, f)
		} else {
			g, byKey[key], causes[one] = one, one, cause
			groups = append(groups, g)
		}
		byFinding[f.ID] = g
	}
	for _, g := range groups {
		if !g.same(func(f judge.Finding) string { return f.CausedBy }) && causes[g] != nil {
			g.cause = causes[g].first().Check
		}
	}
	return groups
}

// single returns the i-th finding as a group of its own.
func (s *Scenario) single(i int) *group {
	f := s.Findings[i]
	g := &group{findings: []judge.Finding{f}, cause: f.CausedBy}
	if s.isNew(i) {
		g.fresh, g.tags = true, append(g.tags, "new")
	}
	if f.Release != "" {
		g.tags = append(g.tags, "release "+f.Release)
	}
	if f.Probe != "" {
		g.tags = append(g.tags, "probe "+string(f.Probe))
	}
	if seen := s.seen(i); seen != "" {
		g.tags = append(g.tags, seen)
	}
	if f.Expected {
		g.tags = append(g.tags, "expected")
	}
	if f.Allowed != "" {
		g.tags = append(g.tags, "allowed: "+f.Allowed)
	}
	return g
}

func (g *group) first() judge.Finding { return g.findings[0] }

// same reports whether all the findings agree in one respect.
func (g *group) same(respect func(judge.Finding) string) bool {
	want := respect(g.first())
	return !slices.ContainsFunc(g.findings, func(f judge.Finding) bool { return respect(f) != want })
}

func (g *group) oneKind() bool {
	return g.same(func(f judge.Finding) string { return f.Object.Kind })
}

// subject is such as "Job/cleanup, a post-delete hook" or "25 CustomResourceDefinitions".
func (g *group) subject() string {
	f := g.first()
	switch {
	case len(g.findings) == 1 && f.About != "":
		return f.Object.String() + ", " + f.About
	case len(g.findings) == 1:
		return f.Object.String()
	case g.oneKind() && !strings.HasSuffix(f.Object.Kind, "s") && !strings.HasSuffix(f.Object.Kind, "y"):
		return prose.Count(len(g.findings), f.Object.Kind)
	case g.oneKind():
		return prose.Count(len(g.findings), f.Object.Kind+" object")
	default:
		return prose.Count(len(g.findings), "object")
	}
}

// minor reports whether the group is for information only.
func (g *group) minor() bool { return !open(g.first()) && !g.first().Expected }

// fix returns a finding's advice, after its place, and the lines of its edits.
func fix(f judge.Finding) (advice string, edit []string) {
	lines := strings.Split(strings.TrimRight(f.Fix, "\n"), "\n")
	advice = lines[0]
	if at := place(f.Source); at != "" && advice != "" && !strings.Contains(advice, at) {
		advice = at + ": " + advice
	}
	edit = lines[1:]
	for _, e := range f.Edits {
		if at := (record.Source{File: e.File, Line: e.Line}); e.Line == 0 {
			edit = append(edit, "lifecycle fix can add that, as "+e.File)
		} else if at != f.Source {
			edit = append(append(edit, place(at)+":"), edits.Edit(e).Lines()...)
		}
	}
	return advice, edit
}

// example says whose proof and fix are shown, where the findings differ in them.
func (g *group) example() string {
	if g.same(func(f judge.Finding) string { return fmt.Sprint(f.Evidence, f.Fix, f.Source) }) {
		return ""
	}
	return "For example, " + g.first().Object.String() + ":"
}

// allTags is such as "(follows from rbac-denied Job/cleanup; expected)", or empty.
func (g *group) allTags() string {
	tags := g.tags
	if g.cause != "" {
		tags = append([]string{"follows from " + g.cause}, tags...)
	}
	if len(tags) == 0 {
		return ""
	}
	return "(" + strings.Join(tags, "; ") + ")"
}

// foldAlike joins gaps that say the same of different objects, as in
// "Deployment/a was simulated. Likewise Deployment/b, Job/c."
func foldAlike(gaps []record.Gap) []string {
	const maxNamed = 3
	var folded []string
	first, others := map[string]int{}, map[int][]string{}
	for _, gap := range gaps {
		key := strings.Replace(gap.Message, gap.Object.String(), "", 1)
		if i, ok := first[key]; ok && gap.Object.Kind != "" {
			others[i] = append(others[i], gap.Object.String())
			continue
		}
		first[key] = len(folded)
		folded = append(folded, gap.Message)
	}
	for i, names := range others {
		list := strings.Join(names[:min(len(names), maxNamed)], ", ")
		if more := len(names) - maxNamed; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		folded[i] += " Likewise " + list + "."
	}
	return folded
}
