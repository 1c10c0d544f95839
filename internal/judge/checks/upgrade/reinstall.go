package upgrade

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "reinstall",
	Summary: "What the uninstall left keeps the chart from being installed again, or the next install destroys it.",
	Doc: `
The reinstall probe installs the chart again where it was just uninstalled, under the same name and then under another. The
check fails if that install or one of its Jobs fails on a leftover. It also fails if a newly generated password meets the
old volume of the program that stored it: the install succeeds, but the database still wants the old password.

It fails too if that install deletes data that the uninstall kept. The keep policy does not protect a hook: by its default
delete policy, "before-hook-creation", the next install deletes the old PVC or Secret and creates an empty one.

The interrupted-install probe installs again after an install that was interrupted in a hook. The quick-reinstall probe
does so while the old pods and PVCs are terminating.

These are warnings: Helm's refusal of another name because of an object that the chart keeps on purpose, an object that is
still terminating, a generated value that is not named like a password, and a Secret that comes back with the same content.
Not a fault: a failure that follows from the first install's or the uninstall's, new certificates, a password that the
volume does not store, and a Secret that the template reuses with "lookup".

To fix it, remove the leftover with the release. If a volume is to stay, its password must stay too: give the Secret the
keep policy and reuse its value with "lookup". Render a hook that holds data only if "lookup" does not find it.`,
	Run: func(rel *index.Release) []*finding.Draft {
		if index.PhaseFailed(rel.Phase(record.PhaseInstall)) || index.PhaseFailed(rel.Phase(record.PhaseUninstall)) {
			return nil
		}
		var drafts []*finding.Draft
		for i := range rel.Phases {
			if phase := &rel.Phases[i]; phase.Name == record.PhaseReinstall {
				drafts = slices.Concat(drafts, deletedKeptData(rel, phase), reinstallObstacles(rel, phase))
			}
		}
		drafts = append(drafts, newPasswordsOnOldVolumes(rel)...)
		for _, draft := range drafts {
			draft.CauseMayBeEarlier = true // the leftovers were reported in the ordinary lifecycle
		}
		return drafts
	},
})

// reinstallObstacles returns a draft for each thing that the uninstall left behind and that hinders a reinstall.
func reinstallObstacles(rel *index.Release, reinstall *record.Phase) []*finding.Draft {
	if drafts := terminatingObstacles(rel, reinstall); len(drafts) > 0 {
		return drafts
	}
	if !index.PhaseFailed(reinstall) {
		return failedJobs(rel, reinstall)
	}
	// After an uninstall that keeps the history, Helm refuses the name whatever the chart.
	if strings.Contains(reinstall.Error, "name that is still in use") {
		return nil
	}
	return []*finding.Draft{failedReinstall(rel, reinstall)}
}

// terminatingObstacles finds the objects that a reinstall adopted, or failed on, while they were terminating.
func terminatingObstacles(rel *index.Release, reinstall *record.Phase) []*finding.Draft {
	failed := index.PhaseFailed(reinstall)
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		wasTerminating := o.EndedBy(reinstall.Start) && !o.Survived() && !o.Gone.Before(reinstall.Start)
		wasReplaced := !failed && rel.Objects.Latest(o.Ref) != o
		if o.Manifest == nil || o.IsHook() || !wasTerminating || wasReplaced {
			continue
		}
		draft := finding.New(rel, o.Ref)
		draft.Phase = reinstall
		draft.Where.UID = o.UID
		draft.AddOwnDeletion(o)
		draft.AddEvent(reinstall.Start, "the next install began")
		draft.Severity = finding.Warning // Helm does this with any chart, unless the uninstall waits
		if failed {
			draft.Describe("terminating", "An install right after the uninstall fails, since the old one is still terminating. "+
				"Without --wait it may succeed, and then lose the object.")
			draft.AddFact("the install ended: %s", prose.Brief(describe.PhaseError(reinstall)))
		} else {
			draft.Describe("terminating", "An install right after the uninstall takes over the old one, which is still terminating. "+
				"It reports success, and then the object vanishes.")
		}
		analysis.AdviseKeeping(draft, o.Manifest)
		draft.AddAdvice("The next release then finds it whole. Or have users uninstall with `--wait`.")
		drafts = append(drafts, draft)
	}
	return drafts
}

// deletedKeptData finds the data that outlived the uninstall and that a reinstall then deleted.
func deletedKeptData(rel *index.Release, reinstall *record.Phase) []*finding.Draft {
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		deletedByReinstall := o.Deleted.By.Party == record.PartyNeighbour && !o.EndedBy(reinstall.Start) && o.EndedBy(reinstall.End)
		if !deletedByReinstall || !rel.Owns(o) || !isDataMeantToStay(rel, o) {
			continue
		}
		draft := finding.New(rel, o.Ref)
		if successor := rel.Objects.Latest(o.Ref); successor != o && hasSameContent(o, successor) {
			if remedy.TemplateUsesLookup(rel, o.Manifest) {
				continue
			}
			draft.Severity = finding.Warning
		}
		deleter := describe.Actor(rel, o.Deleted.By)
		draft.Describe("deletes-kept-data", "It outlives the uninstall, and then the next install deletes it with all that it holds.")
		draft.Where.UID = o.UID
		draft.AddEvent(o.End(), "%s deleted it in the install of %s", deleter, reinstall.Release)
		draft.AddLifetime(o.Ref)
		if o.Deleted.By.Pod == "" && o.IsHook() {
			draft.AddFact("it is %s with the delete policy %s",
				describe.Hook(o.Manifest), kube.BeforeHookCreation)
			analysis.AdviseKeepingHookData(draft, o.Manifest)
		} else {
			draft.Advise("Have %s leave an existing one alone.", deleter)
		}
		drafts = append(drafts, draft)
	}
	return drafts
}

// isDataMeantToStay reports whether an object holds data that users may expect to find again after a reinstall.
func isDataMeantToStay(rel *index.Release, o *index.Object) bool {
	if o.Kept() {
		return analysis.MayHoldData(o.Ref) && !isOnlyCertificates(o)
	}
	// A PVC that only hooks mount is scratch space.
	return o.Is(kube.PVC) && (!o.IsHook() || rel.WorkloadUsing(o.Ref) != nil)
}

// isOnlyCertificates reports whether an object is a Secret that holds certificates and nothing else.
func isOnlyCertificates(o *index.Object) bool {
	secret := kube.Decode[corev1.Secret](o.State)
	isOther := func(key string) bool {
		return secret.Type != corev1.SecretTypeTLS && !prose.Mentions(key, ".crt", "tls")
	}
	return o.Is(kube.Secret) && len(secret.Data) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(secret.Data)), isOther)
}

// hasSameContent reports whether two objects are Secrets or ConfigMaps with equal data.
func hasSameContent(a, b *index.Object) bool {
	type content struct{ Data, BinaryData map[string]string }
	hasData := a.Is(kube.Secret) || a.Is(kube.ConfigMap)
	return hasData && reflect.DeepEqual(kube.Decode[content](a.State), kube.Decode[content](b.State))
}
