package run

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// step is one thing that a lifecycle does. Its error is never the chart's fault:
// those are in the phases. A script may be run twice, so a step keeps no state.
type step func(context.Context, *lifecycle) error

// script is the steps of a lifecycle once it is prepared. A probe takes the
// ordinary one and replaces, extends or clears some of them.
type script struct {
	// open makes the release ready to install.
	open         step
	install      step
	afterInstall step
	// lingering are the kinds whose deleted objects stay a while, as in production.
	lingering []schema.GroupKind
	// wanted are the searches of hooks that objects are planted for.
	wanted []inquiry
	// onlyRenderedTypes withholds the stand-in CRDs that only a hook's roles ask for.
	onlyRenderedTypes bool
	// wrongOrder uninstalls a stack in the order of its install.
	wrongOrder bool
	uninstall  step
	settle     step
}

func ordinaryScript(plan *Plan) script {
	return script{
		open:         openUnderTest(plan.main, plan.main.Release.Release),
		install:      installRelease(underTest, nil),
		afterInstall: ifDeployed(underTest, actAsUser, plantUserData),
		lingering:    []schema.GroupKind{kube.PVC},
		uninstall:    uninstallRelease(underTest, nil),
		settle:       settleAfter(underTest),
	}
}

func (s script) run(ctx context.Context, l *lifecycle) error {
	l.script = s
	defer holdAsOperators(ctx, l)()
	stopTending := func() {}
	defer func() { stopTending() }()
	tendIfNeeded := sync.OnceFunc(func() { stopTending = background(ctx, func(ctx context.Context) { tend(ctx, l) }) })

	// Each release of a stack is rendered only once those before it are there.
	var removals []step
	for i, b := range l.plan.judged() {
		id, own := underTest, s
		if i < len(l.plan.stack) {
			id = releaseID(strconv.Itoa(i))
			own = script{open: openJudged(id, b, b.Release.Release), install: installRelease(id, nil), uninstall: uninstallRelease(id, nil), settle: settleAfter(id)}
		}
		if err := own.open(ctx, l); err != nil {
			return err
		}
		r := l.releases.get(id)
		if slices.ContainsFunc(r.rendered().Docs, func(doc manifest.Doc) bool {
			return kube.IsAwaitedHook(doc.Unstructured) || gitops.DeclaresRelease(doc.Unstructured)
		}) {
			tendIfNeeded()
		}
		if err := inOrder(own.install, own.afterInstall)(ctx, l); err != nil || own.uninstall == nil {
			return err
		}
		if removals = append(removals, inOrder(own.uninstall, own.settle)); !r.deployed {
			for _, later := range l.plan.judged()[i+1:] {
				l.log.unchecked(record.GapNotInstalled, "%s was not installed, since the install of %s failed", later.Release.Release, b.Release.Release)
			}
			break
		}
	}
	// Bring the cluster into the state that a release in long use would be in.
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	l.session.awaitCollector(ctx, slices.ContainsFunc(l.plan.judged(), func(b *bundle) bool { return b.uninstall.Cascade == "foreground" }))
	if err := l.catchUpHolding(ctx); err != nil {
		return err
	}
	defer linger(ctx, l, s.lingering)()
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	if l.session.MarkUninstall(); !s.wrongOrder {
		slices.Reverse(removals)
	}
	return inOrder(removals...)(ctx, l)
}

// inOrder joins steps, of which any may be nil.
func inOrder(steps ...step) step {
	return func(ctx context.Context, l *lifecycle) error {
		for _, next := range steps {
			if next == nil {
				continue
			}
			if err := next(ctx, l); err != nil {
				return err
			}
		}
		return nil
	}
}

// ifDeployed takes steps only if a release's last install or upgrade succeeded.
func ifDeployed(id releaseID, steps ...step) step {
	return func(ctx context.Context, l *lifecycle) error {
		if r := l.releases.get(id); r == nil || !r.deployed {
			return nil
		}
		return inOrder(steps...)(ctx, l)
	}
}

// openUnderTest opens the release under test, and plants the bystanders beside it.
func openUnderTest(b *bundle, name string) step { return openJudged(underTest, b, name) }

// openJudged does that for any release of a stack.
func openJudged(id releaseID, b *bundle, name string) step {
	return func(ctx context.Context, l *lifecycle) error {
		r, err := l.openRelease(ctx, b, record.PartyRelease, name, l.namespaceOf(b))
		if err != nil {
			return err
		}
		if l.releases.add(id, r); !brings(r.target.Rendered, r.target.Namespace) {
			l.plantUsualBystanders(ctx, r.target.Namespace)
		}
		return nil
	}
}

// installRelease installs a release that is open. The fault may be nil.
func installRelease(id releaseID, inject fault) step {
	return func(ctx context.Context, l *lifecycle) error {
		r := l.releases.get(id)
		if l.installing.IsZero() {
			if err := l.session.Sync(ctx); err != nil {
				return err
			}
			l.session.MarkInstall()
			l.installing = time.Now()
		}
		r.deployPhase(ctx, r.phase(record.PhaseInstall), r.installer.Install, inject)
		l.helmReleases.await(ctx)
		return nil
	}
}

// upgradeRelease upgrades a release to a bundle.
func upgradeRelease(id releaseID, to *bundle) step {
	return func(ctx context.Context, l *lifecycle) error {
		r := l.releases.get(id)
		if err := r.render(ctx, to); err != nil {
			return err
		}
		if err := r.refuseExisting(ctx); err != nil {
			return err
		}
		if err := l.session.Sync(ctx); err != nil {
			return err
		}
		l.session.MarkUpgrade()
		l.images.keepTags(r.superseded, to.raised)
		r.deployPhase(ctx, record.Phase{Name: record.PhaseUpgrade}, r.installer.Upgrade, nil)
		l.helmReleases.await(ctx)
		return nil
	}
}

// uninstallRelease uninstalls a release, even one whose install failed. The fault may be nil.
func uninstallRelease(id releaseID, inject fault) step {
	return func(ctx context.Context, l *lifecycle) error {
		r := l.releases.get(id)
		l.log.phase(r.phase(record.PhaseUninstall), func(p *record.Phase) error {
			if inject != nil {
				defer inject(r, p)()
			}
			return r.remove(ctx, p)
		})
		return nil
	}
}

// installNeighbour installs the chart once more, beside the release under test or
// elsewhere. The chart may refuse that name or namespace; there is then no such release.
func installNeighbour(id releaseID, phase record.PhaseName, name string, elsewhere bool) step {
	return func(ctx context.Context, l *lifecycle) error {
		namespace := l.namespace
		if elsewhere {
			namespace = l.elsewhere
		}
		r, err := l.openRelease(ctx, l.plan.main, record.PartyNeighbour, name, namespace)
		if errors.As(err, &chart.RenderError{}) || errors.As(err, &guard.ConflictError{}) {
			l.log.unchecked(record.GapNotProvoked, "the chart could not be installed as %s in %s: %v", name, namespace, err)
			return nil
		} else if err != nil {
			return err
		}
		l.releases.add(id, r)
		r.deployPhase(ctx, record.Phase{Name: phase, Release: name, Namespace: namespace}, r.installer.Install, nil)
		return nil
	}
}

// secondName returns the name of a second release, within Helm's limit of 53 characters.
func secondName(name string) string { return strings.TrimRight(name[:min(len(name), 51)], "-.") + "-2" }

// settleAfter waits until nothing more is going to go after a release's uninstall.
func settleAfter(id releaseID) step {
	return func(ctx context.Context, l *lifecycle) (err error) {
		l.helmReleases.await(ctx)
		l.log.phase(l.releases.get(id).phase(record.PhaseSettle), func(*record.Phase) error {
			err = l.session.settle(ctx)
			return nil
		})
		return err
	}
}
