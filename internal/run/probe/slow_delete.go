package probe

import (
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
var slowDelete = Probe{Name: record.ProbeSlowDelete, Scripts: slowDeleteScripts}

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
