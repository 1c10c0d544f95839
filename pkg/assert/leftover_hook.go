package assert

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var leftoverHookCheck = definition{
	name:    leftoverHook,
	summary: "A hook object outlived the release.",
	doc: `Helm does not track hook objects, so the uninstall leaves them. The default policy, "before-hook-creation", deletes one only when the hook next runs.

Not a fault: a Job whose TTL is running, a CRD, and an object with the keep policy; these are notes. What stays only because a hook failed is a warning.

The fix depends on the object. A Job, and whatever only serves it, takes the "hook-succeeded" delete policy. For something that must last as long as the release, such as a PodDisruptionBudget or a custom resource, that is wrong, since it deletes the object at once: make it an ordinary object, or where it has to be a hook, delete it in a delete hook.`,
	run: eachSurvivor(leftoverHook, func(v *view, s *survivor, f *fault) {
		hook, t := s.manifest.Hook, v.template(s.manifest)
		f.state("its delete policy is %s", list(deletePolicies(hook), "and"))
		f.Message = "Helm does not track hook objects, and no delete policy removes this one."
		var ttl *int32
		if kindOf(s.Ref) == jobKind {
			if job := decode[batchv1.Job](s.State); succeeded(s.object) || jobCondition(&job, batchv1.JobFailed) != nil {
				ttl = job.Spec.TTLSecondsAfterFinished
			}
		}
		switch phase := v.phaseAt(s.Created.At); {
		case kept(s.object) || kindOf(s.Ref) == crdKind:
			f.Severity, f.Message = Note, "It stays by design: it is a CRD or has the keep policy."
			f.remedy(edit{}, "Nothing, if that is meant.")
		case ttl != nil:
			f.Severity, f.Message = Note, fmt.Sprintf("It stays until its TTL of %d s has run out.", *ttl)
			f.remedy(edit{}, "Nothing. With the hook-succeeded delete policy it would go at once.")
		case failed(phase) && (slices.Contains(hook.DeletePolicies, "hook-succeeded") || v.uninstallBlocked()):
			f.Severity, f.Message = Warning, "It stays because the "+string(phase.Name)+" failed before Helm could delete it."
			for _, h := range v.hooks {
				if h.phase == phase && !h.succeeded {
					f.suspect(h.ref, installFailed, uninstallFailed)
				}
			}
			f.suspect(v.releaseRef(), installFailed, uninstallFailed)
			f.remedy(edit{}, "Mend that failure, and hook-succeeded removes it.")
		case v.transient(s.manifest):
			f.remedy(t.addPolicy("hook-succeeded"), "Add hook-succeeded to its delete policy.")
		case v.suspectCleaners(f, s.object):
		case v.mustBeHook(s.manifest):
			f.Message = "Helm does not track hook objects. This one must last as long as the release, and cannot be an ordinary object."
			f.remedy(t.place(-1), "%s. hook-succeeded would be wrong: it deletes the object at once.", v.deleteAdvice(s.Ref, "pre-delete"))
		default:
			f.Message = "Helm does not track hook objects, and this one must last as long as the release."
			f.remedy(t.unhook(), "Make it an ordinary object by dropping its hook annotations. hook-succeeded would be wrong: it deletes the object at once.")
		}
	}),
}

// transient reports whether a hook object is of no use once the hooks of its event have run.
func (v *view) transient(m *record.Manifest) bool {
	if runsPods(m.Ref) || !m.Hook.On("pre-install", "post-install", "pre-upgrade", "post-upgrade") {
		return true
	}
	users := v.users()[v.landed(m)]
	if len(users) == 0 && containsAny(m.Kind, "NetworkPolicy", "PodSecurityPolicy", "SecurityContextConstraints") {
		return slices.ContainsFunc(v.hooks, func(h *hookRun) bool { return slices.Equal(h.manifest.Hook.Events, m.Hook.Events) })
	}
	return len(users) > 0 && !slices.ContainsFunc(users, func(user *record.Manifest) bool {
		return user.Hook == nil || slices.ContainsFunc(user.Hook.Events, func(event string) bool { return !m.Hook.On(event) })
	})
}

// mustBeHook reports whether an ordinary object would come too early for its
// CRD, or too late for a hook that uses it.
func (v *view) mustBeHook(m *record.Manifest) bool {
	if crd := v.latest(v.definitionOf(m.Ref)); crd != nil && crd.Party == record.PartyRelease && (crd.manifest == nil || !crd.manifest.FromCRDs) {
		return true
	}
	return slices.ContainsFunc(v.users()[v.landed(m)], func(user *record.Manifest) bool { return user.Hook.On("pre-install", "post-delete") })
}
