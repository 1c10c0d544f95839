package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Change is how a scenario's open errors and warnings differ from a baseline's.
type Change struct {
	// New are indexes into the scenario's findings: those that the baseline lacks, or has in a milder form.
	New []int `json:"new,omitempty"`
	// Gone are the baseline's that this run would have shown, and did not.
	Gone []judge.Finding `json:"gone,omitempty"`
	// Unconfirmed are the baseline's that this run could not have shown. They are
	// still known when this report is a baseline in its turn.
	Unconfirmed []judge.Finding `json:"unconfirmed,omitempty"`
	// Excused is set if the verdict would be fail, but for the baseline.
	Excused bool `json:"excused,omitempty"`
}

// Absent is a scenario of the baseline that a run did not have, with its open findings.
type Absent struct {
	Name     string          `json:"name"`
	Findings []judge.Finding `json:"findings"`
}

// Compare notes in each scenario what is new and what is gone since the baseline, in
// place of any earlier comparison. With onlyNew, a finding that is not new fails no scenario.
func (r *Report) Compare(baseline *Report, onlyNew bool) {
	earlier := slices.Clone(baseline.Scenarios)
	for _, absent := range baseline.Absent {
		earlier = append(earlier, Scenario{Result: judge.Result{Name: absent.Name}, Change: &Change{Unconfirmed: absent.Findings}})
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if s.excused() {
			s.Verdict, s.Reasons, s.Reproduced = judge.Fail, nil, false
		}
		s.compare(s.counterpart(earlier))
		if onlyNew {
			s.excuse()
		}
	}
	r.Absent = nil
	for i := range earlier {
		if e := &earlier[i]; !slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.isAlso(e) }) {
			r.addAbsent(Absent{e.Name, slices.DeleteFunc(e.known(), func(f judge.Finding) bool { return !open(f) })})
		}
	}
}

// addAbsent keeps a scenario's findings, once, unless the report has the scenario itself.
func (r *Report) addAbsent(a Absent) {
	if len(a.Findings) == 0 || slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.Name == a.Name }) {
		return
	}
	i := slices.IndexFunc(r.Absent, func(other Absent) bool { return other.Name == a.Name })
	if i < 0 {
		r.Absent = append(r.Absent, Absent{a.Name, slices.Clone(a.Findings)})
		return
	}
	for j, partner := range pair(a.Findings, r.Absent[i].Findings) {
		if partner < 0 {
			r.Absent[i].Findings = append(r.Absent[i].Findings, a.Findings[j])
		}
	}
}

// counterpart returns the scenario's earlier run on the most similar platform, or an empty one.
func (s *Scenario) counterpart(earlier []Scenario) *Scenario {
	best, bestScore := &Scenario{}, -1
	for i := range earlier {
		other, score := &earlier[i], 0
		if !s.isAlso(other) {
			continue
		}
		for _, same := range []bool{other.Name == s.Name, other.Installer == s.Installer, other.Cluster == s.Cluster, other.Helm == s.Helm, other.Kubernetes == s.Kubernetes, len(other.known()) > 0} {
			if score *= 2; same {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = other, score
		}
	}
	return best
}

// isAlso reports whether two runs are of one scenario. Its name gains or loses
// folders when another of the same name comes or goes.
func (s *Scenario) isAlso(other *Scenario) bool {
	return s.Name == other.Name || s.Dir != "" && s.Dir == other.Dir && s.File == other.File &&
		(strings.HasSuffix(s.Name, "/"+other.Name) || strings.HasSuffix(other.Name, "/"+s.Name))
}

// known returns what a scenario could not confirm, and then what it found.
func (s *Scenario) known() []judge.Finding {
	if s.Change == nil {
		return slices.Clone(s.Findings)
	}
	return slices.Concat(s.Change.Unconfirmed, s.Findings)
}

func (s *Scenario) compare(earlier *Scenario) {
	known := earlier.known()
	s.Change = &Change{}
	now := map[int]judge.Finding{}
	for i, partner := range pair(s.Findings, known) {
		f := s.Findings[i]
		if open(f) && (partner < 0 || urgency(f) > urgency(known[partner])) {
			s.Change.New = append(s.Change.New, i)
		}
		now[partner] = f
	}
	for i, f := range known {
		if !open(f) {
			continue
		}
		f.Where = judge.Where{} // it leads into the baseline's recording
		sure := s.wouldShow(f, earlier)
		switch partner, found := now[i]; {
		case !found && sure:
			s.Change.Gone = append(s.Change.Gone, f)
		case !found, !sure && partner.Severity == judge.Note: // a gap makes a note of what it may have caused
			s.Change.Unconfirmed = append(s.Change.Unconfirmed, f)
		}
	}
}

// wouldShow reports whether a run saw enough for the lack of an earlier finding to mean something.
func (s *Scenario) wouldShow(f judge.Finding, earlier *Scenario) bool {
	judged := s.Error == "" && (s.Verdict == judge.Pass || s.Verdict == judge.Fail) && len(s.Blocking()) == 0
	sameCluster := earlier.Cluster == "" || earlier.Cluster == s.Cluster
	// A probe that every run has is left out when the chart gives it nothing to do.
	probed := f.Probe == "" || slices.Contains(s.Probes, f.Probe) ||
		slices.ContainsFunc(catalog.Probes, func(p catalog.Probe) bool { return p.Name == f.Probe && p.Always })
	endedEarly := slices.ContainsFunc(s.Findings, func(other judge.Finding) bool {
		return (other.Check == "install-failed" || other.Check == "uninstall-failed") && (other.Probe == "" || other.Probe == f.Probe)
	})
	about := func(g record.Gap) bool { return g.Object.String() == f.Object.String() }
	noLongerRun := !slices.ContainsFunc(earlier.Gaps, about) && slices.ContainsFunc(s.Gaps, func(g record.Gap) bool {
		return about(g) && slices.Contains([]record.GapKind{"hook-not-run", "controller-not-run", "workload-not-run"}, g.Kind)
	})
	return judged && sameCluster && probed && !endedEarly && !noLongerRun
}

// excuse gives a scenario that failed on known findings alone the verdict that it would have without them.
func (s *Scenario) excuse() {
	if s.Verdict != judge.Fail || s.Error != "" || len(s.Reasons) > 0 || !slices.ContainsFunc(s.Findings, s.counts) ||
		slices.ContainsFunc(s.Change.New, func(i int) bool { return s.counts(s.Findings[i]) }) {
		return
	}
	s.Change.Excused, s.Verdict = true, judge.Pass
	if s.Reasons = s.Blocking(); len(s.Reasons) > 0 {
		s.Verdict = judge.Inconclusive
	} else {
		s.Reproduced = slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return f.Expected })
	}
}

// counts reports whether a finding is enough to fail its scenario.
func (s *Scenario) counts(f judge.Finding) bool {
	return open(f) && (f.Severity == judge.Error || s.FailOn == judge.Warning)
}

func (s *Scenario) excused() bool { return s.Change != nil && s.Change.Excused }

func (s *Scenario) isNew(i int) bool { return s.Change != nil && slices.Contains(s.Change.New, i) }

// changes is such as "Since the baseline: 1 new, 2 gone, 40 known.", or empty without one.
func (r *Report) changes() string {
	var fresh, gone, known, unconfirmed int
	compared := len(r.Absent) > 0
	for _, s := range r.Scenarios {
		if c := s.Change; c != nil {
			compared = true
			fresh, gone, unconfirmed = fresh+len(c.New), gone+len(c.Gone), unconfirmed+len(c.Unconfirmed)
			known += s.countOpen() - len(c.New)
		}
	}
	if !compared {
		return ""
	}
	for _, absent := range r.Absent {
		unconfirmed += len(absent.Findings)
	}
	parts := []string{fmt.Sprintf("%d new, %d gone, %d known", fresh, gone, known)}
	if unconfirmed > 0 {
		parts = append(parts, fmt.Sprintf("%d unconfirmed", unconfirmed))
	}
	return "Since the baseline: " + strings.Join(parts, ", ") + "."
}
