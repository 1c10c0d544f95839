package harness

import (
	"context"
	"time"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// install installs the release, upgrades it if the probe says so, and reports whether all that worked.
func (l *lifecycle) install(ctx context.Context) (installed bool, err error) {
	first := l.plan.main
	if l.probe == record.ProbeUpgrade {
		first = l.plan.older
	}
	r, err := l.openRelease(ctx, first, record.PartyRelease, l.plan.main.Release.Release, l.namespace)
	if err != nil {
		return false, err
	}
	l.main = r
	if !brings(r.target.Rendered, l.namespace) {
		if err := l.plantBystanders(ctx); err != nil {
			return false, err
		}
	}
	if l.probe == record.ProbeRestricted {
		if err := l.restrict(ctx); err != nil {
			return false, err
		}
	}
	l.installing = time.Now()
	installed = l.phase(record.Phase{Name: record.PhaseInstall}, func(p *record.Phase) error {
		if l.probe == record.ProbeFailedInstall {
			defer r.stageFailedInstall(p)()
		}
		return l.calmAfter(ctx, r.deploy(ctx, p, r.installer.Install))
	})
	if !installed || l.probe != record.ProbeUpgrade {
		return installed, nil
	}
	if err := r.render(ctx, l.plan.main); err != nil {
		return false, err
	}
	if err := r.refuseExisting(ctx); err != nil {
		return false, err
	}
	return l.phase(record.Phase{Name: record.PhaseUpgrade}, func(p *record.Phase) error {
		return l.calmAfter(ctx, r.deploy(ctx, p, r.installer.Upgrade))
	}), nil
}

// calmAfter lets a successful step's pods get going, and passes on its outcome.
func (l *lifecycle) calmAfter(ctx context.Context, outcome error) error {
	if outcome == nil {
		l.awaitCalm(ctx)
	}
	return outcome
}

// beforeUninstall brings the cluster into the state that a release in long use
// would be in. Objects linger until the returned function is called.
func (l *lifecycle) beforeUninstall(ctx context.Context) (stop func(), err error) {
	if err := l.session.Sync(ctx); err != nil {
		return nil, err
	}
	l.awaitCollector(ctx)
	stop = l.linger(ctx)
	if err := l.session.Sync(ctx); err != nil {
		stop()
		return nil, err
	}
	l.session.MarkUninstall()
	return stop, nil
}

func (l *lifecycle) uninstall(ctx context.Context) {
	switch l.probe {
	case record.ProbeSlowHook:
		l.uninstallWithSlowHook(ctx)
		return
	case record.ProbeRetry:
		l.interruptUninstall(ctx)
	}
	l.phase(record.Phase{Name: record.PhaseUninstall}, func(p *record.Phase) error { return l.main.remove(ctx, p) })
}
