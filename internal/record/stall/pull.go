package stall

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// A pull that fails for a temporary reason is given up only when it has exceeded both of these limits.
const (
	// maxPullFailures is the number of failed attempts. A kubelet reaches it after about 70 s.
	maxPullFailures = 4
	// maxPullOutage is the time since the first attempt. It matters on a node that retries faster than a kubelet does.
	maxPullOutage = 30 * time.Second
)

// Pull is the download of an image that a pod still waits for.
type Pull struct {
	Pod   *observe.Object
	Image string
	Began time.Time
	// Active is set during an attempt, and not during the back-off between two attempts.
	Active bool

	failures int
	// refused is set if the last failure was the registry's answer, which another attempt would not change.
	refused bool
}

func (p Pull) maySucceed(now time.Time) bool {
	return !p.refused && (p.Active || p.failures < maxPullFailures || now.Sub(p.Began) <= maxPullOutage)
}

// Pulls returns the image pulls of the lifecycle's pods that may yet succeed.
func Pulls(v *observe.View) []Pull {
	if !slices.ContainsFunc(v.Events, func(event record.Event) bool { return event.Reason == "Pulling" }) {
		return nil
	}
	s := newSnapshot(v)
	var pulls []Pull
	for _, o := range v.Objects {
		if o.Is(kube.Pod) && isUnderTest(o) && o.Survived() && !o.Terminating() {
			pulls = append(pulls, s.unfinishedPulls(o)...)
		}
	}
	return slices.DeleteFunc(pulls, func(pull Pull) bool { return !pull.maySucceed(v.Now) })
}

// unfinishedPulls returns one pull for each image that a pod still waits for.
// It reads Events, because a pod's status shows neither a pull in progress nor how many have failed.
func (s *snapshot) unfinishedPulls(pod *observe.Object) []Pull {
	if !isPending(pod) {
		return nil
	}
	var pulls []Pull
	seen := map[string]bool{}
	for _, event := range s.eventsByUID[pod.UID] {
		// The message is: Pulling image "NAME"
		_, image, _ := strings.Cut(strings.TrimSuffix(event.Message, `"`), `"`)
		if event.Reason != "Pulling" || seen[image] {
			continue
		}
		seen[image] = true
		pull := Pull{Pod: pod, Image: image, Began: event.At}
		if finished := pull.readEvents(s.eventsByUID[pod.UID]); !finished {
			pulls = append(pulls, pull)
		}
	}
	return pulls
}

// readEvents fills in the state of a pull from its pod's Events, and reports whether the image has arrived.
func (p *Pull) readEvents(events []*record.Event) (finished bool) {
	attempts := 0
	var lastFailure time.Time
	for _, event := range events {
		switch {
		case !strings.Contains(event.Message, strconv.Quote(p.Image)):
		case event.Reason == "Pulling":
			attempts += max(event.Count, 1)
		case event.Reason == "Pulled", event.Reason == diagnose.ReasonNoImage:
			return true
		case strings.Contains(event.Message, "Failed to pull image"):
			p.failures += max(event.Count, 1)
			if !event.Last.Before(lastFailure) {
				lastFailure = event.Last
				p.refused = logline.PullFaultOf(event.Message) != logline.PullMayRecover
			}
		}
	}
	p.Active = attempts > p.failures
	return false
}

// pullIsHopeless reports whether one of a pod's images is not going to arrive. The obstacle is from the pod's status.
func (s *snapshot) pullIsHopeless(pod *observe.Object, obstacle *diagnose.Obstacle) bool {
	if obstacle.PullFault() != logline.PullMayRecover {
		return true
	}
	return slices.ContainsFunc(s.unfinishedPulls(pod), func(pull Pull) bool { return !pull.maySucceed(s.Now) })
}
