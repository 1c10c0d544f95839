package upgrade

import (
	"bytes"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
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
check fails if that install fails, as when a kept object still belongs to the old release or a hook finds its Secret
already there. It also fails if a newly generated password meets an old volume: the install succeeds, but the database
still wants the old password.

It fails too if that install deletes data that the uninstall kept. The keep policy does not protect a hook: by its default
delete policy, "before-hook-creation", the next install deletes the old PVC or Secret and creates an empty one. A Secret or
a ConfigMap that comes back with the same content is a warning, since only what users changed in it is lost.

The interrupted-install probe installs again after an install that was interrupted in a hook. The quick-reinstall probe
does so while the old pods and PVCs are terminating: an install that fails on one of those is a warning, and one that
succeeds and then loses the object is an error.

Not a fault: a second install that fails because the first install or the uninstall did, certificates that are generated
anew, and a Secret whose content the template reuses with "lookup".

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
	// After an uninstall that keeps the history, Helm refuses the name whatever the chart.
	if !index.PhaseFailed(reinstall) || strings.Contains(reinstall.Error, "name that is still in use") {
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
		if failed {
			draft.Severity = finding.Warning
			draft.Describe("terminating", "An install right after the uninstall fails, since the old one is still terminating. "+
				"Without --wait it may succeed, and then lose the object.")
			draft.AddFact("the install ended: %s", prose.Brief(describe.PhaseError(reinstall)))
		} else {
			draft.Describe("terminating", "An install right after the uninstall takes over the old one, which is still terminating. "+
				"It reports success, and then the object vanishes.")
		}
		draft.Advise("Give it the keep policy, so that the next release finds it whole. Or have users uninstall with `--wait`.")
		draft.Propose(remedy.Keep(o.Manifest))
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

func failedReinstall(rel *index.Release, reinstall *record.Phase) *finding.Draft {
	sameName := reinstall.Release == rel.Name
	under := "another name"
	if sameName {
		under = "the same name"
	}
	installerError := describe.PhaseError(reinstall)
	o := blockingLeftover(rel, reinstall)
	if o == nil {
		draft := finding.New(rel, rel.Ref())
		draft.Describe("error", "Installing it again under %s fails: %s.", under, prose.Clause(installerError))
		draft.Phase = reinstall
		draft.AddEvent(reinstall.End, "the install of %s failed", reinstall.Release)
		return draft.Advise("Remove what the first release leaves behind, or let the install cope with it.")
	}
	draft := finding.New(rel, o.Ref).Describe("blocked", "It outlives the release, and makes an install under %s fail.", under)
	draft.Phase = reinstall
	draft.Where.UID = o.UID
	draft.AddEvent(o.Created.At, "created: %s", describe.Origin(o))
	draft.AddEvent(reinstall.End, "the install of %s failed: %s", reinstall.Release, prose.Brief(installerError))
	draft.Suspect(o.Ref, catalog.SurvivingObject)
	adviseOnBlockingLeftover(rel, draft, o, sameName)
	return draft
}

func adviseOnBlockingLeftover(rel *index.Release, draft *finding.Draft, o *index.Object, sameName bool) {
	m := o.OriginManifest()
	hookIsNotReplaced := o.IsHook() && !slices.Contains(kube.DeletePolicies(o.Manifest.Hook), kube.BeforeHookCreation)
	switch {
	case hookIsNotReplaced:
		analysis.AdviseOnLeftoverFromLastRun(draft, m)
	case o.Manifest != nil && !sameName && !analysis.NameIsFixedByAPI(o.Ref):
		draft.Advise("Put the release's name into its name, and into the references to it, or remove it with the release.")
		analysis.ProposeRename(rel, draft, m, remedy.ReleaseNamePrefix)
	case o.Manifest != nil && o.Is(kube.CRD):
		draft.Advise("Move it to the chart's crds/ folder, where no release owns it.").Propose(remedy.ShowObject(m))
	default:
		draft.Advise("%s, or let whatever creates it cope with an old one.", analysis.DeleteInHookAdvice(rel, o))
		draft.Propose(remedy.ShowObject(m))
	}
}

// ownershipError matches Helm's refusal to adopt an object of another release. Its groups are the kind and the name.
var ownershipError = regexp.MustCompile(`(\w+) "([^"]+)" in namespace "[^"]*" exists and cannot be imported`)

// blockingLeftover returns the leftover that a failed reinstall ran into, or nil.
func blockingLeftover(rel *index.Release, reinstall *record.Phase) *index.Object {
	conflicts := map[record.Ref]bool{}
	for i := range rel.Requests {
		if r := &rel.Requests[i]; r.Code == http.StatusConflict && r.Verb == "create" && rel.PhaseAt(r.At) == reinstall {
			conflicts[rel.Kinds.Target(r)] = true
		}
	}
	notAdopted := ownershipError.FindStringSubmatch(reinstall.Error)
	var blocking *index.Object
	for _, o := range rel.Objects.All {
		if !isLeftFromEarlierRelease(rel, o, reinstall) {
			continue
		}
		if notAdopted != nil && o.Kind == notAdopted[1] && o.Name == notAdopted[2] {
			return o
		}
		stayedInTheWay := conflicts[o.Ref] && (!o.EndedBy(reinstall.End) || o.Terminating())
		if stayedInTheWay || strings.Contains(reinstall.Error, `"`+o.Name+`" already exists`) {
			blocking = o
		}
	}
	return blocking
}

// isLeftFromEarlierRelease reports whether an object came from an earlier install of the chart and existed
// when a reinstall began.
func isLeftFromEarlierRelease(rel *index.Release, o *index.Object, reinstall *record.Phase) bool {
	existed := o.Created.At.Before(reinstall.Start) && (o.Survived() || !o.Gone.Before(reinstall.Start))
	return existed && (rel.Owns(o) || o.Party == record.PartyNeighbour)
}

// newPasswordsOnOldVolumes finds the Secrets that came back with new values, for pods that mount a PVC of the first release.
func newPasswordsOnOldVolumes(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if pod.Party != record.PartyNeighbour || rel.Phase(record.PhaseUninstall) == nil {
			continue
		}
		dependencies := kube.PodDependencies(pod.Namespace, pod.PodSpec())
		pvc := oldPVCAmong(rel, dependencies, pod)
		for _, dependency := range dependencies {
			if pvc == nil || kube.KindOf(dependency.Ref) != kube.Secret || dependency.PullSecret {
				continue
			}
			if secret, keys := regeneratedKeys(rel, dependency, pod); len(keys) > 0 {
				drafts = append(drafts, newPasswordOnOldVolume(rel, secret, keys, pvc, pod))
			}
		}
	}
	return drafts
}

// oldPVCAmong returns a PVC of the first release that is among a new pod's dependencies, or nil.
func oldPVCAmong(rel *index.Release, dependencies []kube.Dependency, pod *index.Object) *index.Object {
	for _, dependency := range slices.Backward(dependencies) {
		for _, o := range rel.Objects.AllNamed(dependency.Ref) {
			if o.Is(kube.PVC) && rel.Owns(o) && !o.EndedBy(pod.Created.At) {
				return o
			}
		}
	}
	return nil
}

// regeneratedKeys returns the Secret that a new pod read, and those of its keys that had another value in the first release.
func regeneratedKeys(rel *index.Release, dependency kube.Dependency, pod *index.Object) (current *index.Object, keys []string) {
	var original *index.Object
	for _, o := range rel.Objects.AllNamed(dependency.Ref) {
		if rel.Owns(o) {
			original = o
		}
		if !o.EndedBy(pod.Created.At) && (current == nil || o.Created.At.Before(current.Created.At)) {
			current = o
		}
	}
	if original == nil || current == nil {
		return nil, nil
	}
	before := kube.Decode[corev1.Secret](original.State)
	// If the Secret was kept and the new release wrote over it, only the manifest still has the first values.
	if original == current && original.Manifest != nil {
		before = kube.Decode[corev1.Secret](original.Manifest.Body)
	}
	after := kube.Decode[corev1.Secret](current.State)
	for _, key := range slices.Sorted(maps.Keys(before.Data)) {
		value, stillThere := after.Data[key]
		isRead := dependency.Key == "" || dependency.Key == key
		if stillThere && isRead && !isCertificate(before, key) && !bytes.Equal(value, before.Data[key]) {
			keys = append(keys, key)
		}
	}
	return current, keys
}

func newPasswordOnOldVolume(rel *index.Release, secret *index.Object, keys []string, pvc, pod *index.Object) *finding.Draft {
	draft := finding.New(rel, secret.Ref)
	draft.Describe("new-password", "A reinstall generates a new %s, but %s still holds the data that was set up with the old one.",
		prose.ShortList(keys), pvc.Ref)
	draft.ValueRegenerated = true
	draft.Where.UID = secret.UID
	draft.AddEvent(pvc.Created.At, "%s created by the first install", pvc.Ref)
	draft.AddEvent(pod.Created.At, "%s mounts it again, with another value for %s", pod.Ref, prose.ShortList(keys))
	draft.Suspect(pvc.Ref, catalog.SurvivingObject)
	const keepPassword = "give the Secret `helm.sh/resource-policy: keep` and reuse its value with `lookup`"
	if statefulSet := analysis.StatefulSetOf(pvc); analysis.LeavesPVCsByDefault(statefulSet) {
		analysis.AdviseDeletingPVCs(rel, draft, statefulSet)
		draft.WarnOfDataLoss("To keep it, " + keepPassword + ".")
	} else {
		draft.Advise("The volume stays, so its password must too: %s.", keepPassword)
	}
	return draft
}
