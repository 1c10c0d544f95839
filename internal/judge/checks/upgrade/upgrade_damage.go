package upgrade

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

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
	Name:    "upgrade-damage",
	Summary: "An upgrade succeeded, and deleted, recreated or reset something that is still needed.",
	Doc: `
The upgrade probe compares the release before and after. It finds an object that the upgrade deleted while a workload still
names it, as when it renders only under .Release.IsInstall; an object that became a hook or moved to crds/, which Helm then
deletes; a CRD, a PVC or a Namespace that is deleted or recreated with all that it holds; a generated password that changes
while a volume keeps the old one; a field that a hook or a controller had set and that Helm overwrites; and an upgrade hook
that deletes data, or an object that the release still needs.

These are warnings: a CRD, a PVC or a Namespace that the new version drops on purpose, a generated value that is not named
like a password, a hook that deletes what an operator may make anew, and a Service that selects a hook's pod and so
sends it traffic.

Not a fault: an object that the new version drops and nothing names, certificates that are generated anew, and a field that
a hook sets again.

To fix it, render the object in every revision. Before one leaves templates/, give it the keep policy for one version.
Reuse a generated value with "lookup", and leave a field that others set out of the template.`,
	OnePerCode: true,
	Run:        upgradeDamage,
})

func upgradeDamage(rel *index.Release) []*finding.Draft {
	upgrade := rel.Phase(record.PhaseUpgrade)
	drafts := checks.EachHook(checkHookDeletions)(rel)
	if upgrade == nil || index.PhaseFailed(upgrade) {
		return drafts
	}
	for _, o := range rel.Objects.All {
		existedAtUpgrade := o.Created.At.Before(upgrade.Start) && !o.EndedBy(upgrade.Start)
		if o.Manifest != nil && existedAtUpgrade {
			drafts = append(drafts, checkDeletion(rel, o, upgrade), checkPasswordChange(rel, o, upgrade), checkFieldReset(rel, o))
		}
	}
	for _, m := range rel.Manifests.All {
		drafts = append(drafts, checkServiceSelectors(rel, m))
	}
	return drafts
}

// damageTo returns a new draft about an object that the upgrade harmed.
func damageTo(rel *index.Release, o *index.Object) *finding.Draft {
	draft := finding.New(rel, o.Ref)
	draft.Where.UID = o.UID
	return draft
}

// contentsByKind says what is lost together with an object of a kind.
var contentsByKind = map[schema.GroupKind]string{
	kube.CRD:       "every such object that users have made",
	kube.PVC:       "its data",
	kube.Namespace: "all that is in it",
}

// checkDeletion returns the draft for an object that the upgrade deleted and that is still needed, or nil.
func checkDeletion(rel *index.Release, o *index.Object, upgrade *record.Phase) *finding.Draft {
	if !o.EndedBy(upgrade.End) || o.Deleted.By.User != record.UserInstaller {
		return nil
	}
	m := o.Manifest
	user := workloadStillUsing(rel, o.Ref)
	contents := contentsByKind[kube.KindOf(o.Ref)]
	latest := rel.Objects.Latest(o.Ref)
	recreated := latest != o && !latest.EndedBy(upgrade.End)
	const keepFirst = "Release a version in between in which it has `helm.sh/resource-policy: keep`"

	draft := damageTo(rel, o)
	draft.AddOwnDeletion(o)
	draft.AddLifetime(o.Ref)
	switch {
	case contents != "" && recreated:
		draft.Describe("recreated", "It is a hook, so each upgrade makes it anew, and %s is lost.", contents)
		draft.Advise("Render it only if `lookup` does not find it, or make it an ordinary object.")
		analysis.ProposeOrdinaryObject(draft, m)
	case contents != "":
		draft.Describe("deleted", "The upgrade deletes it, and with it %s.", contents)
		if m.Superseded && user == nil {
			draft.Severity = finding.Warning
		}
		draft.Advise("Keep it in templates/. %s before it moves or goes: %s deletes what leaves the release.",
			keepFirst, describe.Installer(rel))
		draft.Propose(remedy.ShowObject(m))
	case recreated:
		return nil
	case user != nil:
		draft.Describe("deleted", "The upgrade deletes it, while %s still names it. The pods that start from then on go without.",
			user.Ref)
		draft.Advise("Render it in every revision, as an ordinary object and not only under `.Release.IsInstall`.")
		draft.Propose(remedy.ShowObject(m))
	case m.Hook != nil && !o.BelongsToHook() && !analysis.OnlyServesHooks(rel, m):
		draft.Describe("became-hook", "It has become a hook, so %s deletes it as an object that has left the release.",
			describe.Installer(rel))
		draft.Advise("Keep it an ordinary object. Or: %s.", keepFirst).Propose(remedy.MakeOrdinary(m))
	default:
		return nil
	}
	addLostUserObjects(rel, draft, o, upgrade)
	return draft
}

// workloadStillUsing returns a workload of the new version that cannot do without an object, or nil.
func workloadStillUsing(rel *index.Release, ref record.Ref) *record.Manifest {
	// A role or a binding that the new version drops may well be meant to go.
	if ref.Group == kube.Role.Group {
		return nil
	}
	isOptional := func(dependency kube.Dependency) bool { return dependency.Ref == ref && dependency.Optional }
	for _, m := range rel.UsedBy()[ref] {
		dependencies := kube.PodDependencies(ref.Namespace, kube.PodSpec(m.Ref, m.Body))
		if m.Hook == nil && !m.Superseded && !slices.ContainsFunc(dependencies, isOptional) {
			return m
		}
	}
	return nil
}

// addLostUserObjects adds a line of evidence for each object that is not the release's, and that was deleted along with a CRD
// or a Namespace.
func addLostUserObjects(rel *index.Release, draft *finding.Draft, container *index.Object, upgrade *record.Phase) {
	// The control plane deletes the contents shortly after the installer's request.
	deadline := upgrade.End.Add(time.Second)
	for _, lost := range rel.Objects.All {
		wasInside := rel.Kinds.CRDOf(lost.Ref) == container.Ref || container.Is(kube.Namespace) && lost.Namespace == container.Name
		wentInUpgrade := lost.End().After(upgrade.Start) && lost.EndedBy(deadline)
		if wasInside && wentInUpgrade && !rel.Owns(lost) && lost.Parent == "" {
			draft.AddEvent(lost.End(), "a user's %s went with it", lost.Ref)
		}
	}
}

// checkPasswordChange returns the draft for a Secret whose generated value changed while a pod with a PVC reads it, or nil.
func checkPasswordChange(rel *index.Release, secret *index.Object, upgrade *record.Phase) *finding.Draft {
	if !secret.Is(kube.Secret) {
		return nil
	}
	changedKeys := regeneratedInUpgrade(rel, secret)
	for _, pod := range podsByLikelihoodOfData(rel) {
		if len(changedKeys) == 0 || pod.BelongsToHook() || !pod.Created.At.Before(upgrade.Start) {
			continue
		}
		stored := findStoredKeys(rel, pod, secret.Ref, changedKeys)
		keys, pvc := stored.keys, stored.pvc
		if len(keys) == 0 {
			continue
		}
		draft := damageTo(rel, secret)
		draft.Describe("new-password", "Each upgrade generates a new %s, but %s still holds the data that was set up with the old one.",
			prose.ShortList(keys), pvc)
		draft.ValueRegenerated = true
		draft.Severity = stored.severity
		draft.Related = []record.Ref{pod.TopOwner().Ref}
		draft.AddEvent(pod.Created.At, "%s reads it, and mounts %s", pod.Ref, pvc)
		draft.AddEvent(upgrade.End, "after the upgrade, %s has another value", prose.ShortList(keys))
		draft.Advise("Generate it only once: reuse the Secret's value with `lookup`.")
		draft.Propose(remedy.ShowText(secret.Manifest, keys[0]))
		return draft
	}
	return nil
}

// regeneratedInUpgrade returns the generated keys of a Secret, other than certificates, that have another
// value after the upgrade.
func regeneratedInUpgrade(rel *index.Release, secret *index.Object) []string {
	changes := secret.Upgraded
	if latest := rel.Objects.Latest(secret.Ref); latest != secret {
		changes = kube.Differences(secret.State, latest.InstalledState())
	}
	var keys []string
	for _, key := range secret.Manifest.Generated {
		replacesValue := func(change record.Difference) bool {
			return (change.Field == "data."+key || change.Field == "data["+key+"]") && change.Old != "" && change.New != ""
		}
		if slices.ContainsFunc(changes, replacesValue) && !isCertificate(kube.Decode[corev1.Secret](secret.State), key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkFieldReset returns the draft for an object in which the upgrade overwrote what a pod had set, or nil.
func checkFieldReset(rel *index.Release, o *index.Object) *finding.Draft {
	resets := slices.DeleteFunc(slices.Clone(o.Upgraded), func(change record.Difference) bool {
		return change.By.Pod == "" || change.Old == ""
	})
	if len(resets) == 0 {
		return nil
	}
	first := resets[0]
	draft := damageTo(rel, o)
	draft.Describe("reset", "The upgrade resets %s, which %s had set.", first.Field, describe.Actor(rel, first.By))
	// A controller that is still running may well set the field again.
	if pod := rel.Objects.Pod(first.By.Pod); pod != nil && !kube.IsJobOrPod(pod.TopOwner().Ref) {
		draft.Severity = finding.Warning
	}
	for _, reset := range resets {
		draft.AddEvent(reset.At, "%s set %s, and then the upgrade %s", describe.Actor(rel, reset.By), reset.Field,
			describe.Difference(o, reset))
	}
	lastKey := strings.TrimSuffix(first.Field[strings.LastIndexAny(first.Field, ".[")+1:], "]")
	draft.Advise("Leave that field out of the template, or look its value up. A hook that sets it must run at `post-upgrade` too.")
	draft.Propose(remedy.ShowText(o.Manifest, lastKey+":"))
	return draft
}

// checkServiceSelectors returns the draft for a hook whose pod becomes an endpoint of one of the release's Services, or nil.
func checkServiceSelectors(rel *index.Release, hook *record.Manifest) *finding.Draft {
	if hook.Hook == nil || !kube.IsJobOrPod(hook.Ref) || hook.Superseded {
		return nil
	}
	pod := kube.PodOf(hook.Ref, hook.Body)
	for _, service := range rel.Manifests.OfKind(kube.Service) {
		spec := kube.Decode[corev1.Service](service.Body).Spec
		if service.Hook != nil || !analysis.ExistsDuringHook(rel, hook, service) || !sendsTrafficTo(spec, pod) {
			continue
		}
		draft := finding.ForManifest(rel, hook)
		draft.Severity = finding.Warning
		draft.Describe("hook-in-service", "%s selects its pod, and sends it a share of the traffic for as long as it runs.",
			service.Ref)
		draft.AddFact("%s selects {%s}, and the pod has all of these", service.Ref, labels.Set(spec.Selector))
		draft.Advise("Give the hook's pod `labels` of its own, such as another app.kubernetes.io/name.")
		draft.Propose(remedy.ShowObject(hook))
		return draft
	}
	return nil
}

// sendsTrafficTo reports whether a Service selects a pod and has a port for it.
// A target port with a name needs a container port of that name.
func sendsTrafficTo(service corev1.ServiceSpec, pod *corev1.PodTemplateSpec) bool {
	if len(service.Selector) == 0 || !labels.SelectorFromSet(service.Selector).Matches(labels.Set(pod.Labels)) {
		return false
	}
	portNames := []string{""} // a target port that is a number has no name, and fits every pod
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			portNames = append(portNames, port.Name)
		}
	}
	fitsPod := func(port corev1.ServicePort) bool { return slices.Contains(portNames, port.TargetPort.StrVal) }
	return len(service.Ports) == 0 || slices.ContainsFunc(service.Ports, fitsPod)
}
