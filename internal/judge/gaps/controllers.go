package gaps

import (
	"slices"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// timeToTearDown is how long a controller must outlive the deletion of an object to have had a chance to release it.
const timeToTearDown = 3 * time.Second

// hinderedControllers returns a gap for each controller that ran, and tried to reach a network or a kubelet that the cluster
// does not have.
func hinderedControllers(rel *index.Release) []*Gap {
	if rel.Environment.Capabilities.ServiceNetwork {
		return nil
	}
	var all []*Gap
	for _, pod := range runningControllers(rel) {
		target, lastTry := lastVainAttempt(pod)
		if target == "" {
			continue
		}
		workload := pod.AuthoredRef()
		gap := newGap(catalog.ControllerHindered, workload,
			"%s tried to reach %s, which the embedded cluster does not have. %s", workload, target, suggestKind)
		heldUp := objectsHeldUp(rel, pod, lastTry)
		gap.mayCause = func(draft *finding.Draft) bool {
			follows := func(o *index.Object) bool { return followsFromStuck(rel, draft, o) }
			return couldHaveCreated(rel, pod.ServiceAccount(), draft) || slices.ContainsFunc(heldUp, follows)
		}
		all = append(all, gap)
	}
	return all
}

// runningControllers returns the long-running pods of the release and of what it requires that may write to the cluster, and
// whose program really ran.
func runningControllers(rel *index.Release) []*index.Object {
	return slices.DeleteFunc(slices.Clone(rel.Objects.OfKind(kube.Pod)), func(pod *index.Object) bool {
		isRelevant := (rel.Owns(pod) || pod.Party == record.PartyRequired) && !pod.BelongsToHook()
		isJob := pod.TopOwner().Is(kube.Job) || pod.TopOwner().Is(kube.CronJob)
		return !isRelevant || isJob || !reallyRan(pod) || !rel.RBAC().CanWrite(pod.ServiceAccount())
	})
}

// reallyRan reports whether a pod's main program was started, and not simulated.
func reallyRan(pod *index.Object) bool {
	return len(pod.Containers) > 0 && (!pod.RanInMode(record.ModeSimulated) || pod.RanBesideSimulatedSidecar())
}

// lastVainAttempt returns what a pod last tried to reach in vain, and when. The target is "" if there was no such attempt.
func lastVainAttempt(pod *index.Object) (target string, at time.Time) {
	if event := pod.LastEvent(diagnose.ReasonNoNetwork); event != nil {
		target = "the network"
		at = event.Last
	}
	for _, request := range pod.Requests {
		if analysis.CallsKubelet(request) && request.At.After(at) {
			target = "a kubelet"
			at = request.At
		}
	}
	return target, at
}

// objectsHeldUp returns the terminating objects whose finalizers a controller may have been working on in its last attempt.
// An object that was deleted together with the controller is stuck on any cluster.
func objectsHeldUp(rel *index.Release, pod *index.Object, lastTry time.Time) []*index.Object {
	return slices.DeleteFunc(slices.Clone(rel.Objects.All), func(o *index.Object) bool {
		isStuck := o.Survived() && o.Terminating() && len(o.BlockingFinalizers()) > 0
		hadChance := lastTry.After(o.Deleted.At) && !pod.DeletionBegunBy(o.Deleted.At.Add(timeToTearDown))
		return !isStuck || !hadChance || !rel.RBAC().May(pod.ServiceAccount(), o.Ref, "patch", "update")
	})
}

// followsFromStuck reports whether a fault may be only that an object did not finish terminating.
func followsFromStuck(rel *index.Release, draft *finding.Draft, stuck *index.Object) bool {
	switch {
	case draft.ProvenByManifests || draft.HasRole(catalog.DeniedRequest):
		return false
	case draft.Survivor != nil:
		containers := []record.Ref{rel.Kinds.CRDOf(stuck.Ref), kube.RefTo(kube.Namespace, "", stuck.Namespace)}
		return slices.Contains(draft.Survivor.OriginChain(), stuck) || slices.Contains(containers, draft.Survivor.Ref)
	case draft.Hook != nil:
		return slices.Contains(draft.Hook.Pods, rel.Objects.Pod(stuck.Deleted.By.Pod))
	}
	return draft.Object == stuck.Ref
}

// wasCreatedBy reports whether a pod of a workload created an object, or something that the object came from.
func wasCreatedBy(o, workload *index.Object) bool {
	return slices.ContainsFunc(o.OriginChain(), func(link *index.Object) bool {
		return link.Link == record.LinkCreator && link.ParentObject != nil && link.ParentObject.TopOwner() == workload
	})
}
