package probe

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// absentType uninstalls without the stand-in CRDs that only a hook's roles ask for.
var absentType = Probe{Name: record.ProbeAbsentType, Scripts: absentTypeScripts}

func absentTypeScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	if !deleteHookUsedOptionalType(p, ordinary) {
		return nil
	}
	s := script.Base(p)
	s.SetProvocation(provoke.StandInCRDsForHookRoles(func(r *release.Release, group string) bool {
		return r.Party != record.PartyRequired && !hasObjectOfGroup(p.CustomResources(r.Rendered().Docs), group)
	}))
	s.Uninstall = script.Uninstall(release.Main, disableHookRetries)
	return []script.Script{s}
}

// deleteHookUsedOptionalType reports whether a delete hook made a request for a stand-in CRD's resource, in an API
// group that no object of the scenario belongs to.
func deleteHookUsedOptionalType(p *plan.Plan, ordinary *index.Release) bool {
	isOptional := func(r *record.Request) bool {
		crd := ordinary.Objects.Latest(kube.RefTo(kube.CRD, "", r.Resource+"."+r.Group))
		if crd == nil || crd.Party != record.PartyHarness {
			return false
		}
		rendered := slices.ContainsFunc(ordinary.Release.Manifests, func(m record.Manifest) bool { return m.Group == r.Group })
		return !rendered && !hasObjectOfGroup(p.CustomResources(nil), r.Group)
	}
	return slices.ContainsFunc(ordinary.Hooks, func(hook *index.HookRun) bool {
		return hook.RanInUninstall() && slices.ContainsFunc(hook.Requests(), isOptional)
	})
}

func hasObjectOfGroup(docs []manifest.Doc, group string) bool {
	return slices.ContainsFunc(docs, func(doc manifest.Doc) bool { return doc.GroupVersionKind().Group == group })
}

// disableHookRetries makes a hook Job fail with its first pod. That saves waiting for retries, which would fail in the same
// way.
func disableHookRetries(_ *release.Release, call proxy.Call) error {
	if call.Object == nil || !kube.IsAwaitedHook(call.Object) || kube.ObjectKind(call.Object) != kube.Job {
		return nil
	}
	return provoke.DisableRetries(call.Object)
}
