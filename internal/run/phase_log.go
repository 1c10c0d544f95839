package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// phaseLog keeps a lifecycle's phases, gaps and planted objects, and tells of its progress.
type phaseLog struct {
	scenario string
	// probe is the one that the phases from now on are for.
	probe   record.Probe
	options Options
	// secrets are shared by all lifecycles of the scenario.
	secrets *redact.Secrets

	// mu guards what the proxy's and the watchers' goroutines add to.
	mu     sync.Mutex
	phases []record.Phase
	gaps   []record.Gap
	plants []record.Plant
}

// phase runs and records a phase, and reports whether it succeeded.
func (l *phaseLog) phase(p record.Phase, do func(*record.Phase) error) bool {
	if l.options.Progress != nil {
		l.options.Progress(l.scenario, l.probe, p.Name)
	}
	p.Start = time.Now()
	err := do(&p)
	if p.End = time.Now(); err != nil {
		p.Error = cmp.Or(strings.TrimSpace(err.Error()), "it gave no reason")
	}
	l.debugf("%s took %s: %v", p.Name, p.End.Sub(p.Start).Round(time.Millisecond), cmp.Or(p.Error, "ok"))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.phases = append(l.phases, p)
	return err == nil
}

func (l *phaseLog) debugf(format string, args ...any) {
	_, _ = fmt.Fprintf(l.options.Cluster.Debug, "%s: %s\n", l.scenario, fmt.Sprintf(format, args...))
}

// unchecked notes a gap that doesn't block a verdict.
func (l *phaseLog) unchecked(kind record.GapKind, format string, args ...any) {
	l.addGap(record.Gap{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// block notes a failure of the cluster, which does. The object is zero unless it is about one.
func (l *phaseLog) block(object record.Ref, format string, args ...any) {
	l.addGap(record.Gap{Kind: record.GapCluster, Object: object, Message: fmt.Sprintf(format, args...), Blocking: true})
}

func (l *phaseLog) addGap(gap record.Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gaps = ordered.Add(l.gaps, gap)
}

func (l *phaseLog) addPlant(plant record.Plant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.plants = append(l.plants, plant)
}

func (l *phaseLog) fill(r *record.Recording) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Phases, r.Gaps, r.Planted = slices.Clone(l.phases), slices.Clone(l.gaps), slices.Clone(l.plants)
}

// longWait is how long a wait may last before the user is told what it is for.
const longWait = 3 * time.Second

// teller returns a function for one wait to call again and again with what it is for.
func (l *phaseLog) teller() (tell func(what string)) {
	last, since, told := "", time.Now(), false
	return func(what string) {
		if what != last {
			last, since, told = what, time.Now(), false
		} else if !told && what != "" && time.Since(since) > longWait {
			told = true
			l.options.Waiting(l.scenario, l.secrets.MaskText(what))
		}
	}
}
