// Package stall tells a wait that can never succeed from one that is merely
// slow. It reads views of a session, and changes nothing.
package stall

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// certain is how long an obstacle must last when no running pod could remove it.
	certain = 2 * time.Second
	// likely is the same when one could, counted from the last thing created.
	likely = 12 * time.Second
	// foreign is the same on a cluster with controllers of its own.
	foreign = time.Minute
	// identicalFailures end a hook's retries.
	identicalFailures = 3
)

// Detector watches over one call of an installer.
type Detector struct {
	Party record.Party
	// Release, if set, is the key of the party's one release that the call is for.
	Release string
	// Since is when the call began.
	Since time.Time
	// Readiness and Deletion say what the installer waits for besides hooks.
	Readiness, Deletion bool
	// Jobs is set where readiness includes the end of ordinary Jobs.
	Jobs bool
	// Everything is set where it includes that every object is there.
	Everything bool
	// Existing is set on a cluster that isn't ours.
	Existing bool

	// blocked says since when an object has had an obstacle.
	blocked map[string]time.Time
}

// Stall is a wait that cannot succeed.
type Stall struct {
	// Object is what the installer waits for.
	Object *observe.Object
	Cause  string
}

// Look returns the stall that a view shows, or nil. It must be called
// regularly, since an obstacle counts only once it has lasted.
func (d *Detector) Look(v *observe.View) *Stall {
	s := newScene(v)
	awaited := d.awaited(v)
	blocked := map[string]time.Time{}
	defer func() { d.blocked = blocked }()
	for _, o := range v.Objects {
		root := v.Root(o)
		if d.Readiness && d.Everything && vanished(o, d) && v.Now.Sub(o.Gone) > likely && len(awaited) == 0 {
			return &Stall{o, "the control plane deleted it"}
		}
		if !o.Survived() || !awaited[root] {
			continue
		}
		if cause := s.failing(o, kube.IsAwaitedHook(root.Live)); cause != "" {
			return &Stall{root, cause}
		}
		if cause := s.obstacle(o); cause != "" && !o.Terminating() {
			since, known := d.blocked[o.UID]
			if !known {
				since = v.Now
			}
			if blocked[o.UID] = since; d.lasted(s, o, cause, since) {
				return &Stall{root, cause}
			}
		}
	}
	if d.Deletion && len(awaited) == 0 {
		if rest := Pending(v); len(rest.Held) > 0 && v.Now.Sub(rest.Progress) > Stuck && v.Now.Sub(d.Since) > Stuck {
			return &Stall{rest.Held[0], fmt.Sprintf("it is terminating, and nothing removes its finalizers %v", rest.Held[0].Live.GetFinalizers())}
		}
	}
	return nil
}

// vanished reports whether an ordinary object of the call was deleted by none of the lifecycle's parties.
func vanished(o *observe.Object, d *Detector) bool {
	return o.Party == d.Party && o.Release == d.Release && o.Parent == "" && o.Created.At.After(d.Since) && !o.Survived() &&
		o.Deleted.By.Party == "" && o.Deleted.By.User != "" && !o.Is(kube.Job) && kube.HookOf(o.Live) == nil
}

// Wait says what the installer waits for, or returns "".
func (d *Detector) Wait(v *observe.View) string {
	awaited, ready := d.awaited(v), map[*observe.Object]bool{}
	for _, o := range v.Objects {
		if o.Is(kube.Pod) && o.Survived() && awaited[v.Root(o)] && !kube.IsAwaitedHook(v.Root(o).Live) && (Ended(o) || kube.PodReady(kube.As[corev1.Pod](o.Live))) {
			ready[v.Root(o)] = true
		}
	}
	for _, o := range v.Objects {
		switch {
		case d.Deletion && len(awaited) == 0 && o.Party == d.Party && o.Terminating():
			return o.String() + " to go"
		case !awaited[o] || ready[o] || o.Is(kube.CronJob) || kube.Field(o.Live, "status", "phase") == string(corev1.ClaimBound):
		case kube.IsJobOrPod(o.Ref):
			return o.String() + " to end"
		default:
			return o.String() + " to be ready"
		}
	}
	return ""
}

// Awaits reports whether the installer waits for a pod, or for what owns it.
func (d *Detector) Awaits(v *observe.View, pod *observe.Object) bool {
	return d.awaited(v)[v.Root(pod)]
}

// awaited returns the hooks that the installer waits for, or else its workloads.
func (d *Detector) awaited(v *observe.View) map[*observe.Object]bool {
	hooks, workloads := map[*observe.Object]bool{}, map[*observe.Object]bool{}
	for _, o := range v.Objects {
		if o.Party != d.Party || d.Release != "" && o.Release != "" && o.Release != d.Release || o.Parent != "" || !o.Survived() {
			continue
		}
		if kube.IsAwaitedHook(o.Live) && o.Created.At.After(d.Since) && !Ended(o) && !o.Terminating() {
			hooks[o] = true
		} else if d.Readiness && !kube.IsAwaitedHook(o.Live) && (o.Group != batchv1.GroupName || d.Jobs && o.Is(kube.Job)) && (kube.IsWorkload(o.Ref) || o.Is(kube.PVC)) {
			workloads[o] = true
		}
	}
	if len(hooks) > 0 {
		return hooks
	}
	return workloads
}

// Ended reports whether a Job or a Pod has run to its end.
func Ended(o *observe.Object) bool {
	if o.Is(kube.Pod) {
		phase := corev1.PodPhase(kube.Field(o.Live, "status", "phase"))
		return phase == corev1.PodSucceeded || phase == corev1.PodFailed
	}
	return kube.JobCondition(kube.As[batchv1.Job](o.Live), batchv1.JobComplete, batchv1.JobFailed) != nil
}

// unfixable matches the obstacles that no other pod of a chart would remove.
var unfixable = regexp.MustCompile(`^(InvalidImageName|ErrImageNeverPull)|violates PodSecurity`)

func (d *Detector) lasted(s *scene, o *observe.Object, cause string, since time.Time) bool {
	root, lasted := s.Root(o), s.Now.Sub(since)
	switch {
	case unfixable.MatchString(cause):
		return lasted > certain
	case strings.Contains(cause, "ImagePull"):
		return lasted > likely && s.pullIsLost(o, cause)
	case d.Existing:
		return lasted > foreign
	}
	helpers := slices.DeleteFunc(slices.Clone(s.able), func(pod *observe.Object) bool { return s.Root(pod) == root })
	if len(helpers) == 0 {
		return lasted > certain && s.Now.Sub(s.lastCreation) > certain
	}
	// A Job that still runs, or a pod that is yet to, may be about to help.
	busy := slices.ContainsFunc(helpers, func(pod *observe.Object) bool { return s.Root(pod).Is(kube.Job) || len(pod.Attempts) == 0 })
	return !busy && lasted > likely && s.Now.Sub(s.lastCreation) > likely
}

// Over reports whether a Job has ended, or has stood before an obstacle for a while.
func Over(v *observe.View, job *observe.Object) bool {
	s := newScene(v)
	return !job.Survived() || Ended(job) || v.Now.Sub(job.Created.At) > certain && slices.ContainsFunc(v.Objects, func(o *observe.Object) bool {
		return (o == job || o.Parent == job.UID) && s.obstacle(o) != ""
	})
}
