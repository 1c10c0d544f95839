package stall

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// pullAttempts is how often a pull may fail that might work the next time. A kubelet needs 70 s for them.
	pullAttempts = 4
	// outage is how long such a pull may go on failing, on a node that tries more often.
	outage = 30 * time.Second
)

// Pull is the fetching of an image that a pod still waits for.
type Pull struct {
	Pod   *observe.Object
	Image string
	Began time.Time
	// Active is set during an attempt, and not between two.
	Active   bool
	failures int
	// final is set if the last failure was the registry's answer.
	final bool
}

// hopeful reports whether the image may yet come.
func (p Pull) hopeful(now time.Time) bool {
	return !p.final && (p.Active || p.failures < pullAttempts || now.Sub(p.Began) <= outage)
}

// Pulls returns those of the lifecycle's pods that may yet succeed.
func Pulls(v *observe.View) []Pull {
	if !slices.ContainsFunc(v.Events, func(e record.Event) bool { return e.Reason == "Pulling" }) {
		return nil
	}
	s := newScene(v)
	var all []Pull
	for _, o := range v.Objects {
		if o.Is(kube.Pod) && o.FromLifecycle() && !o.IsFixture() && o.Survived() && !o.Terminating() {
			all = append(all, slices.DeleteFunc(s.pulls(o), func(p Pull) bool { return !p.hopeful(v.Now) })...)
		}
	}
	return all
}

// pulls reads a pod's Events, since its status shows neither a pull under way nor how many failed.
func (s *scene) pulls(o *observe.Object) []Pull {
	events := s.events[o.UID]
	var all []Pull
	for _, began := range events {
		_, image, _ := strings.Cut(strings.TrimSuffix(began.Message, `"`), `"`)
		if began.Reason != "Pulling" || slices.ContainsFunc(all, func(p Pull) bool { return p.Image == image }) {
			continue
		}
		p := Pull{Pod: o, Image: image, Began: began.At}
		var attempts int
		var failed time.Time
		pulled := false
		for _, e := range events {
			switch {
			case !strings.Contains(e.Message, `"`+image+`"`):
			case e.Reason == "Pulling":
				attempts += max(e.Count, 1)
			case e.Reason == "Pulled":
				pulled = true
			case strings.Contains(e.Message, "Failed to pull image"):
				if p.failures += max(e.Count, 1); !e.Last.Before(failed) {
					failed, p.final = e.Last, logline.Pull(e.Message) != logline.PullMayPass
				}
			}
		}
		if p.Active = attempts > p.failures; !pulled && kube.Field(o.Live, "status", "phase") == string(corev1.PodPending) {
			all = append(all, p)
		}
	}
	return all
}

// pullIsLost reports whether one of a pod's images is not going to come. The cause is from its status.
func (s *scene) pullIsLost(o *observe.Object, cause string) bool {
	return logline.Pull(cause) != logline.PullMayPass || slices.ContainsFunc(s.pulls(o), func(p Pull) bool { return !p.hopeful(s.Now) })
}
