package judge

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const hookNotAwaited = "hook-not-awaited"

var _ = define(definition{
	name:    hookNotAwaited,
	summary: "The installer does not wait for a delete hook.",
	doc: `Helm waits only for a Job or a Pod. Any other workload counts as done the moment it is created. With "hook-succeeded" Helm deletes it at once, before its pods have done their work. Without, it is still working when the uninstall ends, on accounts and roles that may be gone.

Argo CD starts all delete hooks of an event at once. Under it, a Job whose weight puts it after another is a warning.

Not a fault: a later Job of the same event that looks at it or at pods, and so waits for it.

To fix it, make it a Job. For work on every node, keep the DaemonSet and add a Job with a higher weight that waits for it.`,
	run: func(rel *index.Release) (found []*fault) {
		uninstall := rel.Phase(record.PhaseUninstall)
		for _, o := range rel.Objects.All {
			if uninstall == nil || !o.IsHook() || !kube.IsWorkload(o.Ref) || kube.IsJobOrPod(o.Ref) || o.Is(kube.CronJob) || o.Created.At.Before(uninstall.Start) || awaitedByJob(rel, o) {
				continue
			}
			f := newFault(rel, o.AuthoredRef()).is("still-working", "Helm waits only for Jobs and Pods, so the uninstall ends while this hook is still working.")
			f.Where.UID = o.UID
			f.prove(o.Created.At, "created")
			if o.EndedBy(uninstall.End) {
				f.is("removed-at-once", "Helm waits only for Jobs and Pods, so it deletes this hook without waiting for its work.")
				f.prove(o.End(), "%s deleted it", who(rel, o.Deleted.By))
			}
			f.prove(uninstall.End, "the uninstall ended")
			t := template(rel, o.Manifest)
			f.remedy(t.Place(t.Path("kind")), "Make it a Job, or add a Job with a higher weight that waits for it with `kubectl rollout status`.")
			found = append(found, f)
		}
		return append(found, ignoredWeights(rel)...)
	},
})

func awaitedByJob(rel *index.Release, o *index.Object) bool {
	return slices.ContainsFunc(rel.Hooks, func(h *index.HookRun) bool {
		// One that did not really run may have.
		unseen := slices.ContainsFunc(h.Containers(), func(c index.Container) bool { return c.Mode == record.ModeSimulated })
		return h.Start.After(o.Created.At) && !o.EndedBy(h.Start) && (unseen || slices.ContainsFunc(h.Requests(), func(r *record.Request) bool {
			return r.Resource == "pods" || r.Resource == rel.Kinds.Resource(o.Ref)
		}))
	})
}
