package analysis

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// NeverReady reports whether a workload or a PVC was still not ready when the uninstall began.
func NeverReady(o *index.Object) bool {
	if o.Is(kube.PVC) {
		return kube.Decode[corev1.PersistentVolumeClaim](o.InstalledState()).Status.Phase == corev1.ClaimPending
	}
	if !kube.IsWorkload(o.Ref) || o.Is(kube.CronJob) || kube.IsJobOrPod(o.Ref) && o.Succeeded() {
		return false
	}
	pods := o.Pods()
	if len(pods) == 0 {
		// A DaemonSet that selects no node counts as ready.
		return !o.Is(kube.DaemonSet) && !WantsNoPods(o)
	}
	return slices.ContainsFunc(pods, func(pod *index.Object) bool {
		return !kube.PodReady(kube.Decode[corev1.Pod](pod.InstalledState()))
	})
}

// WantsNoPods reports whether a workload is scaled to zero, paused or suspended.
func WantsNoPods(workload *index.Object) bool {
	spec := kube.Decode[struct {
		Spec struct {
			Replicas, Parallelism *int
			Paused, Suspend       bool
		}
	}](workload.State).Spec
	wanted := cmp.Or(spec.Replicas, spec.Parallelism)
	return spec.Paused || spec.Suspend || wanted != nil && *wanted == 0
}

// UnavailableImage returns why a workload's image could not be pulled, unless the chart is known to name a wrong image.
func UnavailableImage(workload *index.Object) (obstacle diagnose.Obstacle, found bool) {
	obstacle, found = workload.ImageObstacle()
	return obstacle, found && !obstacle.WrongImage()
}

// WhatClusterLacked returns the message which shows that the test cluster lacked something for a workload: its image, a
// suitable node or a network. It returns "" if the cluster lacked nothing.
func WhatClusterLacked(rel *index.Release, workload *index.Object) string {
	if obstacle, found := UnavailableImage(workload); found {
		return cmp.Or(obstacle.Message, obstacle.Reason)
	}
	if obstacle, found := workload.NoSuitableNode(); found {
		return obstacle.Message
	}
	return MissingFromEmbeddedCluster(rel, workload)
}

// MissingFromEmbeddedCluster returns the node's message, or the line of a workload's log, which shows that it needs a network,
// a real node or its own image, on a cluster that has none of them. It returns "" if there is no such text. A container that
// was then simulated does not count, since nothing has to wait for it.
func MissingFromEmbeddedCluster(rel *index.Release, workload *index.Object) string {
	if rel.Environment.Capabilities.ServiceNetwork {
		return ""
	}
	for _, pod := range workload.Pods() {
		if line := missingByLog(pod); line != "" {
			return line
		}
		if event := pod.LastEvent(diagnose.ReasonNeedsRealCluster); event != nil && NeverReady(workload) {
			return event.Message
		}
		if slices.ContainsFunc(pod.Requests, CallsKubelet) && NeverReady(workload) {
			return "it called a kubelet"
		}
	}
	return ""
}

func missingByLog(pod *index.Object) string {
	for _, container := range pod.Containers {
		if pod.EndedUpSimulated(container.Name) {
			continue
		}
		if line := MissingFromImage(container); line != "" && container.Mode == record.ModeToolbox {
			return line
		}
		if i := slices.IndexFunc(container.Log, func(line record.Line) bool { return logline.IsNetworkFailure(line.Text) }); i >= 0 {
			return container.Log[i].Text
		}
	}
	return ""
}

// CallsKubelet reports whether a request was permitted, and had the API server connect to a kubelet, a pod or a Service.
func CallsKubelet(r *record.Request) bool {
	return r.Code != http.StatusForbidden && slices.Contains([]string{"exec", "attach", "proxy", "portforward"}, r.Subresource)
}

// MissingFromImage returns the line with which a container says that a program or a file is not in its image, or "".
func MissingFromImage(container index.Container) string {
	failed := container.ExitCode != 0
	if failed && CouldNotStart(container) {
		return container.Message
	}
	for _, line := range container.Log {
		if logline.Classify(line.Text) == logline.NoCommand || failed && strings.Contains(line.Text, "No such file or directory") {
			return line.Text
		}
	}
	return ""
}

// CouldNotStart reports whether the container runtime failed to start a container's program.
func CouldNotStart(container index.Container) bool {
	return container.Reason == "StartError" || container.Reason == "ContainerCannotRun"
}

// AddCrash adds the evidence of the first of a container's crashes to a draft.
func AddCrash(draft *finding.Draft, crashes []index.Container) {
	first := crashes[0]
	draft.Where.Container = first.Number
	draft.Where.Line = first.FailureLine()
	draft.AddEvent(first.Finished, "container %s exited %d%s", first.Name, first.ExitCode, describe.Repeats(len(crashes)))
	if draft.Where.Line > 0 {
		draft.AddFact("it said: %s", describe.LogLine(first.Log[draft.Where.Line-1].Text))
	}
}

// AddObstacle adds the evidence of what kept a pod from running to a draft.
func AddObstacle(draft *finding.Draft, obstacle diagnose.Obstacle) {
	draft.AddEvent(obstacle.At, "%s: %s", obstacle.Reason, prose.Brief(obstacle.Message))
}

// SucceededLater reports whether a failed request was repeated successfully by one of the later requests.
func SucceededLater(failed *record.Request, later []*record.Request) bool {
	return slices.ContainsFunc(later, func(r *record.Request) bool {
		return r.Code < http.StatusMultipleChoices && r.Name == failed.Name && index.PermissionFor(r) == index.PermissionFor(failed)
	})
}
