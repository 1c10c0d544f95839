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

// The exit codes of a container that a signal ended.
const (
	exitSIGKILL = 137
	exitSIGTERM = 143
)

// Container is one attempt of a container: the time from one start to its exit. A container that restarts has several
// attempts.
type Container struct {
	*record.Container
	// Number is its position in Recording.Containers, counted from 1.
	Number int
}

// TimeOf returns when a line of the container's log was written. For a line without a time it returns
// when the container finished, or else when it started.
func (c Container) TimeOf(line record.Line) time.Time {
	switch {
	case !line.At.IsZero():
		return line.At
	case !c.Finished.IsZero():
		return c.Finished
	}
	return c.Started
}

// FailureLine returns the number, counted from 1, of the log line that best explains why the container failed:
// its last error, or else its last line with text. It returns 0 for an empty log.
func (c Container) FailureLine() int {
	lastWithText := 0
	for i, line := range slices.Backward(c.Log) {
		if logline.IsError(line.Text) {
			return i + 1
		}
		if lastWithText == 0 && line.Cut == 0 && strings.TrimSpace(line.Text) != "" {
			lastWithText = i + 1
		}
	}
	return lastWithText
}

// PodSpec returns the spec of a pod or of a workload's pods. It returns nil for other kinds.
func (o *Object) PodSpec() *corev1.PodSpec {
	if o.podSpec == nil {
		o.podSpec = kube.PodSpec(o.Ref, o.State)
	}
	return o.podSpec
}

// ServiceAccount returns the ServiceAccount that a pod, or a workload's pods, run as.
func (o *Object) ServiceAccount() record.Ref { return kube.ServiceAccountOf(o.Namespace, o.PodSpec()) }

// RanInMode reports whether any of a pod's containers ran in a mode, such as in the toolbox.
func (o *Object) RanInMode(mode record.Mode) bool {
	return slices.ContainsFunc(o.Containers, func(c Container) bool { return c.Mode == mode })
}

// EndedUpSimulated reports whether a pod's container was simulated, from the start or once the cluster had given up on it.
func (o *Object) EndedUpSimulated(name string) bool {
	return slices.ContainsFunc(o.Containers, func(c Container) bool { return c.Name == name && c.Mode == record.ModeSimulated })
}

// LastEvent returns the latest Event about the object that has one of the reasons, or nil.
func (o *Object) LastEvent(reasons ...string) *record.Event {
	for _, event := range slices.Backward(o.Events) {
		if slices.Contains(reasons, event.Reason) {
			return event
		}
	}
	return nil
}

// RanBesideSimulatedSidecar reports whether a pod's main program really ran, although another container was simulated.
// The main program is taken to be the first container, or any real one if the pod used the API.
func (o *Object) RanBesideSimulatedSidecar() bool {
	declared := o.PodSpec().Containers
	return o.RanInMode(record.ModeSimulated) && slices.ContainsFunc(o.Containers, func(c Container) bool {
		reallyRan := c.Mode == "" && !c.Init && !o.EndedUpSimulated(c.Name)
		isFirst := len(declared) > 0 && declared[0].Name == c.Name
		return reallyRan && (isFirst || len(o.Requests) > 0)
	})
}

// Succeeded reports whether a Job or a Pod succeeded in the end.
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

// DeletionBegunBy reports whether the object, or one of its owners, had been deleted at or before a time.
func (o *Object) DeletionBegunBy(at time.Time) bool {
	if o == nil {
		return false
	}
	return o.EndedBy(at) || o.Link == record.LinkOwner && o.ParentObject.DeletionBegunBy(at)
}

// AliveAt reports whether a pod certainly still had work to do at a time.
//
// It does not use Container.Finished, which is when the recorder first saw that the container had exited. On a busy machine
// that can be so late that the pod seems to outlive a cleanup which in fact waited for it.
func (o *Object) AliveAt(at time.Time) bool {
	if o.Created.At.After(at) || o.DeletionBegunBy(at) {
		return false
	}
	pod := kube.Decode[corev1.Pod](o.State)
	// A pod that is always restarted ends only by its deletion, whose time is exact and was checked above.
	endedByDeletion := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && !o.Deleted.At.IsZero()
	neverEnded := pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
	if endedByDeletion || neverEnded {
		return true
	}
	for _, status := range pod.Status.ContainerStatuses {
		// The kubelet rounds its times down, so the container really ended no earlier than this.
		if terminated := status.State.Terminated; terminated != nil && terminated.FinishedAt.After(at) {
			return true
		}
	}
	return len(o.Requests) > 0 && o.Requests[len(o.Requests)-1].At.After(at)
}

// Crashes returns the attempts of a pod's containers that failed by themselves, rather than being killed with the pod.
func (o *Object) Crashes() []Container {
	var crashes []Container
	for _, c := range o.Containers {
		failed := c.ExitCode != 0 && c.Reason != "ContainerStatusUnknown"
		if failed && !o.killedByDeletion(c) && !o.EndedUpSimulated(c.Name) && !kube.IsNativeSidecar(o.PodSpec(), c.Name) {
			crashes = append(crashes, c)
		}
	}
	return crashes
}

// killedByDeletion reports whether a container ended because its pod was deleted.
func (o *Object) killedByDeletion(c Container) bool {
	if c.Finished.IsZero() || !o.DeletionBegunBy(c.Finished) {
		return false
	}
	// Helm deletes a Job because it failed, and the recorder may see the failure only after the deletion. So for a Job or a
	// bare Pod, only the exit code shows whether the container was killed.
	endedBySignal := (c.ExitCode == exitSIGKILL || c.ExitCode == exitSIGTERM) && c.Reason != "OOMKilled"
	return endedBySignal || !kube.IsJobOrPod(o.TopOwner().Ref)
}
