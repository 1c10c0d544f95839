package stall

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

const (
	// quiet is how long controllers must do nothing new to count as calm.
	quiet = 2 * time.Second
	// warmUp bounds the wait for a pod's start, a controller's first request, or a Job's end.
	warmUp = 10 * time.Second
	// restless bounds the wait for controllers that never stop doing new things.
	restless = 30 * time.Second
)

// Unrest says what to wait for until the pods that may use the API have had their say, or returns "".
// A pod is Ready long before that, and an uninstall straight after would see its
// denials and its children only by chance. Since is when the wait began.
func Unrest(v *observe.View, since time.Time) string {
	s := newScene(v)
	if slices.ContainsFunc(s.able, s.awaitsMapping) {
		return "the API server to admit a new CRD's objects as owners, which it does within 30 s"
	}
	// The wait for a mapping must not use up the time for what follows it.
	if v.Now.Sub(since) > restless && !slices.ContainsFunc(v.Requests, kube.OwnerKindUnmapped) {
		return ""
	}
	bound := boundAccounts(v)
	active := false
	for _, pod := range s.able {
		if pod.Terminating() {
			continue
		}
		isJob := v.Root(pod).Is(kube.Job)
		mayAct := bound[kube.Field(pod.Live, "spec", "serviceAccountName")] || len(s.requests[pod.UID]) > 0
		starting := len(pod.Attempts) == 0 && kube.Field(pod.Live, "status", "phase") == string(corev1.PodPending)
		if (isJob || starting || mayAct && len(s.requests[pod.UID]) == 0) && v.Now.Sub(pod.Changed) < warmUp {
			return v.Root(pod).String() + " to get going"
		}
		active = active || mayAct
	}
	for _, o := range v.Objects {
		// Helm doesn't wait for a plain Job, nor for any pod without --wait.
		if o.FromLifecycle() && !o.IsFixture() && o.Survived() && o.Parent == "" && kube.IsWorkload(o.Ref) && len(s.pods[o]) == 0 && v.Now.Sub(o.Created.At) < quiet && expectsPods(o) {
			return o.String() + " to get a pod"
		}
	}
	if !active || v.Now.Sub(latest(since, s.lastNovelty())) > quiet {
		return ""
	}
	return "the pods to make no new kind of request for " + quiet.String()
}

// awaitsMapping reports whether a pod has yet to get a real answer to such a write.
func (s *scene) awaitsMapping(pod *observe.Object) bool {
	open := map[string]bool{}
	for _, r := range s.requests[pod.UID] {
		open[r.Verb+" "+r.Resource+"/"+r.Name] = kube.OwnerKindUnmapped(r)
	}
	return slices.Contains(slices.Collect(maps.Values(open)), true)
}

func expectsPods(o *observe.Object) bool {
	replicas, set, _ := unstructured.NestedInt64(o.Live.Object, "spec", "replicas")
	return !o.Is(kube.CronJob) && (!set || replicas > 0)
}

// Idle says why nothing more is going to be created, or returns "".
func Idle(v *observe.View, existing bool) string {
	s := newScene(v)
	idle := v.Now.Sub(latest(s.lastCreation, s.lastNovelty()))
	limit := likely
	if existing {
		limit = foreign
	}
	for _, pod := range s.able {
		if len(pod.Attempts) == 0 || v.Root(pod).Is(kube.Job) {
			return ""
		}
		// An operator may first have to win an election, or wait for its next round.
		if _, denials, _ := s.standingDenial(pod); denials == 0 {
			limit = foreign
		}
	}
	if idle < limit {
		return ""
	}
	return fmt.Sprintf("nothing has been created for %s", limit)
}

// lastNovelty returns when a pod last made a request unlike any before.
func (s *scene) lastNovelty() time.Time {
	var last time.Time
	seen := map[string]bool{}
	for _, r := range s.Requests {
		key := fmt.Sprint(r.By.User, r.Verb, r.Resource, r.Subresource, r.Namespace, r.Name, r.Code, kube.OwnerKindUnmapped(r))
		if r.By.Pod != "" && r.Resource != "events" && !seen[key] {
			seen[key], last = true, r.At
		}
	}
	return last
}

// boundAccounts returns the names of the accounts that the lifecycle's bindings give rights to.
func boundAccounts(v *observe.View) map[string]bool {
	bound := map[string]bool{}
	for _, o := range v.Objects {
		if o.FromLifecycle() && o.Survived() && kube.IsBinding(o.Ref) {
			for _, subject := range kube.As[rbacv1.RoleBinding](o.Live).Subjects {
				bound[subject.Name] = true
			}
		}
	}
	return bound
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Running reports whether any pod of the lifecycle really runs, or soon may.
func Running(v *observe.View) bool { return len(newScene(v).able) > 0 }
