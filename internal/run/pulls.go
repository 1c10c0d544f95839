package run

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// awaitCalm waits until the pods have their images, and have done what they do at their start.
func (s *session) awaitCalm(ctx context.Context) {
	if s.Sync(ctx) != nil {
		return // the recording's own Sync tells
	}
	timeout, since, tell := s.log.options.Timeout, time.Now(), s.log.teller()
	s.await(ctx, timeout+controlPlanePatience, func(v *observe.View) bool {
		if pulls := stall.Pulls(v); slices.ContainsFunc(pulls, func(p stall.Pull) bool { return v.Now.Sub(p.Began) < timeout }) {
			since = v.Now
			tell("the pull of " + pulls[0].Image)
			return false
		}
		unrest := stall.Unrest(v, since)
		tell(unrest)
		return unrest == "" || v.Now.Sub(since) > controlPlanePatience
	})
	v := s.View()
	for _, p := range stall.Pulls(v) {
		// A pull that has failed tells of itself, and a CronJob's run never blocks a verdict.
		if p.Active && v.Now.Sub(p.Began) >= timeout && !v.Root(p.Pod).Is(kube.CronJob) {
			s.blockOn(v.Root(p.Pod).Ref, p.Image)
		}
	}
}

// mindPulls makes a call of an installer. If that runs out of time, and pulls took more than
// half of it, the chart is not to blame. They are noted meanwhile, since Helm may delete a failed hook.
func (s *session) mindPulls(ctx context.Context, detector *stall.Detector, call func() error) error {
	timeout, late := s.log.options.Timeout, map[record.Ref]string{}
	stop := background(ctx, func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-time.After(timeout / 2):
		}
		s.await(ctx, forever, func(v *observe.View) bool {
			for _, p := range stall.Pulls(v) {
				if p.Active && detector.Awaits(v, p.Pod) {
					late[v.Root(p.Pod).Ref] = p.Image
				}
			}
			return false
		})
	})
	err := call()
	if stop(); err != nil && time.Since(detector.Since) >= timeout {
		for _, ref := range slices.SortedFunc(maps.Keys(late), kube.CompareRefs) {
			s.blockOn(ref, late[ref])
		}
	}
	return err
}

func (s *session) blockOn(workload record.Ref, image string) {
	s.log.block(workload, "%s took too long to pull its image %s: pass a --timeout above %s, or load it with --load-image", workload, image, s.log.options.Timeout)
}
