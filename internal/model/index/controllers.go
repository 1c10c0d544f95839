package index

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// holdingTime is how long a running controller must have left its finalizer on a deleted object to count as holding it. The
// harness waits a little longer than that.
const holdingTime = 9 * time.Second

// RunningPods returns the pods, of any release, that are meant to keep running and whose program really ran.
func (l *Lifecycle) RunningPods() []*Object {
	return slices.DeleteFunc(slices.Clone(l.Objects.OfKind(kube.Pod)), func(pod *Object) bool {
		workload := pod.TopOwner()
		runsOnce := workload.Is(kube.Job) || workload.Is(kube.CronJob)
		runs := slices.ContainsFunc(pod.Containers, func(c Container) bool { return !c.Init && !pod.EndedUpSimulated(c.Name) })
		return runsOnce || !runs
	})
}

// ControllersOf returns the pods that may be the controller of an object's finalizers: the running pods of the workloads that
// wrote to it. If none did, as when a webhook added the finalizer, they are those that watch its custom kind and may update it.
func (rel *Release) ControllersOf(o *Object) []*Object {
	pods := rel.RunningPods()
	writers := slices.DeleteFunc(slices.Clone(pods), func(pod *Object) bool {
		return !slices.ContainsFunc(o.Changes, func(change record.Act) bool {
			writer := rel.Objects.Pod(change.By.Pod)
			return writer != nil && writer.TopOwner() == pod.TopOwner()
		})
	})
	if len(writers) > 0 || !kube.IsCustomGroup(o.Group) {
		return writers
	}
	resource := rel.Kinds.Resource(o.Ref)
	return slices.DeleteFunc(pods, func(pod *Object) bool {
		reads := slices.ContainsFunc(pod.Requests, func(r *record.Request) bool {
			return r.Group == o.Group && r.Resource == resource && r.Code == http.StatusOK
		})
		return !reads || !rel.RBAC().May(pod.ServiceAccount(), o.Ref, "patch", "update")
	})
}

// Holder returns the pod of a controller that kept running well after an object was deleted, and did not remove its finalizer.
// It returns nil if there is none, or if another controller of the object was gone too soon to have had the chance.
func (rel *Release) Holder(o *Object) *Object {
	due := o.Deleted.At.Add(holdingTime)
	if o.Deleted.At.IsZero() || due.After(rel.End) || !o.Survived() && o.Gone.Before(due) {
		return nil
	}
	var holder *Object
	for _, pod := range rel.ControllersOf(o) {
		if pod.TopOwner().EndedBy(due) {
			return nil
		}
		// Of several replicas, the leader makes the most requests.
		if !pod.EndedBy(due) && (holder == nil || holder.EndedBy(pod.Created.At) || len(pod.Requests) > len(holder.Requests)) {
			holder = pod
		}
	}
	return holder
}

// Complaint returns the line of a pod's log, within a period, that best says what keeps it from dealing with an object: the last
// error that names the object, or else the last error, or else the last line that names it. The text is empty if there is none.
func (o *Object) Complaint(about *Object, from, until time.Time) (line record.Line, place LogLine) {
	best := 0
	for _, c := range o.Containers {
		for i, candidate := range c.Log {
			if at := c.TimeOf(candidate); at.Before(from) || at.After(until) {
				continue
			}
			score := 0
			if logline.IsError(candidate.Text) {
				score += 2
			}
			if strings.Contains(candidate.Text, about.Name) {
				score++
			}
			if score > 0 && score >= best {
				best = score
				line = candidate
				place = LogLine{Container: c.Number, Line: i + 1}
			}
		}
	}
	return line, place
}

// KilledPod returns a pod of the release that the harness killed, or nil.
func (rel *Release) KilledPod() *Object {
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if rel.Owns(pod) && pod.Deleted.By.User == record.UserHarness && len(pod.Requests) > 0 {
			return pod
		}
	}
	return nil
}
