package report

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Scenario is the outcome of one scenario.
type Scenario struct {
	judge.Result
	// File is the scenario file, relative to the root of its repository. Reports point at this file for a finding that has no
	// template in a local chart.
	File string `json:"file,omitempty"`
	// Error says what is wrong with the scenario's input. It is empty for a valid scenario.
	Error   string  `json:"error,omitempty"`
	Repeats Repeats `json:"repeats,omitzero"`
	// Repairs holds the indexes of the findings that "lifecycle fix" has edits for, and of those that follow from them.
	Repairs []int `json:"repairs,omitempty"`
	// FailOn is the lowest severity that fails the scenario.
	FailOn judge.Severity `json:"failOn,omitempty"`
	// Probes lists the probes that ran.
	Probes []record.Probe `json:"probes,omitempty"`
	// ProbesOff lists the probes that did not run because nobody asked for them.
	ProbesOff []record.Probe `json:"probesOff,omitempty"`
	// Next says what the user can do about bad input, or about a gap that keeps the scenario from passing.
	Next string `json:"next,omitempty"`
	// Change is nil unless the report was compared with a baseline.
	Change *Change `json:"change,omitempty"`
	// UsedAllow lists the "allow" entries that matched. A merge needs it to find the entries that no shard used.
	UsedAllow []record.Rule `json:"usedAllow,omitempty"`
	// AllowOfOtherShards lists the entries that another shard may use. Only a merge can tell that they are unused.
	AllowOfOtherShards []record.Rule `json:"-"`
	// RecordingFile is the path of the recording, relative to the output folder.
	RecordingFile string `json:"recording,omitempty"`
	// Recording is nil if the scenario did not run, or if its recording was not loaded.
	Recording *record.Recording `json:"-"`
}

// Repeats says how a scenario fared when --repeat ran it several times.
type Repeats struct {
	Runs   int `json:"runs"`
	Passed int `json:"passed"`
	// Seen holds, for each of the scenario's findings, the number of runs that showed it.
	Seen []int `json:"seen"`
}

// Judged returns the outcome of a scenario that ran. recording may be nil.
func Judged(result judge.Result, recording *record.Recording) Scenario {
	s := Scenario{Result: result, Recording: recording, Next: nextStepFor(result.Gaps)}
	if recording != nil && result.Verdict != judge.Skipped {
		s.UsedAllow = ordered.Without(recording.Policy.Allow, result.UnusedAllow)
		s.Probes = probesThatRan(recording)
		s.ProbesOff = ordered.Without(recording.ProbesOff, s.Probes)
	}
	return s
}

// Invalid returns the outcome of a scenario whose input is bad.
func Invalid(name string, err error) Scenario {
	return Scenario{Result: judge.Result{Name: name, Verdict: judge.Fail}, Error: err.Error(), Next: AfterBadInput}
}

// NotRun returns the outcome of a valid scenario that could not run, for example for lack of a cluster. next says what
// the user can do about that.
func NotRun(name, reason, next string) Scenario {
	return Scenario{Result: judge.Result{Name: name, Verdict: judge.Inconclusive, Reasons: []string{reason}}, Next: next}
}

func probesThatRan(recording *record.Recording) []record.Probe {
	var probes []record.Probe
	for _, lifecycle := range recording.Probes {
		if lifecycle != nil && lifecycle.Skipped == "" {
			probes = ordered.Add(probes, lifecycle.Probe)
		}
	}
	return probes
}

// SetRepairs records the indexes of the findings that "lifecycle fix" can repair.
func (s *Scenario) SetRepairs(indexes []int) { s.Repairs = indexes }

// IsRepairable reports whether "lifecycle fix" can repair the i-th finding, or the finding that it follows from.
func (s *Scenario) IsRepairable(i int) bool { return slices.Contains(s.Repairs, i) }

// Blocking returns the messages of the gaps that make the scenario inconclusive unless it fails.
func (s *Scenario) Blocking() []string {
	var messages []string
	for _, gap := range s.Gaps {
		if gap.Blocking {
			messages = append(messages, gap.Message)
		}
	}
	return messages
}

// IsFailedBy reports whether a finding is enough to fail the scenario.
func (s *Scenario) IsFailedBy(f judge.Finding) bool {
	return IsOpen(f) && (f.Severity == judge.Error || s.FailOn == judge.Warning)
}

// CountOpen returns the number of the scenario's findings for which IsOpen is true.
func (s *Scenario) CountOpen() int {
	n := 0
	for _, f := range s.Findings {
		if IsOpen(f) {
			n++
		}
	}
	return n
}

// IsOpen reports whether a finding asks for action: it is an error or a warning, and neither allowed nor expected.
func IsOpen(f judge.Finding) bool { return f.Allowed == "" && !f.Expected && f.Severity != judge.Note }

// Urgency orders findings by severity. An allowed or expected finding ranks below all others.
func Urgency(f judge.Finding) int {
	if f.Allowed != "" || f.Expected {
		return -1
	}
	return slices.Index([]judge.Severity{judge.Note, judge.Warning, judge.Error}, f.Severity)
}
