// Package report collects judged scenarios and writes them out: as text for a
// person, as JSON, JUnit and SARIF for programs, and as Markdown and HTML.
//
// Every string in a report may come from a chart, so each writer keeps it text.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Version is the JSON format that is written, and the newest that is read.
const Version = 1

// Report is the outcome of a run, or of several runs merged.
type Report struct {
	Version   int        `json:"version"`
	Scenarios []Scenario `json:"scenarios"`
	// UnusedAllow are the "allow" entries that no scenario used.
	UnusedAllow []record.Rule `json:"unusedAllow,omitempty"`
	// Shards are the "I/N" that the report covers; none if the run was not split.
	Shards []string `json:"shards,omitempty"`
	// MissingShards are those that a merge should have had and did not. One that
	// only some platforms lack is listed for each, with the platform in brackets.
	MissingShards []string `json:"missingShards,omitempty"`
	// Interrupted is set when a signal ended the run before its last scenario.
	Interrupted bool `json:"interrupted,omitempty"`
	// Absent are the scenarios with open findings that only the baseline has.
	Absent []Absent `json:"absent,omitempty"`
	// Expand names the rows of a summary that are shown in full, in words of Expandable.
	Expand []string `json:"-"`
}

// Scenario is one scenario's outcome.
type Scenario struct {
	judge.Result
	// File is the scenario file, relative to the root of its repository. It
	// stands in as the place of a finding that has none in a local chart.
	File string `json:"file,omitempty"`
	// Error says why the scenario is invalid.
	Error   string  `json:"error,omitempty"`
	Repeats Repeats `json:"repeats,omitzero"`
	// Repairable counts the findings that "lifecycle fix" has edits for, with those that follow from them.
	Repairable int `json:"repairable,omitempty"`
	// Repairs are the indexes of those findings.
	Repairs []int `json:"repairs,omitempty"`
	// FailOn is the least severity that failed it.
	FailOn judge.Severity `json:"failOn,omitempty"`
	// Probes are those that ran.
	Probes []record.Probe `json:"probes,omitempty"`
	// Change is nil unless the report was compared with a baseline.
	Change *Change `json:"change,omitempty"`
	// UsedAllow lets a merge tell an entry that another shard used from one that none did.
	UsedAllow []record.Rule `json:"usedAllow,omitempty"`
	// RecordingFile is relative to the folder that the report was written to.
	RecordingFile string `json:"recording,omitempty"`
	// Recording is nil where there is none, or it was not at hand.
	Recording *record.Recording `json:"-"`
}

// Judged returns the outcome of a scenario that ran.
func Judged(result judge.Result, recording *record.Recording) Scenario {
	s := Scenario{Result: result, Recording: recording}
	if recording != nil && result.Verdict != judge.Skipped {
		s.UsedAllow = ordered.Without(recording.Policy.Allow, result.UnusedAllow)
		s.Probes = probesOf(recording)
	}
	return s
}

func probesOf(recording *record.Recording) []record.Probe {
	var probes []record.Probe
	for _, lifecycle := range recording.Probes {
		if lifecycle != nil && lifecycle.Skipped == "" {
			probes = ordered.Add(probes, lifecycle.Probe)
		}
	}
	return probes
}

// SetRepairs notes which findings, by index, "lifecycle fix" has edits for.
func (s *Scenario) SetRepairs(indexes []int) { s.Repairs, s.Repairable = indexes, len(indexes) }

// Blocking returns the gaps that make a scenario inconclusive unless it fails.
func (s *Scenario) Blocking() []string {
	var messages []string
	for _, gap := range s.Gaps {
		if gap.Blocking {
			messages = append(messages, gap.Message)
		}
	}
	return messages
}

// unchecked returns the gaps that the scenario's reasons have not told.
func (s *Scenario) unchecked() []record.Gap {
	return slices.DeleteFunc(slices.Clone(s.Gaps), func(g record.Gap) bool { return slices.Contains(s.Reasons, g.Message) })
}

// Invalid returns the outcome of a scenario whose input is bad.
func Invalid(name string, err error) Scenario {
	return Scenario{Result: judge.Result{Name: name, Verdict: judge.Fail}, Error: err.Error()}
}

// NotRun returns the outcome of a scenario that could not run, through no fault of its own.
func NotRun(name, reason string) Scenario {
	return Scenario{Result: judge.Result{Name: name, Verdict: judge.Inconclusive, Reasons: []string{reason}}}
}

// New returns a report of the scenarios, in their order.
func New(scenarios ...Scenario) *Report {
	r := &Report{Version: Version, Scenarios: append([]Scenario{}, scenarios...)}
	var used, unused []record.Rule
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		// Scripts iterate over these lists, so none of them is ever null.
		s.Unchecked = append([]string{}, s.Unchecked...)
		s.Findings = append([]judge.Finding{}, s.Findings...)
		for j := range s.Findings {
			s.Findings[j].Evidence = append([]string{}, s.Findings[j].Evidence...)
		}
		used = ordered.Add(used, s.UsedAllow...)
		// A run that saw too little says nothing about what an entry would match.
		if s.Verdict == judge.Pass || s.Verdict == judge.Fail {
			unused = ordered.Add(unused, s.UnusedAllow...)
		}
	}
	r.UnusedAllow = ordered.Without(unused, used)
	return r
}

// Verdict is the outcome of the whole: pass, fail or inconclusive.
func (r *Report) Verdict() judge.Verdict {
	switch {
	case r.count(judge.Fail) > 0:
		return judge.Fail
	case r.count(judge.Inconclusive) > 0, len(r.gaps()) > 0:
		return judge.Inconclusive
	default:
		return judge.Pass
	}
}

func (r *Report) count(v judge.Verdict) int {
	n := 0
	for i := range r.Scenarios {
		if r.Scenarios[i].Verdict == v {
			n++
		}
	}
	return n
}

type format struct {
	name string
	// file is its name in an output folder, if it has one.
	file  string
	write func(*Report, io.Writer) error
}

var formats = []format{
	{"text", "", (*Report).writeText},
	{"json", jsonFile, (*Report).writeJSON},
	{"junit", "report.xml", (*Report).writeJUnit},
	{"sarif", "report.sarif", (*Report).writeSARIF},
	{"markdown", "report.md", (*Report).writeMarkdown},
	{"html", "report.html", (*Report).writeHTML},
}

// Formats returns the names that Write takes.
func Formats() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// Write writes the report in one of the Formats.
func (r *Report) Write(w io.Writer, name string) error {
	i := slices.Index(Formats(), name)
	if i < 0 {
		return fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(Formats(), ", "))
	}
	return formats[i].write(r, w)
}
