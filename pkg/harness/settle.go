package harness

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/stall"
)

const (
	// controlPlanePatience bounds a wait for what the control plane is sure to do.
	controlPlanePatience = 100 * time.Second
	pollInterval         = 50 * time.Millisecond
	forever              = time.Duration(math.MaxInt64)
)

// awaitCalm waits until the running pods have done what they do at their start.
func (l *lifecycle) awaitCalm(ctx context.Context) {
	if l.session.Sync(ctx) != nil {
		return // the recording's own Sync tells
	}
	since := time.Now()
	l.await(ctx, controlPlanePatience, func(v *observe.View) bool { return stall.Calm(v, since) })
}

// awaitCollector waits until the garbage collector knows each new custom resource
// that owns or is owned. Before that it would leave their children behind.
func (l *lifecycle) awaitCollector(ctx context.Context) {
	var unknown *observe.Resource
	known := l.await(ctx, controlPlanePatience, func(v *observe.View) bool {
		for _, o := range v.Objects {
			for _, uid := range o.Owners() {
				owner := v.ByUID(string(uid))
				if owner == nil || !o.Ours() || !o.Survived() {
					continue
				}
				for _, unknown = range []*observe.Resource{o.Resource, owner.Resource} {
					if !l.stage.observer.Collected(unknown) {
						return false
					}
				}
			}
		}
		return true
	})
	if !known && ctx.Err() == nil {
		l.block("the garbage collector did not learn of %s in %s", unknown.GroupResource(), controlPlanePatience)
	}
}

// settle waits until nothing more is going to go.
func (l *lifecycle) settle(ctx context.Context) error {
	began := time.Now()
	nudged := map[string]time.Time{}
	var slow []*observe.Object
	settled := func(v *observe.View) bool {
		rest := stall.Pending(v)
		idle := min(v.Now.Sub(rest.Progress), v.Now.Sub(began))
		slow = nil
		switch {
		case len(rest.All()) == 0:
			// An operator that is still there may be about to clean up after the release.
			return stall.Calm(v, began) || idle > stall.Stuck
		case len(rest.Held) > 0 && len(rest.Leaving) == 0:
			return idle > stall.Stuck
		case idle > controlPlanePatience:
			slow = slices.Concat(rest.Leaving, rest.Enclosing)
			return true
		}
		l.nudgeCRDs(ctx, v, rest.Enclosing, nudged)
		return false
	}
	// A view that looks settled counts only if it still does once the watches have caught up.
	for {
		if err := l.session.Sync(ctx); err != nil {
			return err
		}
		if settled(l.session.View()) {
			break
		}
		l.await(ctx, forever, settled)
	}
	if len(slow) > 0 {
		l.block("the control plane had not removed %s after %s", slow[0], controlPlanePatience)
	}
	return nil
}

// nudgeCRDs touches the deleted CRDs that stand still. The API server drops a
// CRD's cleanup when one of its status updates meets a conflict, and picks it up
// again only at the next change or after five minutes.
func (l *lifecycle) nudgeCRDs(ctx context.Context, v *observe.View, terminating []*observe.Object, nudged map[string]time.Time) {
	const still = time.Second
	for _, o := range terminating {
		if o.Is(kube.CRD) && v.Now.Sub(o.Changed) > still && v.Now.Sub(nudged[o.UID]) > still {
			nudged[o.UID] = v.Now
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"lifecycle.test/nudge":"%d"}}}`, v.Now.UnixNano())
			_, err := l.dynamic.Resource(o.Resource.GVR()).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			l.debugf("nudged %s: %v", o, err)
		}
	}
}
