package stall

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// scene is a view with the indexes that a diagnosis needs.
type scene struct {
	*observe.View
	// events and warnings are by the UID that they are about.
	events, warnings map[string][]record.Event
	requests         map[string][]record.Request
	// pods are the pods under each root, gone ones included.
	pods map[*observe.Object][]*observe.Object
	// able are the pods that really run, or soon may.
	able         []*observe.Object
	lastCreation time.Time
}

func newScene(v *observe.View) *scene {
	s := &scene{View: v, events: map[string][]record.Event{}, warnings: map[string][]record.Event{}, requests: map[string][]record.Request{}, pods: map[*observe.Object][]*observe.Object{}}
	for _, event := range v.Events {
		if s.events[event.UID] = append(s.events[event.UID], event); event.Warning {
			s.warnings[event.UID] = append(s.warnings[event.UID], event)
		}
	}
	for _, request := range v.Requests {
		s.requests[request.By.Pod] = append(s.requests[request.By.Pod], request)
	}
	for _, o := range v.Objects {
		if !o.FromLifecycle() || o.IsFixture() {
			continue
		}
		if o.Is(kube.Pod) {
			s.pods[v.Root(o)] = append(s.pods[v.Root(o)], o)
		} else if o.Created.At.After(s.lastCreation) {
			s.lastCreation = o.Created.At
		}
	}
	for _, pods := range s.pods {
		for _, pod := range pods {
			if pod.Survived() && !Ended(pod) && !pod.Simulated() && s.obstacle(pod) == "" {
				s.able = append(s.able, pod)
			}
		}
	}
	return s
}

// missing matches an object that a controller or the kubelet could not find.
var missing = regexp.MustCompile(`(?i)(serviceaccount|configmap|secret)s? "([^"]+)" not found`)

var kindsByName = map[string]string{"serviceaccount": "ServiceAccount", "configmap": "ConfigMap", "secret": "Secret"}

// obstacle returns what keeps an object from starting, or "".
func (s *scene) obstacle(o *observe.Object) string {
	cause := ""
	switch {
	case o.Is(kube.Pod):
		cause = s.podObstacle(o)
	case o.Is(kube.PVC):
		if kube.Field(o.Live, "status", "phase") == string(corev1.ClaimPending) {
			cause = s.claimObstacle(o)
		}
	default:
		// A refusal is over once a pod has been created since.
		for _, event := range s.warnings[o.UID] {
			created := slices.ContainsFunc(s.pods[s.Root(o)], func(pod *observe.Object) bool { return pod.Created.At.After(event.Last.Add(-time.Second)) })
			if event.Reason == "FailedCreate" && !created && prose.Mentions(event.Message, "forbidden", "is invalid") {
				cause = event.Message
			}
		}
	}
	// Controllers retry slowly, so their complaint may be out of date.
	if m := missing.FindStringSubmatch(cause); m != nil && s.Exists(record.Ref{Kind: kindsByName[strings.ToLower(m[1])], Namespace: o.Namespace, Name: m[2]}) {
		return ""
	}
	return cause
}

var permanentWaits = []string{"CreateContainerConfigError", "CreateContainerError", "InvalidImageName", "ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff"}

func (s *scene) podObstacle(o *observe.Object) string {
	pod := kube.As[corev1.Pod](o.Live)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && slices.Contains(permanentWaits, waiting.Reason) {
			return waiting.Reason + ": " + waiting.Message
		}
	}
	for _, condition := range pod.Status.Conditions {
		// A claim that is yet to be bound has its own obstacle, if any.
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable && pod.Spec.NodeName == "" && !s.claimsPending(pod) {
			return "it cannot be scheduled: " + condition.Message
		}
	}
	if pod.Status.Phase == corev1.PodPending && len(o.Attempts) == 0 {
		return s.warning(o, "FailedMount", "not found", "non-existent")
	}
	return ""
}

// claimObstacle returns why a Pending claim stays so, or "".
func (s *scene) claimObstacle(claim *observe.Object) string {
	cause := ""
	for _, event := range s.Events {
		switch {
		case event.UID != claim.UID:
		// A provisioner tries again after any failure, and only some are plainly for good.
		case event.Reason == kube.ReasonProvisioningFailed && (event.Count > 1 || prose.Mentions(event.Message, "not found", "support")):
			cause = event.Message
		case event.Reason == kube.ReasonWaitForFirstConsumer && claim.Parent == "" && !s.wanted(claim):
			return kube.NoPodMounts
		}
	}
	return cause
}

// wanted reports whether a pod mounts a claim, or a workload is about to make one that does.
func (s *scene) wanted(claim *observe.Object) bool {
	return slices.ContainsFunc(s.Objects, func(o *observe.Object) bool {
		if !o.Survived() || o.Is(kube.CronJob) {
			return false
		}
		pod := kube.PodTemplate(o.Live)
		return pod != nil && kube.MountsPVC(o.Namespace, &pod.Spec, claim.Ref)
	})
}

// claimsPending reports whether a pod waits for a claim that a provisioner is at work on.
func (s *scene) claimsPending(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.PersistentVolumeClaim == nil {
			return false
		}
		claim := s.Last(kube.RefTo(kube.PVC, pod.Namespace, volume.PersistentVolumeClaim.ClaimName))
		return claim != nil && claim.Survived() && !claim.Terminating() && kube.Field(claim.Live, "spec", "storageClassName") != "" &&
			s.obstacle(claim) == "" && s.Now.Sub(claim.Created.At) < foreign && (kube.Field(claim.Live, "status", "phase") != string(corev1.ClaimBound) || s.Now.Sub(claim.Changed) < likely)
	})
}

// warning returns an object's last warning of a reason that has one of the phrases.
func (s *scene) warning(o *observe.Object, reason string, phrases ...string) string {
	for _, event := range slices.Backward(s.warnings[o.UID]) {
		if event.Reason == reason && prose.Mentions(event.Message, phrases...) {
			return event.Message
		}
	}
	return ""
}
