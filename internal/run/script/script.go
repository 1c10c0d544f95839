// Package script says which steps a lifecycle takes, and in which order. A probe takes the base script and changes some
// steps.
package script

import (
	"context"
	"slices"
	"strconv"

	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Lifecycle is what a step sees of the lifecycle that it is part of.
type Lifecycle interface {
	provoke.Lifecycle
	// Open prepares a release's installer, renders the release, checks that it is safe to install, and adds it to the
	// lifecycle's releases.
	Open(context.Context, release.Spec) (*release.Release, error)
	// RenderUpgrade renders another bundle for an installed release, and checks that it is safe to upgrade to.
	RenderUpgrade(context.Context, *release.Release, *plan.Bundle) error
	// AwaitHelmReleases waits until the HelmReleases that releases have created or deleted are installed or uninstalled.
	AwaitHelmReleases(context.Context)
	// AwaitStandIns waits until the controllers have noticed the stand-ins that they turned out to need.
	AwaitStandIns(context.Context)
	// RunAfterInstall runs the steps of the scenario's "afterInstall", unless an earlier call has completed them.
	RunAfterInstall(context.Context) error
	// DeleteUserObjects deletes the objects of "afterInstall" that a user would delete before the uninstall.
	DeleteUserObjects(context.Context) error
}

// Step is one thing that a lifecycle does. A failure that is the chart's fault is recorded in a phase, and is never returned
// as the step's error. A script may be run twice, so a step must keep no state between calls.
type Step func(context.Context, Lifecycle) error

// Script is what a lifecycle does once the scenario's "requires" is installed. Its steps act on the main release, and any
// but Open may be nil. The earlier releases of a stack are always installed and uninstalled in the standard way.
type Script struct {
	Open            Step
	Install         Step
	AfterInstall    Step
	BeforeUninstall Step
	Uninstall       Step
	Settle          Step

	// Provocations act throughout the lifecycle, on the renderings and requests of all its releases.
	Provocations []provoke.Provocation
	// UninstallInInstallOrder removes the releases of a stack in the wrong order.
	UninstallInInstallOrder bool
}

// Base returns the script that probes start from.
func Base(p *plan.Plan) Script {
	return Script{
		Open:            OpenUnderTest(release.Main, p.Main),
		Install:         Install(release.Main, nil),
		AfterInstall:    IfDeployed(ActAsUser, Provoke(provoke.UserData)),
		BeforeUninstall: Provoke(provoke.Linger(provoke.AlwaysLingering())),
		Uninstall:       Uninstall(release.Main, nil),
		Settle:          Settle(release.Main),
		Provocations: []provoke.Provocation{
			provoke.StandInNamespaces,
			provoke.StandInClasses,
			provoke.EmptyVolumes,
			provoke.NodeLabels,
			provoke.StandInCRDsForHookObjects,
			provoke.StandInCRDsForHookRoles(nil),
			provoke.BystandersForHooks,
		},
	}
}

// Ordinary returns the script of a run's first lifecycle. It is the base script, and also starts the CronJobs and runs the tests.
func Ordinary(p *plan.Plan) Script {
	s := Base(p)
	s.AfterInstall = InOrder(IfDeployed(Provoke(provoke.CronJobs), runTests), s.AfterInstall)
	return s
}

// SetProvocation replaces the script's provocation of the same name, or else adds one at the end.
func (s *Script) SetProvocation(p provoke.Provocation) {
	i := slices.IndexFunc(s.Provocations, func(other provoke.Provocation) bool { return other.Name == p.Name })
	if i < 0 {
		s.Provocations = append(s.Provocations, p)
		return
	}
	s.Provocations[i] = p
}

// Run takes a lifecycle through the script.
func (s Script) Run(ctx context.Context, l Lifecycle) error {
	if err := provoke.StandInFinalizers.Run(ctx, l); err != nil {
		return err
	}
	removals, err := s.installAll(ctx, l)
	if err != nil {
		return err
	}
	if !s.UninstallInInstallOrder {
		slices.Reverse(removals)
	}
	prepareUninstall := InOrder(
		syncSession,
		awaitGarbageCollector,
		Provoke(provoke.CatchUpStandInFinalizers),
		s.BeforeUninstall,
		syncSession,
	)
	if err := prepareUninstall(ctx, l); err != nil {
		return err
	}
	l.Session().MarkUninstall()
	return InOrder(removals...)(ctx, l)
}

// installAll installs the releases under test until one fails, and returns a step that removes each. A release is
// rendered only once those before it are installed.
func (s Script) installAll(ctx context.Context, l Lifecycle) (removals []Step, err error) {
	bundles := l.Plan().UnderTest()
	for i, b := range bundles {
		id, own := release.Main, s
		if i < len(bundles)-1 {
			id = release.ID(strconv.Itoa(i))
			own = Script{Open: OpenUnderTest(id, b), Install: Install(id, nil), Uninstall: Uninstall(id, nil), Settle: Settle(id)}
		}
		if err := InOrder(own.Open, own.Install, own.AfterInstall)(ctx, l); err != nil {
			return nil, err
		}
		removals = append(removals, InOrder(own.Uninstall, own.Settle))
		if l.Releases().Get(id).Deployed {
			continue
		}
		for _, later := range bundles[i+1:] {
			l.Session().Log.Unchecked(record.GapNotInstalled,
				"%s was not installed, since the install of %s failed", later.ReleaseName(), b.ReleaseName())
		}
		break
	}
	return removals, nil
}

func runTests(ctx context.Context, l Lifecycle) error {
	return l.Releases().Get(release.Main).RunTests(ctx)
}

func syncSession(ctx context.Context, l Lifecycle) error { return l.Session().Sync(ctx) }

func awaitGarbageCollector(ctx context.Context, l Lifecycle) error {
	foreground := slices.ContainsFunc(l.Plan().UnderTest(), func(b *plan.Bundle) bool { return b.Uninstall.Cascade == "foreground" })
	l.Session().AwaitGarbageCollector(ctx, foreground)
	return nil
}
