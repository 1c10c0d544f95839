package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// holdAsOperators keeps a finalizer on the objects of the scenario's "standIns" until the returned function is called.
func holdAsOperators(ctx context.Context, l *lifecycle) (stop func()) {
	if len(l.plan.scenario.StandIns) > 0 && !l.cluster.disposable() { // a killed run would leave the finalizer there for good
		l.log.unchecked(record.GapNotProvoked, `"standIns" hold no object on an existing cluster`)
	}
	if !l.holds() {
		return func() {}
	}
	return background(ctx, func(ctx context.Context) {
		l.session.await(ctx, forever, func(v *observe.View) bool {
			if err := l.hold(ctx, v); err != nil {
				l.log.debugf("standing in for an operator: %v", err)
			}
			return false
		})
	})
}

func (l *lifecycle) holds() bool { return len(l.plan.scenario.StandIns) > 0 && l.cluster.disposable() }

// catchUpHolding returns once every such object that is there by now has its finalizer.
func (l *lifecycle) catchUpHolding(ctx context.Context) error {
	if !l.holds() {
		return nil
	}
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	if err := l.hold(ctx, l.session.View()); err != nil {
		return err
	}
	return l.session.Sync(ctx)
}

// hold adds the finalizer to new objects, and releases those that were deleted long enough ago.
func (l *lifecycle) hold(ctx context.Context, v *observe.View) (err error) {
	for _, o := range v.Objects {
		for _, standIn := range l.plan.scenario.StandIns {
			if !o.FromLifecycle() || o.IsFixture() || !o.Survived() || !strings.EqualFold(standIn.Kind, o.Kind) && !strings.EqualFold(standIn.Kind, o.Kind+"."+o.Group) {
				continue
			}
			if held := slices.Contains(o.Live.GetFinalizers(), observe.Finalizer); !held && !o.Terminating() {
				// It may have been deleted meanwhile, and then takes no new finalizer.
				err = errors.Join(err, ignore(l.session.editFinalizers(ctx, o, func(names []string) []string { return ordered.Add(names, observe.Finalizer) }), apierrors.IsInvalid))
			} else if held && o.Terminating() && v.Now.Sub(o.Deleted.At) > standIn.ReleaseAfter {
				err = errors.Join(err, l.session.editFinalizers(ctx, o, withoutOurs))
			}
		}
	}
	return err
}
