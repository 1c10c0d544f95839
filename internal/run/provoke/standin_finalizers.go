package provoke

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// StandInFinalizers acts as the operators that the scenario's "standIns" lists, until the script ends.
// It puts a finalizer on each object of their kinds, and takes it off some time after the object is deleted.
var StandInFinalizers = Provocation{
	Name:  "stand-in finalizers",
	Needs: guard.DisposableCluster, // a killed run would leave its finalizers there for good
	IfRefused: func(l Lifecycle) []record.Gap {
		if len(l.Plan().Scenario.StandIns) == 0 {
			return nil
		}
		return []record.Gap{{Kind: record.GapNotProvoked, Message: `"standIns" hold no object on an existing cluster`}}
	},
	Step: startStandInFinalizers,
}

// CatchUpStandInFinalizers adds the finalizer to each object that StandInFinalizers has not reached yet. It is run before
// the uninstall, and before the user deletes objects.
var CatchUpStandInFinalizers = Provocation{
	Name:  "catch up stand-in finalizers",
	Needs: guard.DisposableCluster,
	Step:  catchUpStandInFinalizers,
}

func startStandInFinalizers(ctx context.Context, l Lifecycle) error {
	if len(l.Plan().Scenario.StandIns) == 0 {
		return nil
	}
	l.Defer(session.Background(ctx, func(ctx context.Context) {
		l.Session().Follow(ctx, func(view *observe.View) {
			if err := reconcileFinalizers(ctx, l, view); err != nil {
				l.Session().Log.Debugf("standing in for an operator: %v", err)
			}
		})
	}))
	return nil
}

func catchUpStandInFinalizers(ctx context.Context, l Lifecycle) error {
	if len(l.Plan().Scenario.StandIns) == 0 {
		return nil
	}
	s := l.Session()
	if err := s.Sync(ctx); err != nil {
		return err
	}
	if err := reconcileFinalizers(ctx, l, s.View()); err != nil {
		return err
	}
	return s.Sync(ctx)
}

func reconcileFinalizers(ctx context.Context, l Lifecycle, view *observe.View) error {
	var errs []error
	for _, o := range view.Objects {
		if !o.FromLifecycle() || o.IsFixture() || !o.Survived() {
			continue
		}
		for _, standIn := range l.Plan().Scenario.StandIns {
			if strings.EqualFold(standIn.Kind, o.Kind) || strings.EqualFold(standIn.Kind, o.Kind+"."+o.Group) {
				due := view.Now.Sub(o.Deleted.At) > standIn.ReleaseAfter
				errs = append(errs, reconcileFinalizer(ctx, l.Session(), o, due))
			}
		}
	}
	return errors.Join(errs...)
}

// reconcileFinalizer adds our finalizer to an object that is not deleted, and removes it from a deleted one once that is due.
func reconcileFinalizer(ctx context.Context, s *session.Session, o *observe.Object, due bool) error {
	switch held := session.HasFinalizer(o); {
	case !held && !o.Terminating():
		// If it has been deleted meanwhile, the API server calls a new finalizer invalid.
		if err := s.AddFinalizer(ctx, o); !apierrors.IsInvalid(err) {
			return err
		}
	case held && o.Terminating() && due:
		return s.RemoveFinalizer(ctx, o)
	}
	return nil
}
