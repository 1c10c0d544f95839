package assert

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// hookRun is one time that the installer ran, or tried to create, a hook's Job or Pod.
type hookRun struct {
	ref      record.Ref
	manifest *record.Manifest
	spec     *corev1.PodSpec
	// event is such as "post-delete".
	event string
	phase *record.Phase
	start time.Time
	// Either object is the Job or Pod, or refusal is why there is none.
	object  *object
	refusal *record.Request
	pods    []*object
	// succeeded is set if it did in the end, whatever came before.
	succeeded bool
}

func runsPods(ref record.Ref) bool { return kindOf(ref) == jobKind || kindOf(ref) == podKind }

// hookRuns returns the runs that may be judged, in order of time.
func (v *view) hookRuns() []*hookRun {
	var runs []*hookRun
	for _, o := range v.objects {
		if o.manifest != nil && o.manifest.Hook != nil && runsPods(o.Ref) {
			runs = append(runs, &hookRun{manifest: o.manifest, start: o.Created.At, object: o, pods: o.pods(), succeeded: succeeded(o)})
		}
	}
	for i := range v.Requests {
		// A conflict is not about the hook's pod, and the failed phase reports it.
		if r := &v.Requests[i]; refusedWrite(r) && r.Code != 409 {
			if m := v.manifest(v.target(r)); m != nil && m.Hook != nil && runsPods(m.Ref) {
				runs = append(runs, &hookRun{manifest: m, start: r.At, refusal: r})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b *hookRun) int { return a.start.Compare(b.start) })

	type inPhase struct {
		manifest *record.Manifest
		phase    *record.Phase
	}
	ranBefore := map[inPhase]bool{}
	return slices.DeleteFunc(runs, func(h *hookRun) bool {
		h.ref, h.spec, h.phase = v.landed(h.manifest), podSpec(h.manifest.Ref, h.manifest.Body), v.phaseAt(h.start)
		if h.phase == nil || h.phase.Release != "" || h.start.Before(v.since) {
			return true
		}
		action := string(h.phase.Name)
		if h.phase.Name == record.PhaseUninstall {
			action = "delete"
		}
		h.event = "post-" + action
		if key := (inPhase{h.manifest, h.phase}); h.manifest.Hook.On("pre-"+action) && !ranBefore[key] {
			h.event, ranBefore[key] = "pre-"+action, true
		}
		return false
	})
}

// refusedWrite reports whether the API server turned down an object of the release.
func refusedWrite(r *record.Request) bool {
	return r.By.User == record.UserInstaller && r.By.Party != record.PartyNeighbour && r.By.Party != record.PartyRequired &&
		r.Code >= 400 && r.Code != 404 && r.Verb != "delete"
}

func succeeded(o *object) bool {
	if kindOf(o.Ref) == podKind {
		return decode[corev1.Pod](o.State).Status.Phase == corev1.PodSucceeded
	}
	job := decode[batchv1.Job](o.State)
	if jobCondition(&job, batchv1.JobComplete) != nil || jobCondition(&job, batchv1.JobSuccessCriteriaMet) != nil {
		return true
	}
	return jobCondition(&job, batchv1.JobFailed) == nil && slices.ContainsFunc(o.pods(), succeeded)
}

func jobCondition(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func (h *hookRun) deletes() bool { return h.phase.Name == record.PhaseUninstall }

// broken reports whether the hook was what its phase failed on. A hook that
// nobody waited for, and that was removed before its time, is not.
func (h *hookRun) broken() bool { return !h.succeeded && failed(h.phase) }

func (h *hookRun) account() record.Ref { return accountIn(h.ref.Namespace, h.spec) }

func (v *view) hookContainers(h *hookRun) []container {
	var all []container
	for _, pod := range h.pods {
		all = append(all, v.containers[pod.UID]...)
	}
	return all
}

func (v *view) hookCrashes(h *hookRun) []container {
	var all []container
	for _, pod := range h.pods {
		all = append(all, v.crashes(pod)...)
	}
	slices.SortStableFunc(all, func(a, b container) int { return a.Finished.Compare(b.Finished) })
	return all
}

func (v *view) hookObstacles(h *hookRun) []obstacle {
	if h.refusal != nil {
		return []obstacle{{h.refusal.At, "FailedCreate", h.refusal.Message}}
	}
	return v.obstacles(h.object)
}

// hookFault starts an error about one run of a hook.
func (v *view) hookFault(h *hookRun, format string, args ...any) *fault {
	f := v.newFault(h.ref, format, args...)
	f.hook, f.Source, f.About = h, h.manifest.Source, about(h.manifest)
	if h.object != nil {
		f.Where.UID = h.object.UID
	}
	return f
}

// deletePolicies returns a hook's policies with Helm's default filled in.
func deletePolicies(hook *record.Hook) []string {
	if len(hook.DeletePolicies) == 0 {
		return []string{"before-hook-creation"}
	}
	return slices.Clone(hook.DeletePolicies)
}
