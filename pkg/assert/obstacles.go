package assert

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// obstacle is a reason, other than its own program, why a pod does not run.
type obstacle struct {
	at              time.Time
	reason, message string
}

// obstacles returns what the statuses and Events say against an object, what it
// owns and its pods. Events count too because deleting a pod wipes its status.
func (v *view) obstacles(o *object) []obstacle {
	var all []obstacle
	for _, e := range v.events[o.UID] {
		if e.Warning && e.Reason != "BackOff" {
			all = append(all, obstacle{e.At, e.Reason, e.Message})
		}
	}
	if kindOf(o.Ref) == podKind {
		for _, raw := range []json.RawMessage{o.Before, o.State} {
			status := decode[corev1.Pod](raw).Status
			for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
				if w := c.State.Waiting; w != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, w.Reason) {
					all = append(all, obstacle{o.Created.At, w.Reason, w.Message})
				}
			}
			for _, c := range status.Conditions {
				if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
					all = append(all, obstacle{o.Created.At, "FailedScheduling", c.Message})
				}
			}
		}
	}
	for _, child := range o.children {
		if child.Link == record.LinkOwner || child.Link == record.LinkClaimTemplate {
			all = append(all, v.obstacles(child)...)
		}
	}
	return all
}

func (b obstacle) aboutImage() bool {
	return containsAny(b.reason+": "+b.message, "ErrImage", "ImagePullBackOff", "InvalidImageName", "Failed to pull image", "with pull policy of Never")
}

// wrongImage reports whether a registry, or the kubelet, said that there is no
// such image. Any other failure to pull is not known to be the chart's.
func (b obstacle) wrongImage() bool {
	text := strings.ToLower(b.reason + ": " + b.message)
	return b.aboutImage() && !networkError(text) && containsAny(text,
		"invalidimagename", ": not found", "manifest unknown", "manifest_unknown", "name_unknown", "repository does not exist")
}

// imageTrouble returns the most telling obstacle about an image that never came.
func (v *view) imageTrouble(o *object) (obstacle, bool) {
	var found obstacle
	for _, pod := range o.pods() {
		spec := podSpec(pod.Ref, pod.State)
		started := map[string]bool{}
		for _, c := range v.containers[pod.UID] {
			started[c.Name] = true
		}
		if len(started) > 0 && len(started) >= len(spec.Containers)+len(spec.InitContainers) {
			continue
		}
		for _, b := range v.obstacles(pod) {
			if b.wrongImage() {
				return b, true
			}
			if b.aboutImage() && len(b.message) >= len(found.message) {
				found = b
			}
		}
	}
	return found, found.reason != ""
}

// neverMade returns something that a workload's pods need and that neither the chart nor anyone else made, or nil.
func (v *view) neverMade(workload *object) *record.Ref {
	for _, pod := range workload.pods() {
		for _, n := range needs(pod.Namespace, podSpec(pod.Ref, pod.State)) {
			if !n.optional && !n.pull && len(v.lives[n.Ref]) == 0 && v.manifest(n.Ref) == nil {
				return &n.Ref
			}
		}
	}
	return nil
}

// crowdedOut returns why a pod never got a node, if a larger cluster would have had one for it.
func (v *view) crowdedOut(o *object) (obstacle, bool) {
	for _, pod := range o.pods() {
		if len(v.containers[pod.UID]) > 0 || podSpec(pod.Ref, pod.State).NodeName != "" {
			continue
		}
		for _, b := range v.obstacles(pod) {
			if b.reason == "FailedScheduling" && containsAny(b.message, "Insufficient ", "Too many pods", "anti-affinity", "topology spread", "free ports") {
				return b, true
			}
		}
	}
	return obstacle{}, false
}
