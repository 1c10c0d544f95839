package stall

import (
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

const (
	// quietPeriod is how long the pods must make no new kind of request before their start-up counts as finished.
	quietPeriod = 2 * time.Second
	// maxWarmUp bounds the wait for a pod's start, for a controller's first request, and for a Job's end.
	maxWarmUp = 10 * time.Second
	// maxActivityWait bounds the wait for controllers that never stop making new kinds of requests.
	maxActivityWait = 30 * time.Second
)

// AwaitedActivity describes the start-up activity that is still expected of the lifecycle's pods, as in "Job/x to get a
// pod". It returns "" once the pods that may use the API have made their first requests. since is when the wait began.
//
// A pod is Ready long before it has made those requests. An uninstall at that moment would see the pod's denials, and the
// objects that it creates, only by chance.
func AwaitedActivity(v *observe.View, since time.Time) string {
	s := newSnapshot(v)
	if slices.ContainsFunc(s.activePods, s.awaitsOwnerKind) {
		return "the API server to admit a new CRD's objects as owners, which it does within 30 s"
	}
	// The time limit does not apply if a pod had to wait for a new CRD, since that wait alone could use it up.
	if v.Now.Sub(since) > maxActivityWait && !slices.ContainsFunc(v.Requests, kube.OwnerKindUnmapped) {
		return ""
	}
	bound := boundServiceAccounts(v)
	anyMayUseAPI := false
	for _, pod := range s.activePods {
		if pod.Terminating() {
			continue
		}
		mayUseAPI := bound[kube.Field(pod.Live, "spec", "serviceAccountName")] || len(s.requestsByPod[pod.UID]) > 0
		if s.isWarmingUp(pod, mayUseAPI) {
			return v.Root(pod).String() + " to get going"
		}
		anyMayUseAPI = anyMayUseAPI || mayUseAPI
	}
	// Helm does not wait for a Job that is not a hook, nor for any pod without --wait.
	if i := slices.IndexFunc(v.Objects, s.isAboutToGetPod); i >= 0 {
		return v.Objects[i].String() + " to get a pod"
	}
	if anyMayUseAPI && v.Now.Sub(latest(since, s.lastNewKindOfRequest())) <= quietPeriod {
		return "the pods to make no new kind of request for " + quietPeriod.String()
	}
	return ""
}

// isWarmingUp reports whether a pod changed recently and has yet to start, to make its first request, or to finish its Job.
func (s *snapshot) isWarmingUp(pod *observe.Object, mayUseAPI bool) bool {
	starting := len(pod.Attempts) == 0 && isPending(pod)
	silent := mayUseAPI && len(s.requestsByPod[pod.UID]) == 0
	return (starting || silent || s.Root(pod).Is(kube.Job)) && s.Now.Sub(pod.Changed) < maxWarmUp
}

// isAboutToGetPod reports whether an object is a workload that was just created, and whose first pod is still to come.
func (s *snapshot) isAboutToGetPod(o *observe.Object) bool {
	isNew := isUnderTest(o) && o.Survived() && o.Parent == "" && s.Now.Sub(o.Created.At) < quietPeriod
	if !isNew || !kube.IsWorkload(o.Ref) || o.Is(kube.CronJob) || len(s.podsByRoot[o]) > 0 {
		return false
	}
	replicas, hasReplicas, _ := unstructured.NestedInt64(o.Live.Object, "spec", "replicas")
	return !hasReplicas || replicas > 0
}

// awaitsOwnerKind reports whether a pod's latest attempt at some write was refused only because the object has an owner
// reference to a kind whose CRD is too new for the API server's admission to know.
func (s *snapshot) awaitsOwnerKind(pod *observe.Object) bool {
	refused := map[string]bool{}
	for _, r := range s.requestsByPod[pod.UID] {
		key := r.Verb + " " + r.Resource + "/" + r.Name
		if kube.OwnerKindUnmapped(r) {
			refused[key] = true
		} else {
			delete(refused, key)
		}
	}
	return len(refused) > 0
}

// IdleReason says why the lifecycle's pods are not expected to create any more objects. It returns "" if they still may.
func IdleReason(v *observe.View, existingCluster bool) string {
	s := newSnapshot(v)
	if slices.ContainsFunc(s.activePods, s.hasWorkAhead) {
		return ""
	}
	// An operator that is not being denied may first have to win a leader election, or wait for its next resync.
	mayStillAct := func(pod *observe.Object) bool { return len(s.repeatedDenials(pod)) == 0 }
	limit := mediumWait
	if existingCluster || slices.ContainsFunc(s.activePods, mayStillAct) {
		limit = longWait
	}
	if v.Now.Sub(latest(s.lastCreation, s.lastNewKindOfRequest())) < limit {
		return ""
	}
	return fmt.Sprintf("nothing has been created for %s", limit)
}

// lastNewKindOfRequest returns when a pod last made a request that was unlike all before it. Events do not count.
func (s *snapshot) lastNewKindOfRequest() time.Time {
	var last time.Time
	seen := map[string]bool{}
	for _, r := range s.Requests {
		key := fmt.Sprint(r.By.User, r.Verb, r.Resource, r.Subresource, r.Namespace, r.Name, r.Code, kube.OwnerKindUnmapped(r))
		if r.By.Pod != "" && r.Resource != "events" && !seen[key] {
			seen[key] = true
			last = r.At
		}
	}
	return last
}

// boundServiceAccounts returns the names of the subjects of the lifecycle's RoleBindings and ClusterRoleBindings.
func boundServiceAccounts(v *observe.View) map[string]bool {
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

// AnyPodRunning reports whether any of the lifecycle's pods runs a real program, or is about to.
func AnyPodRunning(v *observe.View) bool { return len(newSnapshot(v).activePods) > 0 }
