package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// errRequiresFailed ends a lifecycle in which the install of "requires" failed. The prepare phase has recorded how.
var errRequiresFailed = errors.New("the install cannot go ahead")

// prepare loads the scenario's images and installs its "requires".
func (l *lifecycle) prepare(ctx context.Context) error {
	var err error
	l.session.Log.RunPhase(record.Phase{Name: record.PhasePrepare}, func(phase *record.Phase) error {
		var failure error
		if err = l.prepareCluster(ctx); err == nil {
			failure, err = l.installRequires(ctx, phase)
		}
		if failure != nil {
			err = errRequiresFailed
		}
		return cmp.Or(failure, err)
	})
	return err
}

func (l *lifecycle) prepareCluster(ctx context.Context) error {
	for _, err := range l.failedCleanups.all() {
		l.session.Log.Unchecked(record.GapRemains, "an earlier lifecycle's remains may be in the way: %v", err)
	}
	given := l.plan.Scenario
	var loaded []string
	for _, image := range given.LoadImages {
		names, err := l.cluster.loadImageOnce(ctx, image)
		if err != nil {
			return inputError{fmt.Errorf("%s: loading the image %s: %w", given.File, image, err)}
		}
		l.images.AddLoaded(names...)
		loaded = append(loaded, names...)
	}
	l.runWorkloads(loaded)
	return nil
}

// runWorkloads tells the cluster which of the lifecycle's long-running pods to run instead of simulating them. Unless the
// scenario chooses, those are the controllers and the pods with one of the loaded images.
func (l *lifecycle) runWorkloads(loaded []string) {
	namespaces := []string{metav1.NamespaceAll}
	if !l.runsAlone() {
		namespaces = l.session.Scope().Namespaces
	}
	for _, namespace := range namespaces {
		switch l.plan.Scenario.Workloads {
		case "real":
			l.session.AtEnd(l.cluster.RunWorkloads(namespace))
		case "":
			l.session.AtEnd(l.cluster.RunControllers(namespace))
			if len(loaded) > 0 {
				l.session.AtEnd(l.cluster.RunWorkloads(namespace, loaded...))
			}
		}
	}
}

// installRequires installs the scenario's "requires". failure is set if an install failed, and err if one could not be
// attempted.
func (l *lifecycle) installRequires(ctx context.Context, phase *record.Phase) (failure, err error) {
	for _, gap := range l.plan.Gaps {
		l.session.Log.AddGap(gap)
	}
	for i, b := range l.plan.Requires {
		r, err := l.Open(ctx, release.Spec{
			ID:        release.ID(fmt.Sprint("required ", i)),
			Bundle:    b,
			Party:     record.PartyRequired,
			Name:      b.ReleaseName(),
			Namespace: l.namespaces.Of(b),
		})
		if b.Declared.IsDependency && errors.As(err, &chart.RenderError{}) {
			l.session.Log.AddGap(plan.MissingDependency(b.ReleaseName(), err))
			continue
		}
		if err != nil {
			return nil, err
		}
		failure = r.Install(ctx, phase)
		l.helmReleases.awaitIdle(ctx)
		if failure == nil && b.Inline {
			failure = l.session.SetStatuses(ctx, b.Objects, l.namespaces.Main)
		}
		if failure != nil && b.Declared.IsDependency && ctx.Err() == nil { // its own scenario says why
			l.session.Log.AddGap(plan.MissingDependency(r.Name, failure))
			phase.Stop = nil
			continue
		}
		if failure != nil {
			return fmt.Errorf("requires: %s: %w", r.Name, failure), nil
		}
	}
	if len(l.plan.Requires) > 0 {
		l.session.WaitForIdle(ctx)
		l.addOns.AwaitControllers(ctx)
	}
	return nil, nil
}
