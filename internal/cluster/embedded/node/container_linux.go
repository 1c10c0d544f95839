package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// container runs one container of a pod, including its restarts. Each time that the container is started counts as one attempt.
type container struct {
	*corev1.Container
	pod *pod
	// isInit is true for a container from spec.initContainers, which includes sidecars.
	isInit bool
	// started is closed, by markStarted, when the container has first started and passed its startup probe.
	started     chan struct{}
	markStarted func()

	// givenUp is set once the container has turned out to need a real cluster, and is to be simulated instead.
	givenUp bool

	// status and logs are guarded by pod.state.mu.
	status corev1.ContainerStatus
	// logs maps the container IDs of the last two attempts to their logs. A simulated attempt has nil.
	logs map[string]*logFile
}

func newContainer(p *pod, spec *corev1.Container, isInit bool) *container {
	c := &container{Container: spec, pod: p, isInit: isInit, started: make(chan struct{}), logs: map[string]*logFile{}}
	c.markStarted = sync.OnceFunc(func() { close(c.started) })
	waiting := &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	if len(p.Spec.InitContainers) > 0 {
		waiting.Reason = "PodInitializing"
	}
	c.status = corev1.ContainerStatus{
		Name:    spec.Name,
		Image:   spec.Image,
		Started: new(false),
		State:   corev1.ContainerState{Waiting: waiting},
	}
	return c
}

// isSidecar reports whether this is an init container that keeps running beside the main containers.
func (c *container) isSidecar() bool {
	return c.isInit && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// isSimulated reports whether the container's latest attempt is simulated. The caller must hold pod.state.mu.
func (c *container) isSimulated() bool {
	return strings.HasPrefix(c.status.ContainerID, cluster.SimulatedIDPrefix)
}

// countsForReadiness reports whether the pod is Ready only while this container is. That excludes plain init containers.
func (c *container) countsForReadiness() bool { return !c.isInit || c.isSidecar() }

// restartsAfter reports whether the restart policy has the container start again after it exits with the code.
func (c *container) restartsAfter(exitCode int32) bool {
	policy := c.pod.Spec.RestartPolicy
	restartsAlways := c.isSidecar() || (policy == corev1.RestartPolicyAlways && !c.isInit)
	restartsOnFailure := policy != corev1.RestartPolicyNever
	return restartsAlways || (restartsOnFailure && exitCode != 0)
}

// waitingError says why a container cannot be started yet, in the terms of the Waiting state in its status.
type waitingError struct{ reason, message string }

func (e *waitingError) Error() string { return e.message }

// run starts the container, and restarts it as its policy says, until it is done or ctx ends. It reports whether it succeeded.
func (c *container) run(ctx context.Context) bool {
	for attempt := 0; ; attempt++ {
		spec := c.waitForRunSpec(ctx)
		if spec == nil {
			return false
		}
		exitCode := c.runAttempt(ctx, spec, attempt)
		if c.givenUp && !spec.isSimulated() {
			continue
		}
		if ctx.Err() != nil || !c.restartsAfter(exitCode) {
			// To save requests, the status is not published here for a simulated container or for a pod's only container. In
			// those cases the pod publishes its status right afterwards.
			if !spec.isSimulated() && len(c.pod.containers()) > 1 {
				c.pod.publishStatus()
			}
			return exitCode == 0 && ctx.Err() == nil
		}
		c.pod.publishStatus()
		if !c.backOffRestart(ctx, attempt) {
			return false
		}
	}
}

// backOffRestart waits before a restart, and returns false if ctx ends first. As on a kubelet, the first
// restart has no back-off. The later ones wait 1 s, 2 s, 4 s and so on, where a kubelet begins at 10 s.
func (c *container) backOffRestart(ctx context.Context, attempt int) bool {
	if !sleep(ctx, 250*time.Millisecond) || attempt == 0 {
		return ctx.Err() == nil
	}
	delay := time.Second << min(attempt-1, 8)
	podName := c.pod.kubeletName()
	c.event(corev1.EventTypeWarning, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, podName))
	c.reportWaiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, c.Name, podName))
	return sleep(ctx, delay)
}

// waitForRunSpec retries newRunSpec until it succeeds, and meanwhile shows its error
// in the container's status. It returns nil if ctx ends first.
func (c *container) waitForRunSpec(ctx context.Context) *runSpec {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		spec, err := c.newRunSpec(ctx)
		if err == nil {
			return spec
		}
		if ctx.Err() != nil {
			break
		}
		waiting, ok := errors.AsType[*waitingError](err)
		if !ok {
			waiting = &waitingError{"CreateContainerConfigError", err.Error()}
		}
		if waiting.reason == reasonErrImagePull {
			c.backOffPull(ctx, waiting.message, attempt)
			continue
		}
		if attempt >= silentAttempts {
			c.event(corev1.EventTypeWarning, "Failed", "Error: "+waiting.message)
			c.reportWaiting(waiting.reason, waiting.message)
		}
		sleep(ctx, retryDelay(attempt))
	}
	return nil
}

// backOffPull reports a failed pull as a kubelet does, first as ErrImagePull and then as ImagePullBackOff, and waits.
func (c *container) backOffPull(ctx context.Context, message string, attempt int) {
	c.event(corev1.EventTypeWarning, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.Image, message))
	c.reportWaiting(reasonErrImagePull, message)
	if sleep(ctx, time.Second) {
		c.event(corev1.EventTypeNormal, "BackOff", fmt.Sprintf("Back-off pulling image %q", c.Image))
		c.reportWaiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: %s: %s", c.Image, reasonErrImagePull, message))
		sleep(ctx, 2*time.Second<<min(attempt, 7))
	}
}

// reportWaiting puts the container into the Waiting state, and publishes the pod's status.
func (c *container) reportWaiting(reason, message string) {
	c.pod.update(func() {
		c.setState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	})
	c.pod.publishStatus()
}

// setState changes the container's state, and marks it as neither started nor ready. The caller must hold pod.state.mu.
func (c *container) setState(next corev1.ContainerState) {
	if c.status.State.Terminated != nil {
		c.status.LastTerminationState = c.status.State
	}
	c.status.State = next
	c.status.Ready = false
	c.status.Started = new(false)
}

// containerAttempt is one start of a container.
type containerAttempt struct {
	spec *runSpec
	// number counts from 0, and so equals the container's restartCount.
	number int
	// result has the container ID and the start time from the beginning. The rest is filled in when the attempt ends.
	result *corev1.ContainerStateTerminated
}

// runAttempt runs or simulates the container once, and returns its exit code.
func (c *container) runAttempt(ctx context.Context, spec *runSpec, number int) int32 {
	result := &corev1.ContainerStateTerminated{ContainerID: spec.idPrefix + strings.ToLower(rand.Text()), StartedAt: metav1.Now()}
	current := containerAttempt{spec: spec, number: number, result: result}
	if spec.isSimulated() {
		c.setRunning(current, nil)
		c.simulate(ctx)
	} else if err := c.execute(ctx, current); err != nil {
		c.event(corev1.EventTypeWarning, "Failed", "Error: "+err.Error())
		result.ExitCode = 128
		result.Reason = "StartError"
		result.Message = err.Error()
	}
	result.FinishedAt = metav1.Now()
	if result.ExitCode == 0 {
		result.Reason = "Completed"
	} else if result.Reason == "" {
		result.Reason = "Error"
	}
	c.pod.update(func() {
		c.setState(corev1.ContainerState{Terminated: result})
		// A kubelet shows a plain init container as ready once it has succeeded.
		c.status.Ready = c.isInit && !c.isSidecar() && result.ExitCode == 0
	})
	return result.ExitCode
}

// setRunning puts an attempt into the container's status, together with its log, so that
// whoever sees the attempt can ask for the log. It removes the logs of all but the previous attempt.
func (c *container) setRunning(current containerAttempt, log *logFile) {
	c.pod.update(func() {
		c.setState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: current.result.StartedAt}})
		previousID := c.status.ContainerID
		for id, old := range c.logs {
			if id != previousID {
				old.remove()
				delete(c.logs, id)
			}
		}
		c.logs[current.result.ContainerID] = log
		c.status.ContainerID = current.result.ContainerID
		c.status.RestartCount = int32(current.number)
		if !current.spec.isSimulated() {
			c.status.ImageID = current.spec.image.ID
		}
	})
}

// simulate stands in for running the container. A container that would not be restarted after exit code 0, such as a Job's,
// succeeds at once. Any other container becomes ready, and stays ready until ctx ends.
func (c *container) simulate(ctx context.Context) {
	if !c.restartsAfter(0) {
		return
	}
	c.setStarted()
	c.setReady(true)
	if !c.isInit {
		c.pod.publishStatus()
	}
	<-ctx.Done()
}

func (c *container) setStarted() {
	c.pod.update(func() { c.status.Started = new(true) })
	c.markStarted()
}

func (c *container) setReady(ready bool) {
	c.pod.update(func() { c.status.Ready = ready && c.countsForReadiness() })
}

// event records a Kubernetes Event about this container.
func (c *container) event(eventType, reason, message string) {
	list := "containers"
	if c.isInit {
		list = "initContainers"
	}
	subject := &corev1.ObjectReference{
		APIVersion: "v1",
		Kind:       "Pod",
		Namespace:  c.pod.Namespace,
		Name:       c.pod.Name,
		UID:        c.pod.UID,
		FieldPath:  fmt.Sprintf("spec.%s{%s}", list, c.Name),
	}
	c.pod.nodes.events.Event(subject, eventType, reason, message)
}
