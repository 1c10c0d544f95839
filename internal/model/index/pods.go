package index

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Container is one attempt of one container.
type Container struct {
	*record.Container
	// Number counts from 1 in Recording.Containers.
	Number int
}

// PodSpec returns the pod that a workload runs, or nil for other kinds.
func (o *Object) PodSpec() *corev1.PodSpec {
	if o.spec == nil {
		o.spec = kube.PodSpec(o.Ref, o.State)
	}
	return o.spec
}

// Account returns the one that a workload's pods run as.
func (o *Object) ServiceAccount() record.Ref { return kube.ServiceAccountOf(o.Namespace, o.PodSpec()) }

// Ran reports whether any of a pod's containers was in a mode.
func (o *Object) RanInMode(mode record.Mode) bool {
	return slices.ContainsFunc(o.Containers, func(c Container) bool { return c.Mode == mode })
}

// Succeeded reports whether a Job or a Pod did in the end.
func (o *Object) Succeeded() bool {
	if o.Is(kube.Pod) {
		return kube.Decode[corev1.Pod](o.State).Status.Phase == corev1.PodSucceeded
	}
	job := kube.Decode[batchv1.Job](o.State)
	if kube.JobCondition(job, batchv1.JobComplete, batchv1.JobSuccessCriteriaMet) != nil {
		return true
	}
	return kube.JobCondition(job, batchv1.JobFailed) == nil && slices.ContainsFunc(o.Pods(), (*Object).Succeeded)
}

// Dismissed reports whether a pod, or what owns it, had been deleted by a time.
func (o *Object) DeletionBegunBy(at time.Time) bool {
	for ; o != nil; o = o.ParentObject {
		if o.EndedBy(at) {
			return true
		}
		if o.Link != record.LinkOwner {
			break
		}
	}
	return false
}

// AliveAt reports whether a pod certainly still had work to do at a time.
// Container.Finished is of no use here: on a busy machine it is late enough to
// put a pod's end after the cleanup that waited for it.
func (o *Object) AliveAt(at time.Time) bool {
	if o.Created.At.After(at) || o.DeletionBegunBy(at) {
		return false
	}
	state := kube.Decode[corev1.Pod](o.State)
	status := state.Status
	// A pod that is always restarted ends by its deletion, whose time is exact.
	endedByDeletion := state.Spec.RestartPolicy == corev1.RestartPolicyAlways && !o.Deleted.At.IsZero()
	if endedByDeletion || status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed {
		return true
	}
	for _, c := range status.ContainerStatuses {
		// The kubelet's times are rounded down, so they err on the safe side.
		if done := c.State.Terminated; done != nil && done.FinishedAt.After(at) {
			return true
		}
	}
	requests := o.Requests
	return len(requests) > 0 && requests[len(requests)-1].At.After(at)
}

// Crashes returns the attempts of a pod's containers that failed by themselves.
func (o *Object) Crashes() []Container {
	var all []Container
	for _, c := range o.Containers {
		if c.ExitCode == 0 || c.Reason == "ContainerStatusUnknown" {
			continue
		}
		// A Job's failure can be seen after Helm has deleted it for that, so there only a signal's code counts.
		signalled := (c.ExitCode == 137 || c.ExitCode == 143) && c.Reason != "OOMKilled"
		killed := (signalled || !kube.IsJobOrPod(o.TopOwner().Ref)) && !c.Finished.IsZero() && o.DeletionBegunBy(c.Finished)
		if !killed && !kube.IsNativeSidecar(o.PodSpec(), c.Name) {
			all = append(all, c)
		}
	}
	return all
}

// TimeOf falls back on the container's times for a line without one.
func (c Container) TimeOf(line record.Line) time.Time {
	switch {
	case !line.At.IsZero():
		return line.At
	case !c.Finished.IsZero():
		return c.Finished
	}
	return c.Started
}

// LastWords returns the number, from 1, of the line that best explains a failed
// container: its last error, or else its last line. It is 0 for an empty log.
func (c Container) FailureLine() int {
	last := 0
	for i := len(c.Log) - 1; i >= 0; i-- {
		if logline.Is(c.Log[i].Text) {
			return i + 1
		}
		if last == 0 && c.Log[i].Cut == 0 && strings.TrimSpace(c.Log[i].Text) != "" {
			last = i + 1
		}
	}
	return last
}

// RanInPart reports whether a pod's own program ran beside a simulated sidecar: as its first container, or as one that used the API.
func (o *Object) RanBesideSimulatedSidecar() bool {
	main := o.PodSpec().Containers
	return o.RanInMode(record.ModeSimulated) && slices.ContainsFunc(o.Containers, func(c Container) bool {
		return c.Mode == "" && !c.Init && (len(o.Requests) > 0 || len(main) > 0 && main[0].Name == c.Name)
	})
}
