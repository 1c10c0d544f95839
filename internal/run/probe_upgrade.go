package run

import (
	"reflect"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeUpgrade] = probe{scripts: upgradeScripts} }

func upgradeScripts(plan *Plan, ordinary *record.Recording) []script {
	if plan.scenario.UpgradeFrom != nil {
		return []script{upgradeScript(plan, plan.older, plan.main, nil)}
	}
	next := plan.main.next()
	if !upgradeMayMatter(plan.main, next, ordinary) {
		return nil
	}
	return []script{upgradeScript(plan, plan.main, next, nil)}
}

// upgradeScript installs one bundle, uses it, upgrades it to another and then takes a further step, if any.
func upgradeScript(plan *Plan, from, to *bundle, then step) script {
	s := ordinaryScript(plan)
	s.open = openUnderTest(from, plan.main.Release.Release)
	s.install = inOrder(s.install, ifDeployed(underTest, actAsEarlyUser, plantUserData, upgradeRelease(underTest, to), then))
	return s
}

// upgradeMayMatter reports whether an upgrade would run a hook, render anything else, or meet what a pod has written.
func upgradeMayMatter(b, next *bundle, ordinary *record.Recording) bool {
	if b.objects == nil || next.objects == nil || b.Chart != nil && b.AsksCluster() ||
		slices.ContainsFunc(ordinary.Release.Manifests, func(m record.Manifest) bool { return m.Hook.On("pre-upgrade", "post-upgrade") }) {
		return true
	}
	// Whether a Service selects a hook's pod is judged with the upgrade too.
	hasService := slices.ContainsFunc(b.objects.Docs, func(doc manifest.Doc) bool { return kube.ObjectKind(doc.Unstructured) == kube.Service })
	return !slices.EqualFunc(b.objects.Docs, next.objects.Docs, func(old, doc manifest.Doc) bool {
		return !doc.Hook.On("pre-upgrade", "post-upgrade") && (!hasService || !kube.IsAwaitedHook(doc.Unstructured)) && reflect.DeepEqual(old.Object, doc.Object)
	}) || slices.ContainsFunc(ordinary.Objects, func(o record.Object) bool {
		return o.Party == record.PartyRelease && slices.ContainsFunc(o.Changes, func(act record.Act) bool { return act.By.Pod != "" })
	})
}
