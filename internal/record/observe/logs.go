package observe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// attempt is one run of a container.
type attempt struct {
	record.Container
	id string
	// log is nil unless it is wanted.
	log *logBuffer
	// following is set while a stream is open, and done when none will be again.
	following, done bool
}

// seePod notes what a pod's containers do, and follows the logs that matter.
func (s *Session) seePod(t *track) {
	pod := kube.As[corev1.Pod](t.object)
	always := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || kube.HookOf(t.object) != nil || !s.observer.audited
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		// A pod that is deleted before it starts reports containers that never were.
		note := func(id string, state corev1.ContainerState) {
			if id == "" || state.Running == nil && state.Terminated == nil {
				return
			}
			a := t.attemptFor(id, status.Name)
			a.Pod, a.Init = string(pod.UID), i < len(pod.Status.InitContainerStatuses)
			if at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name }); at >= 0 {
				a.Image = containers[at].Image
			}
			if end := state.Terminated; end != nil && a.Finished.IsZero() {
				a.Finished, a.ExitCode, a.Reason, a.Message = time.Now(), int(end.ExitCode), end.Reason, end.Message
			}
			crashed := a.ExitCode != 0 && t.deleting.IsZero()
			ran := a.Mode != record.ModeSimulated && a.Reason != "StartError"
			if a.log == nil && ran && (always || crashed) {
				a.log = &logBuffer{}
				s.observer.running.Go(func() { s.follow(t, a) })
			}
		}
		if last := status.LastTerminationState; last.Terminated != nil {
			note(last.Terminated.ContainerID, last)
		}
		note(status.ContainerID, status.State)
	}
}

func (t *track) attemptFor(id, name string) *attempt {
	earlier := 0
	for _, a := range t.attempts {
		if a.Name == name && a.id == id {
			return a
		}
		if a.Name == name {
			earlier++
		}
	}
	a := &attempt{id: id, Container: record.Container{Name: name, Attempt: earlier, Started: time.Now()}}
	if strings.HasPrefix(id, cluster.SimulatedIDPrefix) {
		a.Mode = record.ModeSimulated
	} else if strings.HasPrefix(id, cluster.ToolboxIDPrefix) {
		a.Mode = record.ModeToolbox
	}
	t.attempts = append(t.attempts, a)
	return a
}

// logRetries bounds how often a log is asked for again after a failure.
const logRetries = 25

// follow reads an attempt's log to its end, from the start again if the stream breaks.
func (s *Session) follow(t *track, a *attempt) {
	o := s.observer
	var err error
	for range logRetries {
		if err = s.readLog(t, a); err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || s.ctx.Err() != nil {
			break
		}
		select {
		case <-time.After(retryInterval):
		case <-s.ctx.Done():
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if a.done = true; err != nil {
		a.LogLost = err.Error()
	}
	s.changed.fire()
}

// statusLag bounds the time from a container's end until its pod's status tells.
const statusLag = 20 * time.Second

func (s *Session) readLog(t *track, a *attempt) error {
	o := s.observer
	o.mu.Lock()
	pod, skew := t.object, o.skew
	restarted := slices.ContainsFunc(t.attempts, func(later *attempt) bool { return later.Name == a.Name && later.Attempt > a.Attempt })
	options := &corev1.PodLogOptions{Container: a.Name, Timestamps: true, Previous: restarted, Follow: a.Finished.IsZero()}
	o.mu.Unlock()

	stream, err := o.typed.CoreV1().Pods(pod.GetNamespace()).GetLogs(pod.GetName(), options).Stream(s.ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }() // only read from
	log := &logBuffer{skew: skew}
	setFollowing := func(following bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if a.following = following; following {
			a.log = log
		}
		s.changed.fire()
	}
	setFollowing(true)
	defer setFollowing(false)
	if _, err := io.Copy(log, stream); err != nil {
		return err
	}
	if complaint := log.complaint(); complaint != "" {
		return fmt.Errorf("the kubelet says: %s", complaint)
	}
	// A stream that drops looks just like one whose container has ended.
	ctx, cancel := context.WithTimeoutCause(s.ctx, statusLag, errors.New("the stream ended while the container ran"))
	defer cancel()
	return o.until(ctx, &s.changed, func() bool { return !a.Finished.IsZero() || !t.gone.IsZero() })
}

// DrainLogs returns once the log of each container that has ended is read, and
// that of each running one is being read. The installer may then delete pods.
func (s *Session) DrainLogs(ctx context.Context) error {
	if err := s.catchUp(ctx, pods); err != nil {
		return err
	}
	return s.observer.until(ctx, &s.changed, func() bool {
		for _, t := range s.tracks {
			for _, a := range t.attempts {
				if a.log != nil && !a.done && (!a.Finished.IsZero() || !a.following) {
					return false
				}
			}
		}
		return true
	})
}

// LoggedNoSpace reports whether a log that was read says that a disk is full.
func (s *Session) LoggedNoSpace() bool {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	return slices.ContainsFunc(s.tracks, func(t *track) bool {
		return slices.ContainsFunc(t.attempts, func(a *attempt) bool { return a.log != nil && a.log.noSpace.Load() })
	})
}
