package rbac

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// runsOnce reports whether a pod is meant to end: it is a bare Pod, or belongs to a Job or a CronJob.
func runsOnce(pod *index.Object) bool {
	owner := pod.TopOwner()
	return kube.IsJobOrPod(owner.Ref) || owner.Is(kube.CronJob)
}

// isPartOfKubectlDelete reports whether a denied request belongs to a "kubectl delete" that waits for the deletion.
func isPartOfKubectlDelete(rel *index.Release, denial *index.Denial) bool {
	if denial.Pod == nil || denial.Subresource != "" || denial.Admission {
		return false
	}
	script := kube.CommandText(denial.Pod.PodSpec())
	if strings.Contains(script, "--wait=false") {
		return false
	}
	if !rel.Environment.Audit {
		return strings.Contains(script, "delete") && runsOnce(denial.Pod)
	}
	return strings.HasPrefix(denial.By.Agent, "kubectl") && slices.ContainsFunc(denial.Pod.Requests, func(r *record.Request) bool {
		return r.Verb == "delete" && r.Resource == denial.Resource && r.Group == denial.Group
	})
}

// permissionsNeededNext returns the permissions that a program would be denied next, once it has the one that it was denied now.
func permissionsNeededNext(rel *index.Release, denial *index.Denial) []index.Permission {
	// Only the audit log says which client made a request.
	otherClient := rel.Environment.Audit && !strings.HasPrefix(denial.By.Agent, "kubectl")
	isController := otherClient && denial.Pod != nil && !runsOnce(denial.Pod)
	var verbs []string
	switch {
	case denial.Verb != "watch" && isPartOfKubectlDelete(rel, denial):
		verbs = []string{"get", "list", "watch"}
	case denial.Verb == "list" && isController:
		verbs = []string{"watch"} // an informer watches what it has listed
	}
	var next []index.Permission
	for _, verb := range verbs {
		permission := index.PermissionFor(denial.Request)
		permission.Verb = verb
		if rel.RBAC().Granting(denial.ServiceAccount, permission) == nil {
			next = append(next, permission)
		}
	}
	return next
}

// mayHaveHarmed reports whether the denial of a required operator may be why a release failed, hung or left an object behind.
func mayHaveHarmed(rel *index.Release, denial *index.Denial) bool {
	if denial.DuringShutdown {
		return false
	}
	target := rel.Objects.Latest(rel.Kinds.Target(denial.Request))
	leftBehind := denial.Verb == "delete" && target != nil && target.Survived() && rel.ShouldBeGone(target)
	return leftBehind || failedOrHung(rel) && isOnBehalfOf(rel, denial)
}

// failedOrHung reports whether one of a release's judged phases failed, or a finalizer holds one of its objects.
func failedOrHung(rel *index.Release) bool {
	return len(rel.Survivors()[index.StuckOnFinalizer]) > 0 || slices.ContainsFunc(rel.Phases, func(phase record.Phase) bool {
		return index.PhaseFailed(&phase) && phase.Name != record.PhasePrepare && !phase.Start.Before(rel.Since)
	})
}

// isOnBehalfOf reports whether an operator's request was for a release: in its namespace after its install
// began, about one of its objects, or about a kind of custom resource that it has.
func isOnBehalfOf(rel *index.Release, denial *index.Denial) bool {
	if denial.Resource == "leases" || denial.Resource == "events" {
		return false
	}
	install := rel.Phase(record.PhaseInstall)
	if install != nil && denial.Namespace == rel.Namespace && denial.At.After(install.Start) {
		return true
	}
	return slices.ContainsFunc(rel.Objects.All, func(o *index.Object) bool {
		isReleases := rel.Owns(o) || o.Party == record.PartyUser
		sameResource := o.Group == denial.Group && rel.Kinds.Resource(o.Ref) == denial.Resource
		return isReleases && sameResource && (kube.IsCustomGroup(o.Group) || o.Name == denial.Name)
	})
}
