package addons

import (
	"context"
	"slices"
	"time"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// teardownTime is how long an absent operator is taken to need before it removes its finalizer.
const teardownTime = time.Second

// releaseFinalizers removes the finalizers of a deleted custom resource whose operator is absent.
func (s *StandIns) releaseFinalizers(ctx context.Context, operators operators, o *observe.Object) {
	if !o.Terminating() || operators.Now.Sub(o.Deleted.At) < teardownTime {
		return
	}
	finalizers := slices.DeleteFunc(o.Live.GetFinalizers(), func(name string) bool { return !stall.IsThirdPartyFinalizer(name) })
	if len(finalizers) == 0 || !operators.belongsToAbsentAddOn(o) {
		return
	}
	s.once("finalizers "+o.UID, func() error {
		// The gap comes first, since the lifecycle may end as soon as the object is gone.
		s.reportStandIn(o.Ref, "has no operator here, so a stand-in removed its finalizer %s.", prose.List(finalizers, "and"))
		return s.session.RemoveFinalizers(ctx, o, stall.IsThirdPartyFinalizer)
	})
}
