package observe

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/logbuffer"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// containerRun is one run of a container. A restart begins another.
type containerRun struct {
	record.Container
	containerID string
	// log is nil unless the log is being kept.
	log *logbuffer.Buffer
	// logStreamOpen is set while the log is being read, and logDone once no further attempt will be made to read it.
	logStreamOpen, logDone bool
}

// handlePod records what a pod's containers do, and starts to read the logs that are kept.
func (s *Session) handlePod(tracked *trackedObject) {
	pod := kube.As[corev1.Pod](tracked.object)
	// The log of a long-running workload is kept only if it crashes, unless there is no audit log to show its denials.
	runsToCompletion := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	keepAllLogs := runsToCompletion || kube.HookOf(tracked.object) != nil || !s.observer.audited || tracked.keepsLogs
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for _, state := range kube.StartedStates(status) {
			run := tracked.runOf(status.Name, state.ContainerID)
			run.Pod = string(pod.UID)
			run.Init = i < len(pod.Status.InitContainerStatuses)
			run.Image = imageOf(containers, status.Name)
			run.recordTermination(state.Terminated)

			crashed := run.ExitCode != 0 && tracked.deletionSeen.IsZero()
			hasLog := run.Mode != record.ModeSimulated && run.Reason != "StartError"
			if run.log == nil && hasLog && (keepAllLogs || crashed) {
				run.log = &logbuffer.Buffer{}
				s.observer.running.Go(func() { s.followLog(tracked, run) })
			}
		}
	}
}

// KeepLogs has the recording keep the logs of a long-running pod, from their start.
func (s *Session) KeepLogs(podUID string) {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	if pod := s.byUID[types.UID(podUID)]; pod != nil && !pod.keepsLogs {
		pod.keepsLogs = true
		s.handlePod(pod)
	}
}

func imageOf(containers []corev1.Container, name string) string {
	for _, c := range containers {
		if c.Name == name {
			return c.Image
		}
	}
	return ""
}

// recordTermination records how the container ended, the first time that a status shows it. end is nil while the container
// runs.
func (r *containerRun) recordTermination(end *corev1.ContainerStateTerminated) {
	if end == nil || !r.Finished.IsZero() {
		return
	}
	r.Finished = time.Now()
	r.ExitCode = int(end.ExitCode)
	r.Reason = end.Reason
	r.Message = end.Message
}

// runOf returns the containerRun with a container name and a container ID, and adds one if the pod has none yet.
func (t *trackedObject) runOf(name, containerID string) *containerRun {
	earlierRuns := 0
	for _, run := range t.runs {
		if run.Name != name {
			continue
		}
		if run.containerID == containerID {
			return run
		}
		earlierRuns++
	}
	run := &containerRun{
		Container:   record.Container{Name: name, Attempt: earlierRuns, Started: time.Now()},
		containerID: containerID,
	}
	switch {
	case strings.HasPrefix(containerID, cluster.SimulatedIDPrefix):
		run.Mode = record.ModeSimulated
	case strings.HasPrefix(containerID, cluster.ToolboxIDPrefix):
		run.Mode = record.ModeToolbox
	}
	t.runs = append(t.runs, run)
	return run
}
