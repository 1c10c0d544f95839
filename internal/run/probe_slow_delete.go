package run

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeSlowDelete] = probe{scripts: slowDeleteScripts} }

func slowDeleteScripts(plan *Plan, ordinary *record.Recording) []script {
	var kinds []schema.GroupKind
	lifecycles := plantedLifecycles(ordinary)
	for _, r := range lifecycles {
		kinds = ordered.Add(kinds, deletedByPods(r)...)
	}
	if len(kinds) == 0 {
		return nil
	}
	s := ordinaryScript(plan)
	s.lingering, s.wanted = ordered.Add(s.lingering, kinds...), idleIn(lifecycles)
	return []script{s}
}

// deletedByPods returns the kinds that the release's pods deleted in the uninstall.
func deletedByPods(r *record.Recording) (kinds []schema.GroupKind) {
	uninstall := r.Phase(record.PhaseUninstall)
	for _, o := range r.Objects {
		if by := o.Deleted.By; uninstall != nil && by.Pod != "" && by.Party == record.PartyRelease && o.Deleted.At.After(uninstall.Start) {
			kinds = ordered.Add(kinds, kube.KindOf(o.Ref))
		}
	}
	return kinds
}
