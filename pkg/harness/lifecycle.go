package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/chart"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/redact"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// lifecycle is one install and uninstall of a plan.
type lifecycle struct {
	*Harness
	variant
	plan    *Plan
	stage   *stage
	session *observe.Session
	alone   bool
	// secrets gathers the values that any of the scenario's lifecycles has seen.
	secrets *redact.Secrets
	// typed and dynamic are the harness's own clients.
	typed   kubernetes.Interface
	dynamic dynamic.Interface

	// namespace is the release's, and elsewhere a second one for what needs it.
	namespace, elsewhere string
	// suffix is what "{random}" stands for.
	suffix     string
	images     images
	main       *release
	neighbours []*release
	// fates holds the fate of each "afterInstall" object by UID.
	fates map[string]record.Fate
	// installing is when the install began, or zero.
	installing time.Time
	// undo is run when the lifecycle ends.
	undo []func()

	// mu guards what the proxy's and the watchers' goroutines add to.
	mu     sync.Mutex
	phases []record.Phase
	gaps   []record.Gap
	// standIns names the stand-in CRDs made so far.
	standIns []string
}

// inputError is a fault in the scenario that only the cluster could show.
type inputError struct{ error }

// runLifecycle waits for the cluster, and records one lifecycle on it. The
// recording is yet to be masked with what that adds to secrets.
func (h *Harness) runLifecycle(ctx context.Context, plan *Plan, v variant, secrets *redact.Secrets) (*record.Recording, error) {
	alone := plan.needsWholeCluster(h.current().observer.Resources())
	r, err := h.attempt(ctx, plan, v, secrets, alone)
	if errors.Is(err, errNotAlone) || err == nil && !alone && crowdedOut(r) {
		r, err = h.attempt(ctx, plan, v, secrets, true)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.As(err, &inputError{}) || errors.As(err, &chart.RenderError{}):
		return nil, err
	case err != nil:
		if r == nil {
			r = h.newRecording(h.current(), plan)
			r.Probe = v.probe
		}
		r.Gaps = append(r.Gaps, record.Gap{Message: err.Error(), Blocking: true})
	}
	return r, nil
}

// attempt returns all that was recorded, even with an error.
func (h *Harness) attempt(ctx context.Context, plan *Plan, v variant, secrets *redact.Secrets, alone bool) (*record.Recording, error) {
	s, done, err := h.takeTurn(ctx, alone)
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.observer.Context(), func() { cancel(context.Cause(s.observer.Context())) })()

	l := &lifecycle{
		Harness: h, variant: v, plan: plan, stage: s, alone: alone, secrets: secrets, fates: map[string]record.Fate{},
		suffix: newSuffix(), elsewhere: sibling(plan.main.pattern),
	}
	l.namespace = expand(plan.main.pattern, l.suffix)
	if l.session, err = s.observer.Begin(ctx, observe.Scope{Namespaces: l.namespaces(), Everything: alone}); err != nil {
		return nil, err
	}
	defer l.end(ctx)
	config := l.session.Config(record.PartyHarness, record.UserHarness)
	if l.typed, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if l.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}

	err = l.run(ctx)
	r, lost := l.record(ctx)
	// A failing cluster comes first, since it can make sound input look bad.
	if err = cmp.Or(context.Cause(ctx), lost, err); err != nil || v.probe != "" || !slices.Contains(plan.scenario.Probes, record.ProbeReinstall) {
		return r, err
	}
	return r, l.reinstall(ctx, r)
}

// run goes through the phases. Its error is never the chart's fault: those are in the phases.
func (l *lifecycle) run(ctx context.Context) error {
	if ok, err := l.prepare(ctx); !ok {
		return err
	}
	installed, err := l.install(ctx)
	if err != nil {
		return err
	}
	if installed && l.probe == record.ProbeNeighbour {
		if err := l.installNeighbours(ctx); err != nil {
			return err
		}
	}
	if installed {
		l.phase(record.Phase{Name: record.PhaseAfterInstall}, func(*record.Phase) error { return l.afterInstall(ctx) })
	}
	stopLingering, err := l.beforeUninstall(ctx)
	if err != nil {
		return err
	}
	defer stopLingering()
	l.uninstall(ctx)
	l.phase(record.Phase{Name: record.PhaseSettle}, func(*record.Phase) error {
		err = l.settle(ctx)
		return nil
	})
	return err
}

// phase runs and records a phase, and reports whether it succeeded.
func (l *lifecycle) phase(p record.Phase, step func(*record.Phase) error) bool {
	if l.options.Progress != nil {
		l.options.Progress(l.plan.scenario.Name, l.probe, p.Name)
	}
	p.Start = time.Now()
	err := step(&p)
	if p.End = time.Now(); err != nil {
		p.Error = err.Error()
	}
	l.debugf("%s took %s: %v", p.Name, p.End.Sub(p.Start).Round(time.Millisecond), cmp.Or(p.Error, "ok"))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.phases = append(l.phases, p)
	return err == nil
}

func (l *lifecycle) debugf(format string, args ...any) {
	_, _ = fmt.Fprintf(l.options.Debug, "%s: %s\n", l.plan.scenario.Name, fmt.Sprintf(format, args...))
}

// unchecked notes a gap that doesn't block a verdict.
func (l *lifecycle) unchecked(format string, args ...any) {
	l.addGap(record.Gap{Message: fmt.Sprintf(format, args...)})
}

// block notes a gap that does.
func (l *lifecycle) block(format string, args ...any) {
	l.addGap(record.Gap{Message: fmt.Sprintf(format, args...), Blocking: true})
}

func (l *lifecycle) addGap(gap record.Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.gaps, gap) {
		l.gaps = append(l.gaps, gap)
	}
}

// await waits for a condition on the session, and reports whether it came in time.
func (l *lifecycle) await(ctx context.Context, limit time.Duration, condition func(*observe.View) bool) bool {
	// Some conditions come true as time passes, with no change to tell.
	const tick, breath = 200 * time.Millisecond, 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil {
		changed, began := l.session.Changed(), time.Now()
		if condition(l.session.View()) {
			return true
		}
		// A large release changes all the time, and each view of it costs more.
		pause := time.After(breath + 4*time.Since(began))
		select {
		case <-changed:
		case <-time.After(tick):
		case <-ctx.Done():
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	return false
}

// background runs a task until the returned function is called, which waits for its end.
func background(ctx context.Context, task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
