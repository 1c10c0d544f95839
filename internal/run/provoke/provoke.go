// Package provoke makes a test cluster behave like one that has been in use for a long time, so that a chart's faults show.
// It adds other people's objects, delays deletions, runs CronJobs, and stands in for missing operators.
//
// Each of those is a Provocation, which states what it needs of the cluster. The functions that run a provocation first ask
// the guard whether the cluster meets that need.
package provoke

import (
	"context"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Lifecycle is what a provocation sees of the lifecycle that it is part of.
type Lifecycle interface {
	Session() *session.Session
	Plan() *plan.Plan
	Namespaces() *plan.Namespaces
	Releases() *release.List
	StandInCRDs() *StandInCRDs
	// Reserve adds to the part of the cluster that is reserved for the lifecycle. If it returns an error, the lifecycle ends
	// and is run again with the larger reservation.
	Reserve(context.Context, pool.Footprint) error
	// Defer registers a function to call when the lifecycle's script ends.
	Defer(func())
}

// Provocation is one thing that the harness does to a cluster. It acts through whichever of its functions are set.
type Provocation struct {
	// Name distinguishes the provocation from the others in a script.
	Name string
	// Needs is what the provocation requires of the cluster. With the zero value, it never runs on an existing cluster.
	Needs guard.Need
	// IfRefused, if set, returns the gaps to record when the guard refuses Step.
	IfRefused func(Lifecycle) []record.Gap

	// Step acts at the point of a script that runs the provocation.
	Step func(context.Context, Lifecycle) error
	// AfterRender acts each time that a release has been rendered.
	AfterRender func(context.Context, Lifecycle, *release.Release) error
	// Intercept acts on each request of a release's installer, before the API server gets it.
	Intercept func(context.Context, Lifecycle, *release.Release, proxy.Call) error
}

// Run takes the provocation's Step if the guard permits it.
func (p Provocation) Run(ctx context.Context, l Lifecycle) error {
	var gaps []record.Gap
	if p.IfRefused != nil {
		gaps = p.IfRefused(l)
	}
	if !l.Session().Guard.Permit(p.Needs, gaps...) {
		return nil
	}
	return p.Step(ctx, l)
}

// AfterRender lets each permitted provocation act on a release that has been rendered.
func AfterRender(ctx context.Context, l Lifecycle, provocations []Provocation, r *release.Release) error {
	for _, p := range provocations {
		if p.AfterRender == nil || !l.Session().Guard.Permit(p.Needs) {
			continue
		}
		if err := p.AfterRender(ctx, l, r); err != nil {
			return err
		}
	}
	return nil
}

// Interceptors returns the Intercept functions of the permitted provocations, for a release's proxy.
func Interceptors(l Lifecycle, provocations []Provocation, r *release.Release) []proxy.Interceptor {
	var all []proxy.Interceptor
	for _, p := range provocations {
		if p.Intercept != nil && l.Session().Guard.Permit(p.Needs) {
			all = append(all, func(ctx context.Context, call proxy.Call) error { return p.Intercept(ctx, l, r, call) })
		}
	}
	return all
}
