package stall

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// identicalFailures is how many identical failures in a row show that retrying a hook is of no use.
	identicalFailures = 3
	// sidecarDrainTime is how long a sidecar may take to exit after another container has told it to.
	sidecarDrainTime = 7 * time.Second
)

// persistentFailure says why a pod that does run will never succeed. It returns "" if the pod still may.
func (s *snapshot) persistentFailure(pod *observe.Object) string {
	if !pod.Is(kube.Pod) || s.awaitsOwnerKind(pod) {
		return ""
	}
	if kube.IsAwaitedHook(s.Root(pod).Live) {
		return s.hookFailure(pod)
	}
	return s.workloadFailure(pod)
}

func (s *snapshot) hookFailure(pod *observe.Object) string {
	// A Job may retry in a new pod, so the failures of all its pods count.
	if failures := repeatedFailures(s.podsByRoot[s.Root(pod)]); len(failures) >= identicalFailures {
		return describeFailures(failures)
	}
	if Ended(pod) {
		return ""
	}
	if sidecar := s.endlessSidecar(pod); sidecar != "" {
		return fmt.Sprintf("its work is done, and its container %s never ends", sidecar)
	}
	denials := s.repeatedDenials(pod)
	if len(denials) > identicalFailures && s.Now.Sub(denials[0].At) > mediumWait && s.lastRequestsDenied(pod, len(denials)) {
		return "it keeps being denied: " + denials[0].Message
	}
	return ""
}

func (s *snapshot) workloadFailure(pod *observe.Object) string {
	failures := repeatedFailures([]*observe.Object{pod})
	if len(failures) < 2 {
		return ""
	}
	if denials := s.repeatedDenials(pod); len(denials) >= 2 && s.Now.Sub(denials[0].At) > shortWait {
		return "it crash-loops after being denied: " + denials[0].Message
	}
	// A workload often crashes until another one, such as its database, is ready.
	notReady := func(other *observe.Object) bool { return !isReady(other) }
	othersStarting := slices.ContainsFunc(s.activePodsBesides(s.Root(pod)), notReady)
	if len(failures) > identicalFailures && !othersStarting && s.Now.Sub(failures[0].Finished) > mediumWait {
		return describeFailures(failures)
	}
	return ""
}

// endlessSidecar returns the name of a container that will keep a pod from ever ending, or "".
// A container that might only be slow is waited for, and so is a pod that still makes requests.
func (s *snapshot) endlessSidecar(pod *observe.Object) string {
	attempts := make([]*record.Container, len(pod.Attempts))
	for i := range pod.Attempts {
		attempts[i] = &pod.Attempts[i].Container
	}
	ended := func(attempt *record.Container) bool { return !attempt.Finished.IsZero() }
	sidecar, found := diagnose.FindSidecar(&kube.As[corev1.Pod](pod.Live).Spec, attempts, ended)
	if !found || !sidecar.Endless {
		return ""
	}
	lastActivity := sidecar.LastSuccess
	if requests := s.requestsByPod[pod.UID]; len(requests) > 0 {
		lastActivity = latest(lastActivity, requests[len(requests)-1].At)
	}
	if s.Now.Sub(lastActivity) < sidecarDrainTime {
		return ""
	}
	return sidecar.Running.Name
}

// repeatedFailures returns the longest series of identical failures among the containers of some pods. Only a series that
// includes the container's latest attempt counts. A container that is running again is left out, since it may be about to
// succeed.
func repeatedFailures(pods []*observe.Object) []observe.Attempt {
	failuresByContainer := map[string][]observe.Attempt{}
	running := map[string]bool{}
	for _, pod := range pods {
		for _, attempt := range pod.Attempts {
			if attempt.Finished.IsZero() {
				running[attempt.Name] = true
			} else if attempt.Read {
				failuresByContainer[attempt.Name] = extendFailures(failuresByContainer[attempt.Name], attempt)
			}
		}
	}
	var longest []observe.Attempt
	for name, failures := range failuresByContainer {
		if !running[name] && len(failures) > len(longest) {
			longest = failures
		}
	}
	return longest
}

// extendFailures adds an attempt to a series of identical failures. A success empties the series, and a different failure
// starts a new one.
func extendFailures(series []observe.Attempt, attempt observe.Attempt) []observe.Attempt {
	switch {
	case attempt.ExitCode == 0:
		return nil
	case len(series) > 0 && failureSignature(series[0]) != failureSignature(attempt):
		return []observe.Attempt{attempt}
	}
	return append(series, attempt)
}

var digits = regexp.MustCompile(`\d+`)

// failureSignature is equal for failures that differ only in numbers, such as times and counters.
func failureSignature(attempt observe.Attempt) string {
	return fmt.Sprint(attempt.ExitCode, attempt.Reason, digits.ReplaceAllString(attempt.LastLine(), ""))
}

func describeFailures(failures []observe.Attempt) string {
	last := failures[len(failures)-1]
	cause := fmt.Sprintf("its container %s failed %d times in the same way, with exit code %d",
		last.Name, len(failures), last.ExitCode)
	if detail := cmp.Or(last.Message, last.LastLine()); detail != "" {
		cause += ": " + strings.TrimSpace(detail)
	}
	return cause
}

// repeatedDenials returns the denials of the request that a pod was denied most often and has not been allowed since.
// Requests that differ only in the object's name count as the same.
func (s *snapshot) repeatedDenials(pod *observe.Object) []diagnose.Denial {
	byRequest := map[string][]diagnose.Denial{}
	var most []diagnose.Denial
	for _, denial := range diagnose.Denials(s.requestsByPod[pod.UID], func(*record.Request) string { return pod.UID }) {
		if denial.AllowedLater || denial.Kind == diagnose.OwnerKindUnmapped {
			continue
		}
		key := strings.Join([]string{denial.Verb, denial.Group, denial.Resource, denial.Subresource, denial.Namespace}, "/")
		byRequest[key] = append(byRequest[key], denial)
		if len(byRequest[key]) > len(most) {
			most = byRequest[key]
		}
	}
	return most
}

// lastRequestsDenied reports whether all of a pod's last n requests were denied.
func (s *snapshot) lastRequestsDenied(pod *observe.Object, n int) bool {
	requests := s.requestsByPod[pod.UID]
	return !slices.ContainsFunc(requests[len(requests)-n:], func(r record.Request) bool { return r.Code != http.StatusForbidden })
}
