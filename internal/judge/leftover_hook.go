package judge

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const leftoverHook = "leftover-hook"

var _ = define(definition{
	name:    leftoverHook,
	summary: "A hook object outlived the release.",
	doc: `Helm does not track hook objects, so the uninstall leaves them. The default policy, "before-hook-creation", deletes one only when the hook next runs.

Not a fault: a Job whose TTL is running, a CRD, and an object with the keep policy; these are notes. What stays only because a hook failed is a warning.

The fix depends on the object. A Job, and whatever only serves it, takes the "hook-succeeded" delete policy. For something that must last as long as the release, such as a PodDisruptionBudget or a custom resource, that is wrong, since it deletes the object at once: delete it in a delete hook. To make it an ordinary object takes two versions of the chart, since Helm refuses to upgrade over an object that the release does not own.`,
	run: eachSurvivor(index.UntrackedHook, func(rel *index.Release, s *index.Survivor, f *fault) {
		hook, t := s.Manifest.Hook, template(rel, s.Manifest)
		f.suspect(f.Object, hookAnnotation, hookNotAwaited)
		f.state("its delete policy is %s", prose.List(kube.DeletePolicies(hook), "and"))
		f.is("no-policy", "Helm does not track hook objects, and no delete policy removes this one.")
		var ttl *int32
		if s.Is(kube.Job) {
			if job := kube.Decode[batchv1.Job](s.State); s.Succeeded() || kube.JobCondition(job, batchv1.JobFailed) != nil {
				ttl = job.Spec.TTLSecondsAfterFinished
			}
		}
		switch phase := rel.PhaseAt(s.Created.At); {
		case s.Kept() || s.Is(kube.CRD):
			f.is("by-design", "It stays by design: it is a CRD or has the keep policy.").Severity = Note
			f.remedy(edit.Change{}, "Nothing, if that is meant.")
		case ttl != nil:
			f.is("ttl", "It stays until its TTL of %d s has run out.", *ttl).Severity = Note
			f.remedy(edit.Change{}, "Nothing. With the hook-succeeded delete policy it would go at once.")
		case index.PhaseFailed(phase) && (slices.Contains(hook.DeletePolicies, "hook-succeeded") || rel.UninstallBlocked()):
			f.is("after-failure", "It stays because the %s failed before Helm could delete it.", phase.Name).Severity = Warning
			for _, h := range rel.Hooks {
				if h.Phase == phase && !h.Succeeded {
					f.suspect(h.Ref, installFailed, uninstallFailed)
				}
			}
			f.suspect(rel.Ref(), installFailed, uninstallFailed)
			f.remedy(edit.Change{}, "Fix that failure, and hook-succeeded removes it.")
		case transient(rel, s.Manifest):
			f.remedy(t.AddPolicy("hook-succeeded"), "Add hook-succeeded to its delete policy.")
			if !mayGoAtOnce(rel, s.Manifest) {
				adviseDeleteHook(rel, f, s)
			} else if rel.HoldsData(s.Object) {
				f.destroys(allowItToStay)
			}
		case suspectCleaners(rel, f, s.Object):
		default:
			f.is("lasting", "Helm does not track hook objects, and this one must last as long as the release.")
			if mustBeHook(rel, s.Manifest) {
				f.is("lasting", "Helm does not track hook objects. This one must last as long as the release, and cannot be an ordinary object.")
			}
			adviseDeleteHook(rel, f, s)
		}
	}),
})

const allowItToStay = `To keep what it holds, say that it stays with an "allow" entry.`

// adviseDeleteHook has a new delete hook remove a hook object that must last until then.
func adviseDeleteHook(rel *index.Release, f *fault, s *index.Survivor) {
	advice := hookAdvice(rel, s.Ref, cleanupEvent(s.Object))
	f.remedy(template(rel, s.Manifest).Place(-1), "%s. hook-succeeded would be wrong: it deletes the object at once.", advice)
	f.change(cleanupHook(rel, s.Object))
	if rel.HoldsData(s.Object) {
		f.destroys(allowItToStay)
	}
}

// mayGoAtOnce reports whether the hook-succeeded policy is safe for a hook object.
// With it, the next upgrade takes the object from the releases that are already installed.
func mayGoAtOnce(rel *index.Release, m *record.Manifest) bool {
	kind := kube.KindOf(m.Ref)
	precious := kube.OutlastsInstall(m.Hook) && (kind == kube.Secret || kube.HoldsData(kind))
	return transient(rel, m) && !precious && !m.UsedWithOtherValues
}

// transient reports whether a hook object is of no use once the hooks of its event have run.
func transient(rel *index.Release, m *record.Manifest) bool {
	if kube.IsJobOrPod(m.Ref) || !m.Hook.On("pre-install", "post-install", "pre-upgrade", "post-upgrade") {
		return true
	}
	users := rel.UsedBy()[rel.Manifests.InstalledRef(m)]
	if len(users) == 0 && prose.Mentions(m.Kind, "NetworkPolicy", "PodSecurityPolicy", "SecurityContextConstraints") {
		return slices.ContainsFunc(rel.Hooks, func(h *index.HookRun) bool { return slices.Equal(h.Manifest.Hook.Events, m.Hook.Events) })
	}
	return len(users) > 0 && !slices.ContainsFunc(users, func(user *record.Manifest) bool {
		return user.Hook == nil || slices.ContainsFunc(user.Hook.Events, func(event string) bool { return !m.Hook.On(event) })
	})
}

// unhookMigration says how a hook object that stays becomes an ordinary object in the releases that are already installed.
const unhookMigration = "Helm refuses an upgrade in which it has become an ordinary object, unless it first gets the label " +
	"app.kubernetes.io/managed-by=Helm and the annotations meta.helm.sh/release-name and meta.helm.sh/release-namespace: " +
	"have users add those, or a pre-upgrade hook in a version before."

// makeOrdinary advises dropping an object's hook annotations. That is only advice if installed releases still have the object.
func makeOrdinary(rel *index.Release, f *fault, m *record.Manifest, advice string) {
	f.remedy(template(rel, m).Unhook(), "%s", advice)
	if kube.OutlastsInstall(m.Hook) {
		f.advice += " " + unhookMigration
		f.Withheld = "the releases that are already installed need a migration first"
	}
}

// mustBeHook reports whether an ordinary object would come too early for its
// CRD, or too late for a hook that uses it.
func mustBeHook(rel *index.Release, m *record.Manifest) bool {
	if crd := rel.Objects.Latest(rel.Kinds.CRDOf(m.Ref)); crd != nil && rel.Owns(crd) && (crd.Manifest == nil || !crd.Manifest.FromCRDs) {
		return true
	}
	return slices.ContainsFunc(rel.UsedBy()[rel.Manifests.InstalledRef(m)], func(user *record.Manifest) bool { return user.Hook.On("pre-install", "post-delete") })
}
