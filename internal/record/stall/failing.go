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

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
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
		return s.Root(pod) != s.Root(o) && !kube.PodReady(kube.As[corev1.Pod](pod.Live))
	})
	switch {
	case s.awaitsMapping(o):
	case len(failures) >= identicalFailures && isHook:
		return describe(failures)
	case len(failures) >= 2 && !isHook && times >= 2 && lasted > certain:
		return fmt.Sprintf("it crash-loops after being denied: %s", denial.Message)
	case len(failures) > identicalFailures && !othersBusy && s.Now.Sub(failures[0].Finished) > likely:
		return describe(failures)
	case isHook && s.sidecar(o) != "":
		return fmt.Sprintf("its work is done, and its container %s never ends", s.sidecar(o))
	case isHook && !Ended(o) && times > identicalFailures && lasted > likely && s.onlyDenied(o, times):
		return fmt.Sprintf("it keeps being denied: %s", denial.Message)
	}
	return ""
}

// draining is how long a sidecar that was told to stop may take.
const draining = 7 * time.Second

var (
	// endless matches a script that cannot end by itself, once its traps are left out.
	endless = regexp.MustCompile(`\bsleep +(inf|infinity|\d+[hd]|\d{4,}s?)\b|\btail +-[fF]\b|\bwhile +(true|:) *[;\n]`)
	trap    = regexp.MustCompile(`\btrap +('[^']*'|"[^"]*"|\S+)`)
	leaves  = regexp.MustCompile(`\b(break|exit|kill|timeout)\b`)
	// serving matches the names of the usual proxies and agents.
	serving = regexp.MustCompile(`proxy|envoy|sidecar|vault-agent|daprd`)
)

// sidecar returns a container that keeps a hook's pod from ending, or "": the others have succeeded a while ago,
// and each that runs is plainly not meant to end. One that might only be slow is waited for.
func (s *scene) sidecar(pod *observe.Object) (name string) {
	var done time.Time
	running := map[string]bool{}
	for _, a := range pod.Attempts {
		if running[a.Name] = !a.Init && (a.Finished.IsZero() || a.ExitCode != 0); !a.Init && !running[a.Name] {
			done = latest(done, a.Finished)
		}
	}
	if requests := s.requests[pod.UID]; done.IsZero() || Ended(pod) || s.Now.Sub(done) < draining || len(requests) > 0 && s.Now.Sub(requests[len(requests)-1].At) < draining {
		return ""
	}
	for _, c := range kube.As[corev1.Pod](pod.Live).Spec.Containers {
		if isRunning, started := running[c.Name]; started && !isRunning {
			continue
		}
		script := trap.ReplaceAllString(strings.Join(slices.Concat(c.Command, c.Args), " "), "")
		serves := len(c.Ports) > 0 || c.ReadinessProbe != nil || serving.MatchString(c.Name+" "+c.Image)
		if !running[c.Name] || leaves.MatchString(script) || !serves && !endless.MatchString(script) {
			return ""
		}
		name = c.Name
	}
	return name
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
		if r.Code == http.StatusForbidden && !kube.OwnerKindUnmapped(r) {
			denied[key] = append(denied[key], r)
		} else {
			delete(denied, key)
			if kube.OpensPodStream(r) {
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
