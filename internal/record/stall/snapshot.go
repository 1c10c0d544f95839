package stall

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// snapshot is a view of the session, with the indexes that this package needs.
type snapshot struct {
	*observe.View
	// eventsByUID is keyed by the object that an Event is about.
	eventsByUID map[string][]*record.Event
	// requestsByPod is keyed by the UID of the pod that made a request.
	requestsByPod map[string][]record.Request
	// podsByRoot holds the lifecycle's pods, deleted ones included, by their topmost owner.
	podsByRoot map[*observe.Object][]*observe.Object
	// activePods are the lifecycle's pods that run a real program, or have no obstacle to starting one.
	activePods []*observe.Object
	// lastCreation is when the lifecycle last created an object other than a pod.
	lastCreation time.Time
}

func newSnapshot(v *observe.View) *snapshot {
	s := &snapshot{
		View:          v,
		eventsByUID:   map[string][]*record.Event{},
		requestsByPod: map[string][]record.Request{},
		podsByRoot:    map[*observe.Object][]*observe.Object{},
	}
	for i, event := range v.Events {
		s.eventsByUID[event.UID] = append(s.eventsByUID[event.UID], &v.Events[i])
	}
	for _, request := range v.Requests {
		s.requestsByPod[request.By.Pod] = append(s.requestsByPod[request.By.Pod], request)
	}
	for _, o := range v.Objects {
		if !isUnderTest(o) {
			continue
		}
		if !o.Is(kube.Pod) {
			s.lastCreation = latest(s.lastCreation, o.Created.At)
			continue
		}
		root := v.Root(o)
		s.podsByRoot[root] = append(s.podsByRoot[root], o)
		if o.Survived() && !Ended(o) && !o.Simulated() && s.obstacle(o) == nil {
			s.activePods = append(s.activePods, o)
		}
	}
	return s
}

// activePodsBesides returns all active pods except those of the given workload.
func (s *snapshot) activePodsBesides(workload *observe.Object) []*observe.Object {
	return slices.DeleteFunc(slices.Clone(s.activePods), func(pod *observe.Object) bool { return s.Root(pod) == workload })
}

// hasWorkAhead reports whether an active pod has yet to start, or is a Job's and so has not finished its work.
func (s *snapshot) hasWorkAhead(pod *observe.Object) bool {
	return len(pod.Attempts) == 0 || s.Root(pod).Is(kube.Job)
}

// isUnderTest reports whether an object came from the lifecycle, and is not one of the harness's fixtures.
func isUnderTest(o *observe.Object) bool { return o.FromLifecycle() && !o.IsFixture() }

func phaseOf(o *observe.Object) string { return kube.Field(o.Live, "status", "phase") }

func isPending(pod *observe.Object) bool { return phaseOf(pod) == string(corev1.PodPending) }

func isReady(pod *observe.Object) bool { return kube.PodReady(kube.As[corev1.Pod](pod.Live)) }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
