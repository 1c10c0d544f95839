package index

import (
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// HookRun is one execution of a hook's Job or Pod, or one attempt of the installer to create it that the API server refused.
type HookRun struct {
	Ref      record.Ref
	Manifest *record.Manifest
	Spec     *corev1.PodSpec
	// Event is the hook event that it ran for, such as "post-delete".
	Event string
	Phase *record.Phase
	Start time.Time
	// Object is the Job or Pod. It is nil if the API server refused to create it, and Refusal is then that request.
	Object  *Object
	Refusal *record.Request
	Pods    []*Object
	// Succeeded is set if the hook succeeded in the end, even after failed attempts.
	Succeeded bool
}

// hookRuns returns the executions of the release's hooks, in order of time. It leaves out those before Lifecycle.Since, and
// those in a phase that acts on another release.
func hookRuns(rel *Release) []*HookRun {
	all := slices.Concat(createdHooks(rel), refusedHooks(rel))
	slices.SortStableFunc(all, func(a, b *HookRun) int { return a.Start.Compare(b.Start) })

	type hookInPhase struct {
		manifest *record.Manifest
		phase    *record.Phase
	}
	ranAsPreHook := map[hookInPhase]bool{}
	var runs []*HookRun
	for _, h := range all {
		h.Phase = rel.PhaseAt(h.Start)
		if h.Phase == nil || !rel.IsTargetOf(h.Phase) || h.Start.Before(rel.Since) {
			continue
		}
		h.Ref = rel.Manifests.InstalledRef(h.Manifest)
		h.Spec = kube.PodSpec(h.Manifest.Ref, h.Manifest.Body)
		// A hook that the harness stopped waiting for has not succeeded, even if its pod exits 0 when it is deleted.
		if h.Succeeded && h.Phase.Stop != nil && h.Phase.Stop.Object == h.Object.Ref {
			h.Succeeded = false
		}
		// A hook for both events of a phase runs twice: first for "pre-", then for "post-".
		action := kube.HookAction(h.Phase.Name)
		key := hookInPhase{h.Manifest, h.Phase}
		h.Event = "post-" + action
		if h.Manifest.Hook.On("pre-"+action) && !ranAsPreHook[key] {
			h.Event = "pre-" + action
			ranAsPreHook[key] = true
		}
		runs = append(runs, h)
	}
	return runs
}

func createdHooks(rel *Release) []*HookRun {
	var runs []*HookRun
	for _, o := range rel.Objects.All {
		if o.IsHook() && rel.Owns(o) && kube.IsJobOrPod(o.Ref) {
			runs = append(runs, &HookRun{Manifest: o.Manifest, Start: o.Created.At, Object: o, Pods: o.Pods(), Succeeded: o.Succeeded()})
		}
	}
	return runs
}

func refusedHooks(rel *Release) []*HookRun {
	var runs []*HookRun
	for i := range rel.Requests {
		r := &rel.Requests[i]
		// A conflict says nothing about the hook's pod, and the finding on the failed phase reports it.
		if !rel.IsRefusedInstall(r) || r.Code == http.StatusConflict {
			continue
		}
		if m := rel.Manifests.Get(rel.Kinds.Target(r)); m != nil && m.Hook != nil && kube.IsJobOrPod(m.Ref) {
			runs = append(runs, &HookRun{Manifest: m, Start: r.At, Refusal: r})
		}
	}
	return runs
}

// RanInUninstall reports whether the hook ran as a pre-delete or post-delete hook.
func (h *HookRun) RanInUninstall() bool { return h.Phase.Name == record.PhaseUninstall }

// FailedItsPhase reports whether the hook is the reason why its phase failed. That is not the same as !Succeeded: a hook
// that the installer did not wait for may be deleted before it ends, without failing the phase.
func (h *HookRun) FailedItsPhase() bool { return !h.Succeeded && PhaseFailed(h.Phase) }

// ReallyRan reports whether a container of the hook ran, and was not simulated.
func (h *HookRun) ReallyRan() bool { return slices.ContainsFunc(h.Pods, (*Object).ReallyRan) }

// ServiceAccount returns the ServiceAccount that the hook's pods run as.
func (h *HookRun) ServiceAccount() record.Ref { return kube.ServiceAccountOf(h.Ref.Namespace, h.Spec) }

// Containers returns every attempt of every container in the hook's pods.
func (h *HookRun) Containers() []Container {
	var containers []Container
	for _, pod := range h.Pods {
		containers = append(containers, pod.Containers...)
	}
	return containers
}

// Crashes returns the attempts of the hook's containers that failed rather than being killed with their pod, in order of
// time.
func (h *HookRun) Crashes() []Container {
	var crashes []Container
	for _, pod := range h.Pods {
		crashes = append(crashes, pod.Crashes()...)
	}
	slices.SortStableFunc(crashes, func(a, b Container) int { return a.Finished.Compare(b.Finished) })
	return crashes
}

// Requests returns the API requests of the hook's pods.
func (h *HookRun) Requests() []*record.Request {
	var requests []*record.Request
	for _, pod := range h.Pods {
		requests = append(requests, pod.Requests...)
	}
	return requests
}

// Obstacles returns what kept the hook's pod from running.
func (h *HookRun) Obstacles() []diagnose.Obstacle {
	if h.Refusal != nil {
		return []diagnose.Obstacle{diagnose.RefusedCreation(h.Refusal)}
	}
	return h.Object.Obstacles()
}

// Sidecar returns the container that still kept one of the hook's pods from ending when the hook's phase was over.
func (h *HookRun) Sidecar() (diagnose.Sidecar, bool) {
	for _, pod := range h.Pods {
		attempts := make([]*record.Container, len(pod.Containers))
		for i, container := range pod.Containers {
			attempts[i] = container.Container
		}
		endedByItself := func(c *record.Container) bool {
			return !c.Finished.IsZero() && c.Finished.Before(h.Phase.End) && !pod.DeletionBegunBy(c.Finished)
		}
		if sidecar, found := diagnose.FindSidecar(pod.PodSpec(), attempts, endedByItself); found {
			return sidecar, true
		}
	}
	return diagnose.Sidecar{}, false
}
