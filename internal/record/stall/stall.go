// Package stall tells a wait that can never succeed from one that is merely slow.
//
// The diagnose package says what is in an object's way. This package adds the timing: how long that must last
// before the wait is ended. It reads views of a recording session, and changes nothing.
package stall

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// These say how long an obstacle must last before it ends a wait.
const (
	// shortWait applies when no running pod could remove the obstacle.
	shortWait = 2 * time.Second
	// mediumWait applies when one of the lifecycle's pods could, such as an operator that creates a missing Secret.
	mediumWait = 12 * time.Second
	// longWait applies when a controller that is not observed could, as on an existing cluster.
	longWait = time.Minute
)

// Detector watches one operation of an installer, such as an install or an uninstall, for a stall.
type Detector struct {
	// Party selects the objects that the installer waits for.
	Party record.Party
	// Release, if set, narrows the party to the release with this key.
	Release string
	// Since is when the operation began.
	Since time.Time
	// WaitsForReadiness is set if the installer waits for workloads and PVCs to be ready. It always waits for hooks.
	WaitsForReadiness bool
	// WaitsForJobs is set if readiness includes that the Jobs which are not hooks have ended.
	WaitsForJobs bool
	// WaitsForAllObjects is set if readiness includes that every object which the installer created still exists.
	WaitsForAllObjects bool
	// WaitsForDeletion is set if the installer waits for the objects that it deleted to be gone.
	WaitsForDeletion bool
	// ExistingCluster is set on a cluster that the harness did not start.
	ExistingCluster bool

	// blockedSince maps the UID of each object that has an obstacle to the time when the obstacle was first seen.
	blockedSince map[string]time.Time
}

// Stall is a wait that cannot succeed.
type Stall struct {
	// Object is what the installer waits for.
	Object *observe.Object
	// Cause is a clause for the user, such as `serviceaccount "x" not found`.
	Cause string
}

// FindStall returns the stall that a view shows, or nil.
// It must be called regularly, because an obstacle counts only once it has lasted.
func (d *Detector) FindStall(v *observe.View) *Stall {
	s := newSnapshot(v)
	awaited := d.awaited(v)
	previouslyBlocked := d.blockedSince
	d.blockedSince = map[string]time.Time{}
	if len(awaited) == 0 {
		return d.stallWithoutWorkloads(v)
	}
	for _, o := range v.Objects {
		root := v.Root(o)
		if !o.Survived() || !awaited[root] {
			continue
		}
		if cause := s.persistentFailure(o); cause != "" {
			return &Stall{Object: root, Cause: cause}
		}
		obstacle := s.obstacle(o)
		if obstacle == nil || o.Terminating() {
			continue
		}
		since, known := previouslyBlocked[o.UID]
		if !known {
			since = v.Now
		}
		d.blockedSince[o.UID] = since
		if d.hasLastedTooLong(s, o, obstacle, v.Now.Sub(since)) {
			return &Stall{Object: root, Cause: describeObstacle(obstacle)}
		}
	}
	return nil
}

// stallWithoutWorkloads returns the stall of an installer that waits for no hook or workload, or nil.
func (d *Detector) stallWithoutWorkloads(v *observe.View) *Stall {
	if d.WaitsForReadiness && d.WaitsForAllObjects {
		for _, o := range v.Objects {
			if d.deletedByControlPlane(o) && v.Now.Sub(o.Gone) > mediumWait {
				return &Stall{Object: o, Cause: "the control plane deleted it"}
			}
		}
	}
	if !d.WaitsForDeletion {
		return nil
	}
	deletions := PendingDeletions(v)
	if len(deletions.Blocked) == 0 || v.Now.Sub(latest(deletions.LastProgress, d.Since)) <= StuckAfter {
		return nil
	}
	stuck := deletions.Blocked[0]
	cause := fmt.Sprintf("it is terminating, and nothing removes its finalizers %v", stuck.Live.GetFinalizers())
	return &Stall{Object: stuck, Cause: cause}
}

// deletedByControlPlane reports whether an object that this operation created is gone, although no installer, pod or user of
// the lifecycle deleted it. Jobs and hooks do not count, since their removal is expected.
func (d *Detector) deletedByControlPlane(o *observe.Object) bool {
	createdByCall := o.Party == d.Party && o.Release == d.Release && o.Parent == "" && o.Created.At.After(d.Since)
	deletedByOutsider := !o.Survived() && o.Deleted.By.Party == "" && o.Deleted.By.User != ""
	return createdByCall && deletedByOutsider && !o.Is(kube.Job) && kube.HookOf(o.Live) == nil
}

// hasLastedTooLong reports whether an obstacle has lasted for so long that nothing is going to remove it.
func (d *Detector) hasLastedTooLong(s *snapshot, o *observe.Object, obstacle *diagnose.Obstacle, lasted time.Duration) bool {
	switch {
	case obstacle.Is(diagnose.ImageUnusable, diagnose.PodSecurityViolation): // No other pod can remove these.
		return lasted > shortWait
	case obstacle.Is(diagnose.ImagePullFailed):
		return lasted > mediumWait && s.pullIsHopeless(o, obstacle)
	case d.ExistingCluster:
		return lasted > longWait
	case s.awaitsOperatorsSecret(o, obstacle) && lasted <= mediumWait:
		return false
	}
	// While objects are still being created, the one that is needed may be next.
	unchanged := min(lasted, s.Now.Sub(s.lastCreation))
	otherPods := s.activePodsBesides(s.Root(o))
	if len(otherPods) == 0 {
		return unchanged > shortWait
	}
	return unchanged > mediumWait && !slices.ContainsFunc(otherPods, s.hasWorkAhead)
}

// DescribeWait describes what the installer waits for, such as "Job/cleanup to end". It returns "" if that is not known.
func (d *Detector) DescribeWait(v *observe.View) string {
	awaited := d.awaited(v)
	hasReadyPod := workloadsWithReadyPod(v, awaited)
	for _, o := range v.Objects {
		if d.WaitsForDeletion && len(awaited) == 0 && o.Party == d.Party && o.Terminating() {
			return o.String() + " to go"
		}
		if !awaited[o] || hasReadyPod[o] || phaseOf(o) == string(corev1.ClaimBound) {
			continue
		}
		if kube.IsJobOrPod(o.Ref) {
			return o.String() + " to end"
		}
		return o.String() + " to be ready"
	}
	return ""
}

// workloadsWithReadyPod returns the awaited workloads, other than hooks, that have a pod which is ready or has ended.
func workloadsWithReadyPod(v *observe.View, awaited map[*observe.Object]bool) map[*observe.Object]bool {
	found := map[*observe.Object]bool{}
	for _, o := range v.Objects {
		root := v.Root(o)
		if !o.Is(kube.Pod) || !o.Survived() || !awaited[root] || kube.IsAwaitedHook(root.Live) {
			continue
		}
		if Ended(o) || isReady(o) {
			found[root] = true
		}
	}
	return found
}

// Awaits reports whether the installer waits for a pod, or for the workload that owns it.
func (d *Detector) Awaits(v *observe.View, pod *observe.Object) bool {
	return d.awaited(v)[v.Root(pod)]
}

// awaited returns the hooks that the installer waits for. If there are none, it returns the workloads and PVCs.
func (d *Detector) awaited(v *observe.View) map[*observe.Object]bool {
	hooks := map[*observe.Object]bool{}
	others := map[*observe.Object]bool{}
	for _, o := range v.Objects {
		switch {
		case !d.installed(o):
		case !kube.IsAwaitedHook(o.Live):
			if d.mustBeReady(o) {
				others[o] = true
			}
		case o.Created.At.After(d.Since) && !Ended(o) && !o.Terminating():
			hooks[o] = true
		}
	}
	if len(hooks) > 0 {
		return hooks
	}
	return others
}

// installed reports whether an object still exists, and the installer itself created it.
func (d *Detector) installed(o *observe.Object) bool {
	ofOtherRelease := d.Release != "" && o.Release != "" && o.Release != d.Release
	return o.Party == d.Party && !ofOtherRelease && o.Parent == "" && o.Survived()
}

// mustBeReady reports whether the installer waits for an object that is not a hook.
func (d *Detector) mustBeReady(o *observe.Object) bool {
	if o.Group == batchv1.GroupName {
		return d.WaitsForReadiness && d.WaitsForJobs && o.Is(kube.Job)
	}
	return d.WaitsForReadiness && (kube.IsWorkload(o.Ref) || o.Is(kube.PVC))
}

// Ended reports whether a Job or a Pod has succeeded or failed.
func Ended(o *observe.Object) bool {
	if o.Is(kube.Pod) {
		phase := corev1.PodPhase(phaseOf(o))
		return phase == corev1.PodSucceeded || phase == corev1.PodFailed
	}
	return kube.JobCondition(kube.As[batchv1.Job](o.Live), batchv1.JobComplete, batchv1.JobFailed) != nil
}

// JobIsOver reports whether there is no point in waiting for a Job: it has ended, is gone, or cannot start its pod.
func JobIsOver(v *observe.View, job *observe.Object) bool {
	if !job.Survived() || Ended(job) {
		return true
	}
	if v.Now.Sub(job.Created.At) <= shortWait {
		return false
	}
	s := newSnapshot(v)
	return slices.ContainsFunc(v.Objects, func(o *observe.Object) bool {
		return (o == job || o.Parent == job.UID) && s.obstacle(o) != nil
	})
}
