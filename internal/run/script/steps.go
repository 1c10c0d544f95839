package script

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// InOrder joins steps into one, which ends at the first error. Nil steps are skipped.
func InOrder(steps ...Step) Step {
	return func(ctx context.Context, l Lifecycle) error {
		for _, step := range steps {
			if step == nil {
				continue
			}
			if err := step(ctx, l); err != nil {
				return err
			}
		}
		return nil
	}
}

// IfDeployed runs steps only if the main release's last install or upgrade succeeded.
func IfDeployed(steps ...Step) Step {
	return func(ctx context.Context, l Lifecycle) error {
		if r := l.Releases().Get(release.Main); r == nil || !r.Deployed {
			return nil
		}
		return InOrder(steps...)(ctx, l)
	}
}

// Provoke returns the step that runs a provocation: something that the harness does to bring a fault to light.
func Provoke(p provoke.Provocation) Step {
	return func(ctx context.Context, l Lifecycle) error { return p.Run(ctx, l) }
}

// OpenUnderTest renders a release under test and prepares its installer, without installing it. It also creates the bystanders:
// unrelated objects that the release must not harm.
func OpenUnderTest(id release.ID, b *plan.Bundle) Step {
	open := func(ctx context.Context, l Lifecycle) error {
		spec := release.Spec{ID: id, Bundle: b, Party: record.PartyRelease, Name: b.ReleaseName(), Namespace: l.Namespaces().Of(b)}
		_, err := l.Open(ctx, spec)
		return err
	}
	return InOrder(open, Provoke(provoke.UsualBystanders), Provoke(provoke.UnblockFixtures))
}

// Install installs a release that is open. The fault may be nil.
func Install(id release.ID, fault release.Fault) Step {
	return func(ctx context.Context, l Lifecycle) error {
		if err := l.Session().BeginInstall(ctx); err != nil {
			return err
		}
		r := l.Releases().Get(id)
		r.DeployInPhase(ctx, r.NewPhase(record.PhaseInstall), r.WithFault(fault, r.Install))
		l.AwaitHelmReleases(ctx)
		return nil
	}
}

// Upgrade upgrades the main release to a bundle.
func Upgrade(to *plan.Bundle) Step {
	return func(ctx context.Context, l Lifecycle) error {
		r := l.Releases().Get(release.Main)
		if err := l.RenderUpgrade(ctx, r, to); err != nil {
			return err
		}
		if err := l.Session().Sync(ctx); err != nil {
			return err
		}
		l.Session().MarkUpgrade()
		r.DeployInPhase(ctx, r.NewPhase(record.PhaseUpgrade), r.Upgrade)
		l.AwaitHelmReleases(ctx)
		return nil
	}
}

// WithUpgrade returns the base script, except that it installs one bundle, runs the steps of "afterInstall", and upgrades
// to another bundle. afterUpgrade, which may be nil, runs even if the upgrade failed.
func WithUpgrade(p *plan.Plan, from, to *plan.Bundle, afterUpgrade Step) Script {
	s := Base(p)
	s.Open = OpenUnderTest(release.Main, from)
	s.Install = InOrder(s.Install, IfDeployed(actAsUserBeforeUpgrade, Provoke(provoke.UserData), Upgrade(to), afterUpgrade))
	return s
}

// Uninstall uninstalls a release, even one whose install failed. The fault may be nil.
func Uninstall(id release.ID, fault release.Fault) Step {
	return func(ctx context.Context, l Lifecycle) error {
		r := l.Releases().Get(id)
		uninstall := r.WithFault(fault, r.Uninstall)
		l.Session().Log.RunPhase(r.NewPhase(record.PhaseUninstall), func(phase *record.Phase) error { return uninstall(ctx, phase) })
		return nil
	}
}

// Settle waits after a release's uninstall until nothing more is going to be removed.
func Settle(id release.ID) Step {
	return func(ctx context.Context, l Lifecycle) (err error) {
		l.AwaitHelmReleases(ctx)
		l.Session().Log.RunPhase(l.Releases().Get(id).NewPhase(record.PhaseSettle), func(*record.Phase) error {
			err = l.Session().Settle(ctx) // this is a failure of the harness, and not of the chart
			return nil
		})
		return err
	}
}

// SecondRelease describes a further install of the main chart, beside the main release or after it.
type SecondRelease struct {
	ID    release.ID
	Phase record.PhaseName
	Name  string
	// InSpareNamespace installs the release in a different namespace from the main release.
	InSpareNamespace bool
}

// Install is the step that installs the release. If the chart refuses its name or namespace, or the guard
// refuses the install, Install lists that as unchecked, and the lifecycle has no release with that ID.
func (second SecondRelease) Install(ctx context.Context, l Lifecycle) error {
	spec := release.Spec{ID: second.ID, Bundle: l.Plan().Main, Party: record.PartyNeighbour, Name: second.Name}
	spec.Namespace = l.Namespaces().Main
	if second.InSpareNamespace {
		spec.Namespace = l.Namespaces().Spare
	}
	r, err := l.Open(ctx, spec)
	if errors.As(err, &chart.RenderError{}) || errors.As(err, &guard.ConflictError{}) {
		l.Session().Log.Unchecked(record.GapNotProvoked,
			"the chart could not be installed as %s in %s: %v", spec.Name, spec.Namespace, err)
		return nil
	}
	if err != nil {
		return err
	}
	r.DeployInPhase(ctx, r.NewPhase(second.Phase), r.Install)
	return nil
}

// Reinstall installs the main chart again under its own name, as the release Reinstalled.
func Reinstall(ctx context.Context, l Lifecycle) error {
	return SecondRelease{ID: Reinstalled, Phase: record.PhaseReinstall, Name: l.Plan().Main.ReleaseName()}.Install(ctx, l)
}

// Reinstalled is the ID of the release that Reinstall installs.
const Reinstalled release.ID = "reinstalled"

// SecondName returns the name for a second release of a chart, within Helm's limit.
func SecondName(name string) string {
	const suffix = "-2"
	stem := strings.TrimRight(name[:min(len(name), kube.MaxReleaseName-len(suffix))], "-.")
	if stem+suffix == name {
		return stem + "-3"
	}
	return stem + suffix
}

// ActAsUser does what the scenario says that a user does between the install and the uninstall.
func ActAsUser(ctx context.Context, l Lifecycle) (err error) {
	l.Session().Log.RunPhase(record.Phase{Name: record.PhaseAfterInstall}, func(*record.Phase) error {
		if err = l.RunAfterInstall(ctx); err != nil {
			return err
		}
		l.AwaitStandIns(ctx)
		err = l.DeleteUserObjects(ctx)
		return err
	})
	if errors.As(err, &pool.ClashError{}) {
		return err
	}
	return nil // the phase has recorded any other error
}

// actAsUserBeforeUpgrade runs the steps of "afterInstall" ahead of an upgrade, if the older version serves their
// custom resources. If it does not, or if they fail, ActAsUser runs them after the upgrade.
func actAsUserBeforeUpgrade(ctx context.Context, l Lifecycle) error {
	given := l.Plan().Scenario
	lacksType := slices.ContainsFunc(l.Plan().CustomResources(nil), func(doc manifest.Doc) bool {
		return l.Session().Observer.Resource(kube.ObjectKind(doc.Unstructured)) == nil
	})
	if len(given.AfterInstall) == 0 || lacksType && given.UpgradeFrom != nil {
		return nil
	}
	l.Session().Log.RunPhase(record.Phase{Name: record.PhaseAfterInstall}, func(*record.Phase) error {
		if err := l.RunAfterInstall(ctx); err != nil {
			l.Session().Log.Debugf("afterInstall before the upgrade: %v", err)
		}
		return nil
	})
	return nil
}
