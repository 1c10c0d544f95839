package probe

import (
	"reflect"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// upgrade upgrades before the uninstall: from "upgradeFrom" to the chart, or else from the chart to its next version.
var upgrade = Probe{Name: record.ProbeUpgrade, Scripts: upgradeScripts, Unasked: hasUntriedUpgradeHook}

// hasUntriedUpgradeHook reports whether the install left an upgrade hook untried: either it did not run, or it sought to delete
// something, and so would find more in an upgrade.
func hasUntriedUpgradeHook(ordinary *index.Release) bool {
	isDeletion := func(r *record.Request) bool { return r.Verb == "delete" || r.Verb == "deletecollection" }
	return slices.ContainsFunc(hooksAt(ordinary, "pre-upgrade", "post-upgrade"), func(m *record.Manifest) bool {
		i := slices.IndexFunc(ordinary.Hooks, func(hook *index.HookRun) bool { return hook.Manifest == m })
		if i < 0 {
			return true
		}
		hook := ordinary.Hooks[i]
		foundNothing := func(q *index.HookQuery) bool { return q.Hook == hook && ordinary.FoundNothingToDelete(q) }
		return slices.ContainsFunc(hook.Requests(), isDeletion) || slices.ContainsFunc(ordinary.HookQueries(), foundNothing)
	})
}

func upgradeScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	if p.Scenario.UpgradeFrom != nil {
		return []script.Script{script.WithUpgrade(p, p.Older, p.Main, nil)}
	}
	next := p.Main.NextVersion()
	if !rendersHookAt(ordinary, "pre-upgrade", "post-upgrade") && !renderingMayMatter(p.Main, next) && !changedByPods(ordinary) {
		return nil
	}
	return []script.Script{script.WithUpgrade(p, p.Main, next, nil)}
}

// renderingMayMatter reports whether an upgrade could render different objects from the install, or whether the chart has an
// upgrade hook, or both a Service and a hook Job or Pod.
func renderingMayMatter(current, next *plan.Bundle) bool {
	if current.Objects == nil || next.Objects == nil || current.Chart != nil && current.CallsLookup() {
		return true
	}
	// Whether a Service selects a hook's pod is judged in this probe too.
	isService := func(doc manifest.Doc) bool { return kube.ObjectKind(doc.Unstructured) == kube.Service }
	hasService := slices.ContainsFunc(current.Objects.Docs, isService)
	return !slices.EqualFunc(current.Objects.Docs, next.Objects.Docs, func(before, after manifest.Doc) bool {
		if after.Hook.On("pre-upgrade", "post-upgrade") || hasService && kube.IsAwaitedHook(after.Unstructured) {
			return false
		}
		return reflect.DeepEqual(before.Object, after.Object)
	})
}

// changedByPods reports whether a pod wrote to one of the release's objects. An upgrade might undo that.
func changedByPods(ordinary *index.Release) bool {
	byPod := func(act record.Act) bool { return act.By.Pod != "" }
	return slices.ContainsFunc(ordinary.Objects.All, func(o *index.Object) bool {
		return o.Party == record.PartyRelease && slices.ContainsFunc(o.Changes, byPod)
	})
}
