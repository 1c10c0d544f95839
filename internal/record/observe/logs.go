package observe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lifecycle/lifecycle/internal/record/logbuffer"
)

const (
	// maxLogAttempts bounds how often the recorder tries to read one log.
	maxLogAttempts = 25
	// maxStatusLag bounds the time from the end of a container until its pod's status shows that.
	maxStatusLag = 20 * time.Second
)

// followLog reads the log of a container's run to its end. If the stream breaks, it reads the log again from the start.
func (s *Session) followLog(pod *trackedObject, run *containerRun) {
	var err error
	for range maxLogAttempts {
		err = s.readLog(pod, run)
		isFinal := err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
		if isFinal || s.ctx.Err() != nil {
			break
		}
		select {
		case <-time.After(retryInterval):
		case <-s.ctx.Done():
		}
	}
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	run.logDone = true
	if err != nil {
		run.LogLost = err.Error()
	}
	s.changed.notify()
}

// readLog makes one attempt to read a whole log.
func (s *Session) readLog(pod *trackedObject, run *containerRun) error {
	o := s.observer
	o.mu.Lock()
	object := pod.object
	log := &logbuffer.Buffer{ClockSkew: o.clockSkew}
	hasRestarted := slices.ContainsFunc(pod.runs, func(other *containerRun) bool {
		return other.Name == run.Name && other.Attempt > run.Attempt
	})
	options := &corev1.PodLogOptions{Container: run.Name, Timestamps: true, Previous: hasRestarted, Follow: run.Finished.IsZero()}
	o.mu.Unlock()

	stream, err := o.typed.CoreV1().Pods(object.GetNamespace()).GetLogs(object.GetName(), options).Stream(s.ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }() // it was only read from
	s.setLogStream(run, log, true)
	defer s.setLogStream(run, log, false)
	if _, err := io.Copy(log, stream); err != nil {
		return err
	}
	if message := log.KubeletError(); message != "" {
		return fmt.Errorf("the kubelet says: %s", message)
	}
	// A stream that drops looks just like one whose container has ended, so wait for the status to confirm the end.
	ctx, cancel := context.WithTimeoutCause(s.ctx, maxStatusLag, errors.New("the stream ended while the container ran"))
	defer cancel()
	return o.waitUntil(ctx, &s.changed, func() bool { return !run.Finished.IsZero() || pod.isGone() })
}

func (s *Session) setLogStream(run *containerRun, log *logbuffer.Buffer, isOpen bool) {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	run.log = log
	run.logStreamOpen = isOpen
	s.changed.notify()
}

// DrainLogs waits until the log of each finished container has been read, and the log of each
// running container is being read. After that, the installer can delete pods without a log being lost.
func (s *Session) DrainLogs(ctx context.Context) error {
	if err := s.catchUp(ctx, pods); err != nil {
		return err
	}
	return s.observer.waitUntil(ctx, &s.changed, func() bool {
		return !s.anyRun(func(run *containerRun) bool {
			isUnread := run.log != nil && !run.logDone
			isBeingFollowed := run.Finished.IsZero() && run.logStreamOpen
			return isUnread && !isBeingFollowed
		})
	})
}

// LoggedNoSpace reports whether any log read so far says that a disk is full.
func (s *Session) LoggedNoSpace() bool {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	return s.anyRun(func(run *containerRun) bool { return run.log != nil && run.log.SawNoSpace() })
}

// anyRun reports whether a condition holds for a run of any container. The caller holds the Observer's lock.
func (s *Session) anyRun(condition func(*containerRun) bool) bool {
	return slices.ContainsFunc(s.objects, func(tracked *trackedObject) bool { return slices.ContainsFunc(tracked.runs, condition) })
}
