package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/probe"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/variants"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// variantRun looks for the variants of a plan's main chart and runs them, beside the plan's own lifecycles.
type variantRun struct {
	*planRun
	// ownInstall gets true once the chart has been installed with the scenario's own values, or false if it never was.
	ownInstall chan bool

	outlines []record.Outline
	search   *record.Search
	gaps     []record.Gap
	// lifecycles and exactSwitches are added to search once that is recorded.
	lifecycles    []*record.Recording
	exactSwitches []record.Switch
}

// recordWithVariants records a plan's ordinary lifecycle and its probes, and meanwhile its variants.
func (run *planRun) recordWithVariants(ctx context.Context) (*record.Recording, error) {
	beside := &variantRun{planRun: run, ownInstall: make(chan bool, 1)}
	var tell sync.Once
	steps := script.Ordinary(run.plan)
	steps.Install = script.InOrder(steps.Install, script.IfDeployed(func(context.Context, script.Lifecycle) error {
		tell.Do(func() { beside.ownInstall <- true })
		return nil
	}))

	var recording *record.Recording
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return beside.runAll(ctx) })
	group.Go(func() (err error) {
		recording, err = run.recordLifecycle(ctx, "", steps)
		tell.Do(func() { beside.ownInstall <- false })
		if err != nil {
			return err
		}
		return run.addProbes(ctx, recording)
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	recording.Outlines = beside.outlines
	recording.Search = beside.search
	recording.Gaps = append(recording.Gaps, beside.gaps...)
	return recording, nil
}

func (v *variantRun) runAll(ctx context.Context) error {
	for _, b := range v.plan.UnderTest() {
		if b.Chart == nil {
			continue
		}
		effort := variants.OnlyCoverage
		if b == v.plan.Main {
			effort = v.effort()
		}
		set, err := variants.Find(ctx, b, clusterFacts{v.runner.pool.First().observer}, effort)
		if err != nil {
			message := fmt.Sprintf("The values of %s could not be searched: %s.", b.ReleaseName(), prose.Clause(err.Error()))
			v.gaps = append(v.gaps, record.Gap{Kind: record.GapVariant, Message: message})
			return context.Cause(ctx)
		}
		v.outlines = append(v.outlines, set.Outline())
		if effort != variants.OnlyCoverage {
			return v.runSet(ctx, set)
		}
	}
	return nil
}

func (v *variantRun) effort() variants.Effort {
	switch given := v.plan.Scenario; {
	case !given.Variants:
		return variants.OnlyCoverage
	case len(given.Probes) == len(catalog.SelectableProbes()):
		return variants.Thorough
	}
	return variants.Usual
}

// runSet records the renders of a chart's variants, and the lifecycles of those that need one.
func (v *variantRun) runSet(ctx context.Context, set *variants.Set) error {
	var rendering sync.WaitGroup
	rendering.Go(func() { v.search = set.Record(ctx, v.renderJudge()) })
	v.gaps = append(v.gaps, set.UnrenderedGaps()...)
	err := v.runLifecycles(ctx, set)
	rendering.Wait()
	v.search.Lifecycles = v.lifecycles
	v.search.Switches = slices.Concat(v.exactSwitches, v.search.Switches)
	return err
}

func (v *variantRun) runLifecycles(ctx context.Context, set *variants.Set) error {
	chosen, waiting := set.Choose()
	reason := fmt.Sprintf("variants get at most %s", prose.Count(set.MostLifecycles(), "lifecycle"))
	if v.effort() == variants.Usual {
		reason += ", and large ones fewer (--probes all raises that)"
	}
	switch {
	case len(chosen) == 0:
	case guard.IsUserOwned(v.runner.pool.First()): // a hook that is off may be off for the harm that it does
		chosen, waiting, reason = nil, slices.Concat(chosen, waiting), "the cluster is not the run's own"
	case !<-v.ownInstall:
		chosen, waiting, reason = nil, slices.Concat(chosen, waiting), "the install failed with the scenario's own values"
	}

	remainders, err := v.recordVariants(ctx, set, chosen)
	if err != nil {
		return err
	}
	retries := min(len(remainders), set.MostRetries())
	untried, err := v.recordVariants(ctx, set, remainders[:retries])
	if waiting = slices.Concat(waiting, remainders[retries:], untried); len(waiting) > 0 {
		v.gaps = append(v.gaps, variants.WaitingGap(waiting, reason))
	}
	return err
}

// renderJudge returns the plan's judge of renders, or nil.
func (v *variantRun) renderJudge() variants.Judge {
	if v.plan.RenderFaults == nil {
		return nil
	}
	return func(found *record.Search, variant record.Variant) []record.RenderFault {
		recording := v.newRecording(v.runner.pool.First(), "")
		recording.Search = found
		return v.plan.RenderFaults(recording, variant)
	}
}

// recordVariants records the lifecycles of some variants. It returns what their failures left untested.
func (v *variantRun) recordVariants(
	ctx context.Context, set *variants.Set, chosen []search.Variant,
) (remainders []search.Variant, err error) {
	recordings := make([]*record.Recording, len(chosen))
	errs := make([]error, len(chosen))
	group := &errgroup.Group{}
	if v.runner.options.Parallel == 1 {
		group.SetLimit(1) // they then run in their order
	}
	for i, variant := range chosen {
		group.Go(func() error {
			recordings[i], errs[i] = v.recordVariant(ctx, variant)
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, variant := range chosen {
		if errs[i] != nil { // the cluster has shown that the chart does not take these values
			v.gaps = append(v.gaps, variants.WaitingGap(chosen[i:i+1], prose.Clause(errs[i].Error())))
			continue
		}
		v.lifecycles = append(v.lifecycles, recordings[i])
		lifecycle := probe.Index(recordings[i])
		exact := variants.RecordSwitches(variant, set.ExactSwitches(ctx, variant, lifecycle))
		v.exactSwitches = append(v.exactSwitches, exact...)
		if rest, isLeft := set.Remainder(variant, lifecycle); isLeft {
			remainders = append(remainders, rest)
		}
	}
	return remainders, nil
}

// recordVariant records the lifecycle of one variant. One that brings a hook gets the scenario's probes too.
func (v *variantRun) recordVariant(ctx context.Context, variant search.Variant) (*record.Recording, error) {
	varied, err := v.plan.ForVariant(variant)
	if err != nil {
		return nil, err
	}
	run := &planRun{runner: v.runner, plan: varied, secrets: v.secrets, needsWholeCluster: &atomic.Bool{}}
	run.needsWholeCluster.Store(v.needsWholeCluster.Load())
	recording, err := run.recordLifecycle(ctx, "", script.Ordinary(varied))
	if err == nil && variant.Life >= search.Hook {
		err = run.addProbes(ctx, recording)
	} else if err == nil {
		err = run.addRepairProbe(ctx, recording) // an edit must not cost the users of these values their PVCs
	}
	if err != nil {
		return nil, err
	}
	for _, lifecycle := range recording.Lifecycles() {
		lifecycle.Settings = variants.Settings(variant)
	}
	return recording, nil
}

// clusterFacts implements variants.Cluster.
type clusterFacts struct{ *observe.Observer }

func (c clusterFacts) Serves(kind schema.GroupKind) (served, namespaced bool) {
	resource := c.Resource(kind)
	served = resource != nil && resource.CRDCreated.IsZero()
	return served, served && resource.Namespaced
}
