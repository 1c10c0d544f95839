package session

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

// WaitForIdle waits until the pods have their images, and have made the requests that they make when they start.
func (s *Session) WaitForIdle(ctx context.Context) {
	if s.Sync(ctx) != nil {
		return // the Sync at the end of the lifecycle reports the error
	}
	since := time.Now()
	waitingFor := s.Log.WaitReporter()
	s.Await(ctx, s.Timeout+ControlPlaneTimeout, func(view *observe.View) bool {
		pulls := stall.Pulls(view)
		if slices.ContainsFunc(pulls, func(pull stall.Pull) bool { return view.Now.Sub(pull.Began) < s.Timeout }) {
			since = view.Now
			waitingFor("the pull of " + pulls[0].Image)
			return false
		}
		activity := stall.AwaitedActivity(view, since)
		waitingFor(activity)
		return activity == "" || view.Now.Sub(since) > ControlPlaneTimeout
	})
	view := s.View()
	for _, pull := range stall.Pulls(view) {
		// A pull that has failed is reported by the checks, and a slow pull for a CronJob never makes the run inconclusive.
		workload := view.Root(pull.Pod)
		if pull.Active && view.Now.Sub(pull.Began) >= s.Timeout && !workload.Is(kube.CronJob) {
			s.recordSlowPull(workload.Ref, pull.Image)
		}
	}
}

// WatchImagePulls runs a call of an installer. If the call times out and image pulls took more than half of its time,
// the run is inconclusive and the chart is not blamed. The pulls are noted during the call, since Helm may delete a failed hook.
func (s *Session) WatchImagePulls(ctx context.Context, detector *stall.Detector, call func() error) error {
	slowImages := map[record.Ref]string{}
	stop := Background(ctx, func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-time.After(s.Timeout / 2):
		}
		s.Follow(ctx, func(view *observe.View) {
			for _, pull := range stall.Pulls(view) {
				if pull.Active && detector.Awaits(view, pull.Pod) {
					slowImages[view.Root(pull.Pod).Ref] = pull.Image
				}
			}
		})
	})
	err := call()
	stop()
	if err != nil && time.Since(detector.Since) >= s.Timeout {
		for _, workload := range slices.SortedFunc(maps.Keys(slowImages), kube.CompareRefs) {
			s.recordSlowPull(workload, slowImages[workload])
		}
	}
	return err
}

func (s *Session) recordSlowPull(workload record.Ref, image string) {
	s.Log.ClusterFailure(workload, "%s took too long to pull its image %s: pass a --timeout above %s, or load it with --load-image",
		workload, image, s.Timeout)
}
