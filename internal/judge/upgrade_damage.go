package judge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const upgradeDamage = "upgrade-damage"

var _ = define(definition{
	name:    upgradeDamage,
	summary: "An upgrade succeeded, and deleted, made anew or reset something that is still needed.",
	doc: `The upgrade probe compares the release before and after. It finds an object that the upgrade deleted while a workload still names it, as when it renders only under .Release.IsInstall; an object that became a hook or moved to crds/, which Helm then deletes; a CRD, a claim or a Namespace that is deleted or made anew with all that it holds; a generated password that changes while a volume keeps the old one; and a field that a hook or a controller had set and that Helm writes over.

These are warnings: a CRD, a claim or a Namespace that the new version drops on purpose, a generated value that is not named like a password, and a Service that selects a hook's pod and so sends it traffic.

Not a fault: an object that the new version drops and nothing names, certificates that are generated anew, and a field that a hook sets again.

To fix it, render the object in every revision. Before one leaves templates/, give it the keep policy for a release. Reuse a generated value with "lookup", and leave a field that others set out of the template.`,
	eachCode: true,
	run: func(rel *index.Release) (found []*fault) {
		upgrade := rel.Phase(record.PhaseUpgrade)
		if upgrade == nil || index.PhaseFailed(upgrade) {
			return nil
		}
		for _, o := range rel.Objects.All {
			if o.Manifest == nil || !o.Created.At.Before(upgrade.Start) || o.EndedBy(upgrade.Start) {
				continue
			}
			for _, f := range []*fault{lossFault(rel, o, upgrade), newPasswordFault(rel, o, upgrade), resetFault(rel, o)} {
				if f != nil {
					f.Where.UID = o.UID
					found = append(found, f)
				}
			}
		}
		return append(found, hooksInServices(rel)...)
	},
})

// userAfterUpgrade returns a workload of the new version that cannot do without an object, or nil.
func userAfterUpgrade(rel *index.Release, ref record.Ref) *record.Manifest {
	for _, m := range rel.UsedBy()[ref] {
		optional := slices.ContainsFunc(kube.PodDependencies(ref.Namespace, kube.PodSpec(m.Ref, m.Body)), func(n kube.Dependency) bool { return n.Ref == ref && n.Optional })
		// A role or a binding that is dropped may well be meant to go.
		if m.Hook == nil && !m.Superseded && !optional && ref.Group != kube.Role.Group {
			return m
		}
	}
	return nil
}

func lossFault(rel *index.Release, o *index.Object, upgrade *record.Phase) *fault {
	if !o.EndedBy(upgrade.End) || o.Deleted.By.User != record.UserInstaller {
		return nil
	}
	m, f := o.Manifest, newFault(rel, o.Ref)
	t, user := template(rel, m), userAfterUpgrade(rel, o.Ref)
	holds := map[schema.GroupKind]string{kube.CRD: "every such object that users have made", kube.PVC: "its data", kube.Namespace: "all that is in it"}[kube.KindOf(o.Ref)]
	back := rel.Objects.Latest(o.Ref) != o && !rel.Objects.Latest(o.Ref).EndedBy(upgrade.End)
	f.prove(o.End(), "%s deleted it", who(rel, o.Deleted.By))
	f.state("%s", lifetime(rel, o.Ref))
	const keepFirst = "Release a version in between in which it has `helm.sh/resource-policy: keep`"
	switch {
	case holds != "" && back:
		f.is("recreated", "It is a hook, so each upgrade makes it anew, and %s is lost.", holds)
		makeOrdinary(rel, f, m, "Make it a hook of the install alone, or an ordinary object.")
	case holds != "":
		f.is("deleted", "The upgrade deletes it, and with it %s.", holds)
		if m.Superseded && user == nil {
			f.Severity = Warning
		}
		f.remedy(t.Place(-1), "Keep it in templates/. %s before it moves or goes: Helm deletes what leaves the release.", keepFirst)
	case back:
		return nil
	case user != nil:
		f.is("deleted", "The upgrade deletes it, while %s still names it. The pods that start from then on go without.", user.Ref)
		f.remedy(t.Place(-1), "Render it in every revision, as an ordinary object and not only under `.Release.IsInstall`.")
	case m.Hook != nil && !o.BelongsToHook() && !transient(rel, m):
		f.is("became-hook", "It has become a hook, so Helm deletes it as an object that has left the release.")
		f.remedy(t.Unhook(), "Keep it an ordinary object. Or: %s.", keepFirst)
	default:
		return nil
	}
	for _, lost := range rel.Objects.All {
		if !rel.Owns(lost) && lost.End().After(upgrade.Start) && lost.EndedBy(upgrade.End.Add(time.Second)) && lost.Parent == "" &&
			(rel.Kinds.CRDOf(lost.Ref) == o.Ref || o.Is(kube.Namespace) && lost.Namespace == o.Name) {
			f.prove(lost.End(), "a user's %s went with it", lost.Ref)
		}
	}
	return f
}

func newPasswordFault(rel *index.Release, o *index.Object, upgrade *record.Phase) *fault {
	if !o.Is(kube.Secret) {
		return nil
	}
	changed := o.Upgraded
	if now := rel.Objects.Latest(o.Ref); now != o {
		changed = kube.Differences(o.State, now.InstalledState())
	}
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		needs := kube.PodDependencies(pod.Namespace, pod.PodSpec())
		claim := slices.IndexFunc(needs, func(n kube.Dependency) bool { return kube.KindOf(n.Ref) == kube.PVC })
		keys := slices.DeleteFunc(slices.Clone(o.Manifest.Generated), func(key string) bool {
			return isCertificate(kube.Decode[corev1.Secret](o.State), key) ||
				!slices.ContainsFunc(needs, func(n kube.Dependency) bool { return n.Ref == o.Ref && !n.PullSecret && cmp.Or(n.Key, key) == key }) ||
				!slices.ContainsFunc(changed, func(d record.Difference) bool {
					return (d.Field == "data."+key || d.Field == "data["+key+"]") && d.Old != "" && d.New != ""
				})
		})
		if claim < 0 || len(keys) == 0 || pod.BelongsToHook() || !pod.Created.At.Before(upgrade.Start) {
			continue
		}
		f := newFault(rel, o.Ref).is("new-password", "Each upgrade generates a new %s, but %s still holds the data that was set up with the old one.", prose.ShortList(keys), needs[claim].Ref)
		if !prose.Mentions(strings.ToLower(strings.Join(keys, " ")), "pass", "pwd", "cookie", "encrypt", "master") {
			f.Severity = Warning
		}
		f.prove(pod.Created.At, "%s reads it, and mounts %s", pod.Ref, needs[claim].Ref)
		f.prove(upgrade.End, "after the upgrade, %s has another value", prose.ShortList(keys))
		t := template(rel, o.Manifest)
		f.remedy(t.Place(t.Find(keys[0])), "Generate it only once: reuse the Secret's value with `lookup`.")
		return f
	}
	return nil
}

func resetFault(rel *index.Release, o *index.Object) *fault {
	var f *fault
	for _, d := range o.Upgraded {
		if d.By.Pod == "" || d.Old == "" {
			continue
		}
		if f == nil {
			f = newFault(rel, o.Ref).is("reset", "The upgrade resets %s, which %s had set.", d.Field, who(rel, d.By))
			t := template(rel, o.Manifest)
			key := strings.TrimSuffix(d.Field[strings.LastIndexAny(d.Field, ".[")+1:], "]")
			f.remedy(t.Place(t.Find(key+":")), "Leave that field out of the template, or look its value up. A hook that sets it must run at `post-upgrade` too.")
			// A controller that is still at work may well set it again.
			if pod := rel.Objects.Pod(d.By.Pod); pod != nil && !kube.IsJobOrPod(pod.TopOwner().Ref) {
				f.Severity = Warning
			}
		}
		f.prove(d.At, "%s set %s, and then the upgrade %s", who(rel, d.By), d.Field, differenceText(o, d))
	}
	return f
}

// hooksInServices finds the hooks whose pods become endpoints of the release's Services.
func hooksInServices(rel *index.Release) (found []*fault) {
	for _, hook := range rel.Manifests.All {
		if hook.Hook == nil || !kube.IsJobOrPod(hook.Ref) || hook.Superseded {
			continue
		}
		pod := kube.PodOf(hook.Ref, hook.Body)
		for _, m := range rel.Manifests.OfKind(kube.Service) {
			service := kube.Decode[corev1.Service](m.Body).Spec
			if m.Hook != nil || !meets(rel, hook, m) || len(service.Selector) == 0 || !labels.SelectorFromSet(service.Selector).Matches(labels.Set(pod.Labels)) ||
				len(service.Ports) > 0 && !slices.ContainsFunc(service.Ports, func(port corev1.ServicePort) bool { return hasPort(&pod.Spec, port.TargetPort.StrVal) }) {
				continue
			}
			f := newFault(rel, rel.Manifests.InstalledRef(hook)).is("hook-in-service", "%s selects its pod, and sends it a share of the traffic for as long as it runs.", m.Ref)
			f.Severity, f.static = Warning, true
			f.state("%s selects {%s}, and the pod has all of these", m.Ref, labels.Set(service.Selector))
			f.remedy(template(rel, hook).Place(-1), "Give the hook's pod `labels` of its own, such as another app.kubernetes.io/name.")
			found = append(found, f)
		}
	}
	return found
}

// hasPort reports whether a pod has a port of a name. Every pod counts as having a number, for which the name is empty.
func hasPort(spec *corev1.PodSpec, name string) bool {
	return name == "" || slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.Name == name })
	})
}
