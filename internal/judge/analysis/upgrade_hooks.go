package analysis

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// HarmfulDeletion is an upgrade hook's request to delete something that the release cannot spare.
type HarmfulDeletion struct {
	*record.Request
	Target record.Ref
	// Why says what is lost, in words that follow the target's name and a comma.
	Why string
	// Certain is unset if the object did not exist in this test, or if a controller may make it anew.
	Certain bool
}

// HarmfulDeletions returns the requests with which a hook deleted, or sought to delete, data or a needed object in an upgrade.
func HarmfulDeletions(rel *index.Release, hook *index.HookRun) []HarmfulDeletion {
	if hook.Phase.Name != record.PhaseUpgrade {
		return nil
	}
	var all []HarmfulDeletion
	for _, r := range hook.Requests() {
		target := rel.Kinds.Target(r)
		allowed := r.Code < http.StatusBadRequest || r.Code == http.StatusNotFound
		isRepeat := slices.ContainsFunc(all, func(earlier HarmfulDeletion) bool { return earlier.Target == target })
		if r.Verb != "delete" || !allowed || isRepeat {
			continue
		}
		if why, certain := lossFrom(rel, hook, target); why != "" {
			all = append(all, HarmfulDeletion{Request: r, Target: target, Why: why, Certain: certain})
		}
	}
	return all
}

// lossFrom says what is lost when a hook deletes an object, or returns "" if nothing is.
func lossFrom(rel *index.Release, hook *index.HookRun, target record.Ref) (why string, certain bool) {
	m := rel.Manifests.Get(target)
	lives := rel.Objects.AllNamed(target)
	existed := slices.ContainsFunc(lives, func(o *index.Object) bool {
		return rel.Owns(o) && o.Created.At.Before(hook.Phase.Start) && !o.EndedBy(hook.Start)
	})
	isBack := slices.ContainsFunc(lives, func(o *index.Object) bool { return !o.EndedBy(hook.Phase.End) })
	holdsData := kube.KindOf(target) == kube.PVC || kube.KindOf(target) == kube.CRD || kube.KindOf(target) == kube.Namespace
	switch {
	case m != nil && (m.Superseded || m.Hook != nil), kube.IsJobOrPod(target):
		return "", false
	case holdsData && existed:
		return "and with it all that it holds", true
	case isBack, m != nil && index.PhaseFailed(hook.Phase): // the installer would have made it anew
		return "", false
	case m != nil && existed:
		return "which is part of the release", true
	}
	if user := rel.WorkloadUsing(target); user != nil {
		account := kube.ServiceAccountOf(target.Namespace, kube.PodSpec(user.Ref, user.Body))
		return "which " + user.String() + " needs", existed && !rel.RBAC().May(account, target, "create")
	}
	if namer := customResourceNaming(rel, target); namer != nil {
		return "which " + namer.String() + " names", false
	}
	return "", false
}

// customResourceNaming returns a custom resource of the release that has the name of a Secret or a PVC as a value, or nil.
func customResourceNaming(rel *index.Release, target record.Ref) *record.Manifest {
	if kube.KindOf(target) != kube.Secret && kube.KindOf(target) != kube.PVC {
		return nil
	}
	for _, m := range rel.Manifests.All {
		inNamespace := rel.Manifests.InstalledRef(m).Namespace == target.Namespace
		if kube.IsCustomGroup(m.Group) && inNamespace && !m.Superseded && bytes.Contains(m.Body, []byte(strconv.Quote(target.Name))) {
			return m
		}
	}
	return nil
}
