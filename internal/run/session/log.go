package session

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// LongWait is how long a wait may last before the user is told what it is for.
const LongWait = 3 * time.Second

// Log keeps a lifecycle's phases, gaps and planted objects, and reports its progress.
type Log struct {
	Scenario string
	// Probe is the probe that the phases from now on belong to, or "".
	Probe record.Probe
	// Secrets are the values to mask. All lifecycles of a scenario share them.
	Secrets *redact.Secrets
	// Debug takes the details that -v shows.
	Debug io.Writer
	// Progress, if set, is called as each phase begins.
	Progress func(scenario string, probe record.Probe, phase record.PhaseName)
	// Waiting, if set, is called with what a long wait is for.
	Waiting func(scenario, what string)

	// mu guards the lists, which the goroutines of the proxies and of provocations add to.
	mu     sync.Mutex
	phases []record.Phase
	gaps   []record.Gap
	plants []record.Plant
	// samples maps the UID of each sample to its sampleNote.
	samples sync.Map
}

// RunPhase runs a phase and records it with its times and its error. It reports whether the phase succeeded.
func (l *Log) RunPhase(phase record.Phase, run func(*record.Phase) error) bool {
	if l.Progress != nil {
		l.Progress(l.Scenario, l.Probe, phase.Name)
	}
	phase.Start = time.Now()
	err := run(&phase)
	phase.End = time.Now()
	if err != nil {
		phase.Error = cmp.Or(strings.TrimSpace(err.Error()), "it gave no reason")
	}
	l.Debugf("%s took %s: %v", phase.Name, phase.End.Sub(phase.Start).Round(time.Millisecond), cmp.Or(phase.Error, "ok"))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.phases = append(l.phases, phase)
	return err == nil
}

// Debugf writes a line of the details that -v shows.
func (l *Log) Debugf(format string, args ...any) {
	_, _ = fmt.Fprintf(l.Debug, "%s: %s\n", l.Scenario, fmt.Sprintf(format, args...))
}

// Unchecked records something that the run could not check. The run can still pass.
func (l *Log) Unchecked(kind record.GapKind, format string, args ...any) {
	l.AddGap(record.Gap{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// ClusterFailure records a failure of the cluster, which makes the run inconclusive. The object may be zero.
func (l *Log) ClusterFailure(object record.Ref, format string, args ...any) {
	l.AddGap(record.Gap{Kind: record.GapCluster, Object: object, Message: fmt.Sprintf(format, args...), Blocking: true})
}

// AddGap records a gap, unless it is already recorded.
func (l *Log) AddGap(gap record.Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gaps = ordered.Add(l.gaps, gap)
}

// AddPlant records an object that was made up for a hook to find.
func (l *Log) AddPlant(planted record.Plant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.plants = append(l.plants, planted)
}

// Fill copies the phases, gaps and planted objects so far into a recording.
func (l *Log) Fill(r *record.Recording) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Phases = slices.Clone(l.phases)
	r.Gaps = slices.Clone(l.gaps)
	r.Planted = slices.Clone(l.plants)
}

// WaitReporter returns a function for a wait loop to call at each poll, with a description of what it waits for. Once the
// description has stayed the same for LongWait, the user is told.
func (l *Log) WaitReporter() (waitingFor func(what string)) {
	var (
		current  string
		since    time.Time
		reported bool
	)
	return func(what string) {
		if what != current {
			current = what
			since = time.Now()
			reported = false
		}
		if l.Waiting != nil && !reported && what != "" && time.Since(since) > LongWait {
			reported = true
			l.Waiting(l.Scenario, l.Secrets.MaskText(what))
		}
	}
}
