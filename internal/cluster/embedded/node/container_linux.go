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
)

// container is the life of one container of a pod, over all its attempts.
type container struct {
	*corev1.Container
	pod  *pod
	init bool
	// started is closed when the container has first started, and passed its startup probe.
	started     chan struct{}
	markStarted func()

	status corev1.ContainerStatus
	// logs has the last two attempts, by container ID.
	logs map[string]*logFile
}

func newContainer(p *pod, spec *corev1.Container, init bool) *container {
	c := &container{Container: spec, pod: p, init: init, started: make(chan struct{}), logs: map[string]*logFile{}}
	c.markStarted = sync.OnceFunc(func() { close(c.started) })
	waiting := &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	if len(p.Spec.InitContainers) > 0 {
		waiting.Reason = "PodInitializing"
	}
	c.status = corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false), State: corev1.ContainerState{Waiting: waiting}}
	return c
}

func (c *container) isSidecar() bool {
	return c.init && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (c *container) restartsAfter(exitCode int32) bool {
	policy := c.pod.Spec.RestartPolicy
	if c.isSidecar() || policy == corev1.RestartPolicyAlways && !c.init {
		return true
	}
	return exitCode != 0 && policy != corev1.RestartPolicyNever
}

// waitError is why a container cannot be started yet.
type waitError struct{ reason, message string }

func (e *waitError) Error() string { return e.message }

// run starts the container as often as its policy says, until ctx ends. It reports success.
func (c *container) run(ctx context.Context) bool {
	for attempt := 0; ; attempt++ {
		plan := c.awaitPlan(ctx)
		if plan == nil {
			return false
		}
		exitCode := c.attempt(ctx, plan, attempt)
		if ctx.Err() != nil || !c.restartsAfter(exitCode) {
			// The last container's end is published with the pod's.
			if plan.image != nil && len(c.pod.containers()) > 1 {
				c.pod.publish()
			}
			return exitCode == 0 && ctx.Err() == nil
		}
		c.pod.publish()
		if !c.backOff(ctx, attempt) {
			return false
		}
	}
}

// backOff restarts at once the first time, as a kubelet does, then after 1 s, 2 s and so on, where a kubelet begins at 10 s.
func (c *container) backOff(ctx context.Context, attempt int) bool {
	if !pause(ctx, 250*time.Millisecond) || attempt == 0 {
		return ctx.Err() == nil
	}
	delay := time.Second << min(attempt-1, 8)
	which := fmt.Sprintf("%s_%s(%s)", c.pod.Name, c.pod.Namespace, c.pod.UID)
	c.event(corev1.EventTypeWarning, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, which))
	c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, c.Name, which))
	return pause(ctx, delay)
}

// awaitPlan returns nil if ctx ends first.
func (c *container) awaitPlan(ctx context.Context) *plan {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		plan, err := c.plan(ctx)
		if err == nil {
			return plan
		}
		if ctx.Err() != nil {
			break
		}
		why, ok := errors.AsType[*waitError](err)
		if !ok {
			why = &waitError{"CreateContainerConfigError", err.Error()}
		}
		if why.reason == reasonPull {
			c.backOffPull(ctx, why.message, attempt)
			continue
		}
		// As with volumes, what is missing gets a moment to come.
		if attempt >= 3 {
			c.event(corev1.EventTypeWarning, "Failed", "Error: "+why.message)
			c.wait(why.reason, why.message)
		}
		pause(ctx, retryDelay(attempt))
	}
	return nil
}

func (c *container) backOffPull(ctx context.Context, message string, attempt int) {
	c.event(corev1.EventTypeWarning, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.Image, message))
	c.wait(reasonPull, message)
	if pause(ctx, time.Second) {
		c.event(corev1.EventTypeNormal, "BackOff", fmt.Sprintf("Back-off pulling image %q", c.Image))
		c.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: %s: %s", c.Image, reasonPull, message))
		pause(ctx, 2*time.Second<<min(attempt, 7))
	}
}

func (c *container) wait(reason, message string) {
	c.pod.update(func() {
		c.enter(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	})
	c.pod.publish()
}

// enter changes the state. The caller holds the pod's lock.
func (c *container) enter(next corev1.ContainerState) {
	if c.status.State.Terminated != nil {
		c.status.LastTerminationState = c.status.State
	}
	c.status.State, c.status.Ready, c.status.Started = next, false, new(false)
}

// attempt runs the container once.
func (c *container) attempt(ctx context.Context, plan *plan, number int) int32 {
	end := &corev1.ContainerStateTerminated{ContainerID: plan.idPrefix + strings.ToLower(rand.Text()), StartedAt: metav1.Now()}
	// begin shows the attempt in the status, once it has a log to ask for.
	begin := func(log *logFile) {
		c.pod.update(func() {
			c.enter(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: end.StartedAt}})
			for id, old := range c.logs {
				if id != c.status.ContainerID {
					old.remove()
					delete(c.logs, id)
				}
			}
			c.logs[end.ContainerID] = log
			c.status.ContainerID, c.status.RestartCount = end.ContainerID, int32(number)
			if plan.image != nil {
				c.status.ImageID = plan.image.ID
			}
		})
	}
	if plan.image == nil {
		begin(nil)
		c.simulate(ctx)
	} else if err := c.execute(ctx, plan, number, begin, end); err != nil {
		c.event(corev1.EventTypeWarning, "Failed", "Error: "+err.Error())
		end.ExitCode, end.Reason, end.Message = 128, "StartError", err.Error()
	}
	end.FinishedAt = metav1.Now()
	if end.Reason == "" {
		end.Reason = map[bool]string{true: "Completed", false: "Error"}[end.ExitCode == 0]
	}
	c.pod.update(func() {
		c.enter(corev1.ContainerState{Terminated: end})
		c.status.Ready = c.init && !c.isSidecar() && end.ExitCode == 0
	})
	return end.ExitCode
}

// simulate succeeds at once, or stays ready for as long as a container that is not meant to finish.
func (c *container) simulate(ctx context.Context) {
	if !c.restartsAfter(0) {
		return
	}
	c.setStarted()
	c.setReady(true)
	if !c.init {
		c.pod.publish()
	}
	<-ctx.Done()
}

func (c *container) setStarted() {
	c.pod.update(func() { c.status.Started = new(true) })
	c.markStarted()
}

func (c *container) setReady(ready bool) {
	c.pod.update(func() { c.status.Ready = ready && (!c.init || c.isSidecar()) })
}

func (c *container) event(kind, reason, message string) {
	list := "containers"
	if c.init {
		list = "initContainers"
	}
	c.pod.nodes.events.Event(&corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: c.pod.Namespace, Name: c.pod.Name, UID: c.pod.UID,
		FieldPath: fmt.Sprintf("spec.%s{%s}", list, c.Name),
	}, kind, reason, message)
}
