package run

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// lifecycle is one install and uninstall of a plan: all that its steps act on.
type lifecycle struct {
	runner  *Runner
	options Options
	program *install.Program
	plan    *Plan
	cluster *testCluster
	turn    *turn
	alone   bool

	// namespace is the release's, and elsewhere a second one for what needs it.
	namespace, elsewhere string
	// suffix is what "{random}" stands for.
	suffix string

	// script is set once it runs.
	script   script
	session  *session
	log      *phaseLog
	releases releases
	images   images
	standIns *standIns
	// fates holds the fate of each "afterInstall" object by UID.
	fates map[string]record.Fate
	// placed counts the inert objects made so far.
	placed atomic.Int64
	// userActed is set once the steps of "afterInstall" are done.
	userActed bool
	// installing is when the first install began, or zero.
	installing   time.Time
	helmReleases *helmReleases

	// undo is run when the lifecycle ends, and mu guards it.
	mu   sync.Mutex
	undo []func()
}

func (s *series) begin(ctx context.Context, c *testCluster, probe record.Probe, turn *turn, alone bool) (l *lifecycle, err error) {
	l = &lifecycle{
		runner: s.runner, options: s.runner.options, program: s.runner.program, plan: s.plan, cluster: c, turn: turn, alone: alone,
		suffix: newSuffix(), elsewhere: sibling(s.plan.main.pattern), fates: map[string]record.Fate{},
		log: &phaseLog{scenario: s.plan.scenario.Name, probe: probe, options: s.runner.options, secrets: s.learnt.secrets},
	}
	l.namespace = l.namespaceOf(s.plan.main)
	if l.session, err = beginSession(ctx, c, observe.Scope{Namespaces: l.namespaces(), Random: l.randomNamespaces(), Everything: alone}, l.log); err != nil {
		return nil, err
	}
	l.standIns = &standIns{session: l.session, plan: s.plan}
	l.helmReleases = &helmReleases{lifecycle: l, children: map[string]*child{}}
	return l, nil
}

func (l *lifecycle) atEnd(undo func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.undo = append(l.undo, undo)
}

// end leaves the cleanup to the next lifecycle, since there may be none. Only
// an existing cluster is cleaned up at once.
func (l *lifecycle) end(ctx context.Context) {
	l.helmReleases.stop()
	for _, undo := range l.undo {
		undo()
	}
	c := newCleanup(l.plan.scenario.Name, l.session)
	switch {
	case l.options.Cluster.Keep && (!l.alone || !l.cluster.disposable()):
		l.session.End()
	case !l.cluster.disposable():
		cleaning, cancel := outlast(ctx, hurriedCleanUp)
		defer cancel()
		if err := c.run(cleaning); err != nil {
			l.cluster.addCleanupError(fmt.Errorf("%s: %w", l.plan.scenario.Name, err))
		} else if err := c.checkClusterUnchanged(); err != nil {
			_, _ = fmt.Fprintln(l.options.Cluster.Notices, err)
		}
		for o, reason := range c.sparedObjects {
			_, _ = fmt.Fprintf(l.options.Cluster.Notices, "Left %s, since %s\n", o, reason)
		}
	default:
		l.cluster.mu.Lock()
		defer l.cluster.mu.Unlock()
		l.cluster.finished = append(l.cluster.finished, c)
	}
}

// outlast returns a context that ends some time after its parent.
func outlast(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	forget := context.AfterFunc(parent, func() { time.AfterFunc(by, cancel) })
	return ctx, func() {
		forget()
		cancel()
	}
}
