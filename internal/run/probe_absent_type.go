package run

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeAbsentType] = probe{scripts: absentTypeScripts} }

func absentTypeScripts(plan *Plan, ordinary *record.Recording) []script {
	v, set := observe.ViewOf(ordinary), manifest.Recorded(&ordinary.Release)
	if !slices.ContainsFunc(ordinary.Requests, func(r record.Request) bool {
		pod, crd := v.ByUID(r.By.Pod), v.Last(kube.RefTo(kube.CRD, "", r.Resource+"."+r.Group))
		return pod != nil && kube.IsAwaitedHook(v.Root(pod).Live) && phaseAt(ordinary, r.At) == record.PhaseUninstall &&
			crd != nil && crd.Party == record.PartyHarness && !plan.usesGroup(set, r.Group)
	}) {
		return nil
	}
	s := ordinaryScript(plan)
	s.onlyRenderedTypes, s.uninstall = true, uninstallRelease(underTest, withoutRetries)
	return []script{s}
}

// withoutRetries saves the wait for further tries, which would all meet the same cluster.
func withoutRetries(r *release, p *record.Phase) (done func()) {
	return r.injectFault(p, func(c proxy.Call, _ call) error {
		if c.Object == nil || !kube.IsAwaitedHook(c.Object) || kube.ObjectKind(c.Object) != kube.Job {
			return nil
		}
		return tryOnce(c.Object.Object)
	})
}
