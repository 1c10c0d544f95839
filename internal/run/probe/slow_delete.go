package probe

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// slowDelete delays the deletion of objects of every kind that the release's pods delete. Other lifecycles do that only for
// PVCs.
var slowDelete = Probe{Name: record.ProbeSlowDelete, Scripts: slowDeleteScripts, Unasked: mayBeUnableToWait}

// mayBeUnableToWait reports whether a delete hook deleted something other than a PVC, and lacks a permission that kubectl needs
// to wait for it.
func mayBeUnableToWait(ordinary *index.Release) bool {
	for _, rel := range ordinaryAndPlanted(ordinary) {
		for _, hook := range rel.Hooks {
			cannotAwait := func(r *record.Request) bool { return deletesWhatItCannotAwait(rel, hook, r) }
			if hook.RanInUninstall() && slices.ContainsFunc(hook.Requests(), cannotAwait) {
				return true
			}
		}
	}
	return false
}

func deletesWhatItCannotAwait(rel *index.Release, hook *index.HookRun, r *record.Request) bool {
	target := rel.Kinds.Target(r)
	if r.Verb != "delete" || r.Code >= http.StatusBadRequest || slices.Contains(provoke.AlwaysLingering(), kube.KindOf(target)) {
		return false
	}
	isMissing := func(verb string) bool { return !rel.RBAC().May(hook.ServiceAccount(), target, verb) }
	return slices.ContainsFunc([]string{"get", "list", "watch"}, isMissing)
}

func slowDeleteScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	// A hook may delete a kind only once something is planted for it.
	lifecycles := ordinaryAndPlanted(ordinary)
	var deleted []schema.GroupKind
	for _, rel := range lifecycles {
		deleted = ordered.Add(deleted, kindsDeletedByPods(rel)...)
	}
	if len(deleted) == 0 {
		return nil
	}
	lingering := ordered.Add(provoke.AlwaysLingering(), deleted...)
	s := script.Base(p)
	s.BeforeUninstall = script.Provoke(provoke.Linger(lingering))
	s.SetProvocation(planting(queriesToPlantFor(lifecycles), lingering))
	return []script.Script{s}
}

// kindsDeletedByPods returns the kinds of the objects that the release's pods deleted in the uninstall.
func kindsDeletedByPods(rel *index.Release) []schema.GroupKind {
	uninstall := rel.Phase(record.PhaseUninstall)
	if uninstall == nil {
		return nil
	}
	var kinds []schema.GroupKind
	for _, o := range rel.Objects.All {
		byPod := o.Deleted.By.Pod != "" && o.Deleted.By.Party == record.PartyRelease
		if byPod && o.Deleted.At.After(uninstall.Start) {
			kinds = ordered.Add(kinds, kube.KindOf(o.Ref))
		}
	}
	return kinds
}
