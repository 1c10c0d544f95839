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

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// failing returns why a pod that does run will never do better, or "".
func (s *scene) failing(o *observe.Object, isHook bool) string {
	if !o.Is(kube.Pod) {
		return ""
	}
	pods := []*observe.Object{o}
	if isHook {
		pods = s.pods[s.Root(o)]
	}
	failures := lastFailures(pods)
	denial, times, lasted := s.standingDenial(o)
	othersBusy := slices.ContainsFunc(s.able, func(pod *observe.Object) bool {
		return s.Root(pod) != s.Root(o) && !kube.Ready(kube.As[corev1.Pod](pod.Live))
	})
	switch {
	case s.awaitsMapping(o):
	case len(failures) >= identicalFailures && isHook:
		return describe(failures)
	case len(failures) >= 2 && !isHook && times >= 2 && lasted > certain:
		return fmt.Sprintf("it crash-loops after being denied: %s", denial.Message)
	case len(failures) > identicalFailures && !othersBusy && s.Now.Sub(failures[0].Finished) > likely:
		return describe(failures)
	case isHook && !Ended(o) && times > identicalFailures && lasted > likely && s.onlyDenied(o, times):
		return fmt.Sprintf("it keeps being denied: %s", denial.Message)
	}
	return ""
}

var digits = regexp.MustCompile(`\d+`)

// lastFailures returns the longest run of identical failures with which a
// container's history ends, unless it is running again.
func lastFailures(pods []*observe.Object) []observe.Attempt {
	runs := map[string][]observe.Attempt{}
	signature := func(a observe.Attempt) string {
		return fmt.Sprint(a.ExitCode, a.Reason, digits.ReplaceAllString(a.LastLine(), ""))
	}
	for _, pod := range pods {
		for _, a := range pod.Attempts {
			switch run := runs[a.Name]; {
			case a.Finished.IsZero() || !a.Read:
			case a.ExitCode == 0:
				runs[a.Name] = nil
			case len(run) > 0 && signature(run[0]) != signature(a):
				runs[a.Name] = []observe.Attempt{a}
			default:
				runs[a.Name] = append(run, a)
			}
		}
	}
	// A container that runs again may be about to succeed.
	for _, pod := range pods {
		for _, a := range pod.Attempts {
			if a.Finished.IsZero() {
				delete(runs, a.Name)
			}
		}
	}
	var longest []observe.Attempt
	for _, run := range runs {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

func describe(failures []observe.Attempt) string {
	last := failures[len(failures)-1]
	cause := fmt.Sprintf("its container %s failed %d times in the same way, with exit code %d", last.Name, len(failures), last.ExitCode)
	if detail := cmp.Or(last.Message, last.LastLine()); detail != "" {
		cause += ": " + strings.TrimSpace(detail)
	}
	return cause
}

// standingDenial returns the request that a pod was denied most often and has
// not been granted since, how often that was, and since how long ago.
func (s *scene) standingDenial(pod *observe.Object) (denial record.Request, times int, lasted time.Duration) {
	denied := map[string][]record.Request{}
	for _, r := range s.requests[pod.UID] {
		key := strings.Join([]string{r.Verb, r.Group, r.Resource, r.Subresource, r.Namespace}, "/")
		if r.Code == http.StatusForbidden && !kube.Unmapped(r) {
			denied[key] = append(denied[key], r)
		} else {
			delete(denied, key)
			if kube.Streams(r) {
				delete(denied, "get"+strings.TrimPrefix(key, r.Verb))
			}
		}
	}
	for _, run := range denied {
		if len(run) > times {
			denial, times, lasted = run[0], len(run), s.Now.Sub(run[0].At)
		}
	}
	return denial, times, lasted
}

// onlyDenied reports whether all of a pod's last n requests were denied.
func (s *scene) onlyDenied(pod *observe.Object, n int) bool {
	requests := s.requests[pod.UID]
	return !slices.ContainsFunc(requests[len(requests)-n:], func(r record.Request) bool { return r.Code != http.StatusForbidden })
}
