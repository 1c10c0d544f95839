package index

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Obstacle is a reason, other than its own program, why a pod does not run.
type Obstacle struct {
	At              time.Time
	Reason, Message string
}

// Obstacles returns what the statuses and Events say against an object, what it
// owns and its pods. Events count too because deleting a pod wipes its status.
func (o *Object) Obstacles() []Obstacle {
	var all []Obstacle
	for _, e := range o.Events {
		if e.Warning && e.Reason != "BackOff" && e.Reason != "UnexpectedJob" {
			all = append(all, Obstacle{e.At, e.Reason, e.Message})
		}
	}
	if o.Is(kube.Pod) {
		for _, raw := range []json.RawMessage{o.Before, o.State} {
			status := kube.Decode[corev1.Pod](raw).Status
			for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
				if w := c.State.Waiting; w != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, w.Reason) {
					all = append(all, Obstacle{o.Created.At, w.Reason, w.Message})
				}
			}
			for _, c := range status.Conditions {
				if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
					all = append(all, Obstacle{o.Created.At, "FailedScheduling", c.Message})
				}
			}
		}
	}
	for _, child := range o.Children {
		if child.Link == record.LinkOwner || child.Link == record.LinkClaimTemplate {
			all = append(all, child.Obstacles()...)
		}
	}
	return all
}

// AboutImage reports whether it is the want of an image.
func (b Obstacle) AboutImage() bool {
	return prose.Mentions(b.Reason+": "+b.Message, "ErrImage", "ImagePullBackOff", "InvalidImageName", "Failed to pull image", "with pull policy of Never")
}

// WrongImage reports whether a registry, or the kubelet, said that there is no
// such image. Any other failure to pull is not known to be the chart's.
func (b Obstacle) WrongImage() bool {
	return b.AboutImage() && b.PullFault() == logline.NoSuchImage
}

// PullFault says why an image did not come.
func (b Obstacle) PullFault() logline.PullFault { return logline.Pull(b.Reason + ": " + b.Message) }

var formatError = regexp.MustCompile(`^exec (/\S+): exec format error$`)

// foreignProgram returns how a kubelet shows an image of another platform, which
// it pulls all the same. A program on a volume is the chart's, and lacks its "#!".
func (o *Object) foreignProgram() (Obstacle, bool) {
	spec := o.PodSpec()
	for _, c := range o.Containers {
		if len(c.Log) != 1 || c.ExitCode == 0 {
			continue
		}
		m := formatError.FindStringSubmatch(strings.TrimSpace(c.Log[0].Text))
		if m != nil && !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(own corev1.Container) bool {
			return own.Name == c.Name && slices.ContainsFunc(own.VolumeMounts, func(v corev1.VolumeMount) bool { return strings.HasPrefix(m[1], v.MountPath) })
		}) {
			return Obstacle{c.Started, "Failed", m[0]}, true
		}
	}
	return Obstacle{}, false
}

// ImageTrouble returns the most telling obstacle about an image that never came.
func (o *Object) ImageObstacle() (Obstacle, bool) {
	var found Obstacle
	for _, pod := range o.Pods() {
		if b, foreign := pod.foreignProgram(); foreign {
			return b, true
		}
		spec := pod.PodSpec()
		started := map[string]bool{}
		for _, c := range pod.Containers {
			started[c.Name] = true
		}
		if len(started) > 0 && len(started) >= len(spec.Containers)+len(spec.InitContainers) {
			continue
		}
		for _, b := range pod.Obstacles() {
			if b.WrongImage() {
				return b, true
			}
			if b.AboutImage() && cmp.Or(cmp.Compare(b.PullFault(), found.PullFault()), len(b.Message)-len(found.Message)) >= 0 {
				found = b
			}
		}
	}
	return found, found.Reason != ""
}

// CrowdedOut returns why a pod never got a node, if a larger or another cluster would have had one for it.
func (o *Object) NoSuitableNode() (Obstacle, bool) {
	for _, pod := range o.Pods() {
		if len(pod.Containers) > 0 || pod.PodSpec().NodeName != "" {
			continue
		}
		for _, b := range pod.Obstacles() {
			if b.Reason == "FailedScheduling" && prose.Mentions(b.Message, "Insufficient ", "Too many pods", "anti-affinity", "topology spread", "free ports", "node affinity/selector") {
				return b, true
			}
		}
	}
	return Obstacle{}, false
}

// NeverMade returns something that a workload's pods need and that neither the chart nor anyone else made, or nil.
func (rel *Release) MissingDependency(workload *Object) *record.Ref {
	if workload.PodSpec() != nil && len(workload.Pods()) == 0 {
		if account := workload.ServiceAccount(); account.Name != kube.DefaultServiceAccount && len(rel.Objects.AllNamed(account)) == 0 && rel.Manifests.Get(account) == nil {
			return &account
		}
	}
	for _, pod := range workload.Pods() {
		for _, n := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			if !n.Optional && !n.PullSecret && len(rel.Objects.AllNamed(n.Ref)) == 0 && rel.Manifests.Get(n.Ref) == nil {
				return &n.Ref
			}
		}
	}
	return nil
}
