package index

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// HookRun is one time that the installer ran, or tried to create, a hook's Job or Pod.
type HookRun struct {
	Ref      record.Ref
	Manifest *record.Manifest
	Spec     *corev1.PodSpec
	// Event is such as "post-delete".
	Event string
	Phase *record.Phase
	Start time.Time
	// Either Object is the Job or Pod, or Refusal is why there is none.
	Object  *Object
	Refusal *record.Request
	Pods    []*Object
	// Succeeded is set if it did in the end, whatever came before.
	Succeeded bool
}

func hookRuns(rel *Release) []*HookRun {
	var runs []*HookRun
	for _, o := range rel.Objects.All {
		if o.IsHook() && rel.Owns(o) && kube.IsJobOrPod(o.Ref) {
			runs = append(runs, &HookRun{Manifest: o.Manifest, Start: o.Created.At, Object: o, Pods: o.Pods(), Succeeded: o.Succeeded()})
		}
	}
	for i := range rel.Requests {
		// A conflict is not about the hook's pod, and the failed phase reports it.
		if r := &rel.Requests[i]; rel.IsRefusedInstall(r) && r.Code != 409 {
			if m := rel.Manifests.Get(rel.Kinds.Target(r)); m != nil && m.Hook != nil && kube.IsJobOrPod(m.Ref) {
				runs = append(runs, &HookRun{Manifest: m, Start: r.At, Refusal: r})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b *HookRun) int { return a.Start.Compare(b.Start) })

	type inPhase struct {
		manifest *record.Manifest
		phase    *record.Phase
	}
	ranBefore := map[inPhase]bool{}
	return slices.DeleteFunc(runs, func(h *HookRun) bool {
		h.Ref, h.Spec, h.Phase = rel.Manifests.InstalledRef(h.Manifest), kube.PodSpec(h.Manifest.Ref, h.Manifest.Body), rel.PhaseAt(h.Start)
		if h.Phase == nil || !rel.IsTargetOf(h.Phase) || h.Start.Before(rel.Since) {
			return true
		}
		// A pod that is deleted for good may still exit 0.
		h.Succeeded = h.Succeeded && (h.Phase.Stop == nil || h.Phase.Stop.Object != h.Object.Ref)
		action := kube.HookAction(h.Phase.Name)
		h.Event = "post-" + action
		if key := (inPhase{h.Manifest, h.Phase}); h.Manifest.Hook.On("pre-"+action) && !ranBefore[key] {
			h.Event, ranBefore[key] = "pre-"+action, true
		}
		return false
	})
}

// Deletes reports whether it ran in the uninstall.
func (h *HookRun) RanInUninstall() bool { return h.Phase.Name == record.PhaseUninstall }

// Broken reports whether the hook was what its phase failed on. A hook that
// nobody waited for, and that was removed before its time, is not.
func (h *HookRun) FailedItsPhase() bool { return !h.Succeeded && PhaseFailed(h.Phase) }

// Account returns the one that its pods run as.
func (h *HookRun) ServiceAccount() record.Ref { return kube.ServiceAccountOf(h.Ref.Namespace, h.Spec) }

// Containers returns every attempt in its pods.
func (h *HookRun) Containers() []Container {
	var all []Container
	for _, pod := range h.Pods {
		all = append(all, pod.Containers...)
	}
	return all
}

// Crashes returns those that failed by themselves, in order of time.
func (h *HookRun) Crashes() []Container {
	var all []Container
	for _, pod := range h.Pods {
		all = append(all, pod.Crashes()...)
	}
	slices.SortStableFunc(all, func(a, b Container) int { return a.Finished.Compare(b.Finished) })
	return all
}

// Obstacles returns what kept its pod from running.
func (h *HookRun) Obstacles() []Obstacle {
	if h.Refusal != nil {
		return []Obstacle{{h.Refusal.At, "FailedCreate", h.Refusal.Message}}
	}
	return h.Object.Obstacles()
}

// Script reads the script of one of the release's workloads.
func (rel *Release) Script(m *record.Manifest) *shell.Script {
	return shell.Of(kube.PodSpec(m.Ref, m.Body), func(name string) map[string]string {
		if files := rel.Manifests.Get(kube.RefTo(kube.ConfigMap, rel.Manifests.InstalledRef(m).Namespace, name)); files != nil {
			return kube.Decode[corev1.ConfigMap](files.Body).Data
		}
		return nil
	})
}

// Requests returns those of its pods.
func (h *HookRun) Requests() (all []*record.Request) {
	for _, pod := range h.Pods {
		all = append(all, pod.Requests...)
	}
	return all
}

// Guesses returns the made-up objects, if any, of the kinds that a hook or a workload asked about.
func (rel *Release) MadeUpObjectsQueriedBy(asker record.Ref) (all []*Object) {
	for _, o := range rel.Objects.All {
		if (o.Party == record.PartyPlanted || o.Fate == record.FateAny) && o.Parent == "" && slices.ContainsFunc(rel.Requests, func(r record.Request) bool {
			pod := rel.Objects.Pod(r.By.Pod)
			return pod != nil && r.Resource == rel.Kinds.Resource(o.Ref) && r.At.After(o.Created.At) && pod.AuthoredRef() == asker
		}) {
			all = append(all, o)
		}
	}
	return all
}

// UninstallBlocked reports whether the uninstall failed before it removed anything.
func (rel *Release) UninstallBlocked() bool {
	p := rel.Phase(record.PhaseUninstall)
	return p == nil || PhaseFailed(p) && !slices.ContainsFunc(rel.Objects.All, func(o *Object) bool {
		return o.Manifest != nil && !o.IsHook() && rel.Owns(o) && o.Deleted.By.User == record.UserInstaller && o.Deleted.At.After(p.Start)
	}) && !slices.ContainsFunc(rel.Hooks, func(h *HookRun) bool { return h.Event == "post-delete" })
}
