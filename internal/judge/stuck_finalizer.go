package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const stuckFinalizer = "stuck-finalizer"

var _ = define(definition{
	name:    stuckFinalizer,
	summary: "An object is terminating, and nothing is left to release its finalizer.",
	doc: `The object was deleted but a finalizer holds it. Usually Helm removed the operator together with its custom resources, so nobody is left to do the finalizer's work. The object then blocks the deletion of its namespace and of its CRD, for good.

Not a fault: a finalizer that clears while the uninstall settles.

To fix it, delete the object in a pre-delete hook and wait for it there, while its controller still runs.`,
	run: eachSurvivor(index.StuckOnFinalizer, func(rel *index.Release, s *index.Survivor, f *fault) {
		held := rel.StuckOn(s)
		finalizers := prose.List(held.BlockingFinalizers(), "and")
		f.prove(s.Deleted.At, "%s deleted it", who(rel, s.Deleted.By))
		f.is("held", "It is terminating, and nothing will release its finalizer %s.", finalizers)
		if held != s.Object {
			f.is("waiting", "It is terminating and waits for %s, whose finalizer %s nothing will release.", held, finalizers)
			f.suspect(held.Ref, stuckFinalizer)
		}
		f.prove(rel.End, "%s still has %s", held.Ref, finalizers)
		if pod := rel.MountingPod(held); pod != nil && slices.Contains(held.Meta.Finalizers, kube.PVCProtectionFinalizer) {
			f.state("%s still mounts it", pod.Ref)
			f.suspect(pod.AuthoredRef(), leftoverHook, leftover)
			f.remedy(edit.Change{}, "Remove %s with the release: a claim cannot go while a pod, even a finished one, mounts it.", pod.AuthoredRef())
			return
		}
		for _, change := range slices.Backward(held.Changes) {
			if pod := rel.Objects.Pod(change.By.Pod); pod != nil && !pod.TopOwner().End().IsZero() {
				f.prove(pod.TopOwner().End(), "%s, which last wrote to it, was deleted", pod.AuthoredRef())
				break
			}
		}
		if late := lateDeleter(rel, held); late != nil {
			moveToPreDelete(rel, f, late, held)
			return
		}
		f.remedy(cleanupHook(rel, held), "%s, while its controller still runs.", hookAdvice(rel, held.Ref, "pre-delete"))
		if rel.HoldsData(held) {
			f.destroys("To keep it, keep its controller and its CRD too.")
		}
	}),
})

// lateDeleter returns the post-delete hook that deleted an object which a finalizer then held, or nil.
func lateDeleter(rel *index.Release, o *index.Object) *index.HookRun {
	for _, h := range rel.Hooks {
		if h.Event == "post-delete" && o.Survived() && !o.Is(kube.PVC) && len(o.BlockingFinalizers()) > 0 && slices.Contains(h.Pods, rel.Objects.Pod(o.Deleted.By.Pod)) {
			return h
		}
	}
	return nil
}

func moveToPreDelete(rel *index.Release, f *fault, h *index.HookRun, held *index.Object) {
	f.remedy(edit.Change{}, "Make %s a `pre-delete` hook, with what it needs: only then does the controller of the finalizer of %s still run.", h.Ref, held.Kind)
	for _, m := range rel.Manifests.All {
		if m == h.Manifest || m.Hook.On("post-delete") && !m.Hook.On("pre-delete") && slices.Equal(rel.UsedBy()[rel.Manifests.InstalledRef(m)], []*record.Manifest{h.Manifest}) {
			f.change(template(rel, m).Annotate(kube.HookAnnotation, strings.ReplaceAll(strings.Join(m.Hook.Events, ","), "post-delete", "pre-delete")))
		}
	}
}
