package judge

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const reinstall = "reinstall"

var _ = define(definition{
	name:    reinstall,
	summary: "What the uninstall left keeps the chart from being installed again.",
	doc: `The reinstall probe installs the chart again where it was just uninstalled, under the same name and then under another. The check fails if that install fails, as when a kept object still belongs to the old release or a hook finds its Secret already there. It also fails if a newly generated password meets an old volume: the install succeeds, but the database still wants the old password.

The interrupted-install probe installs again after an install that was cut off in a hook. The quick-reinstall probe does so while the old pods and claims are terminating: an install that fails on one of those is a warning, and one that succeeds and then loses it is an error.

Not a fault: a second install that fails because the first install or the uninstall did, and certificates that are generated anew.

To fix it, remove the leftover with the release. If a volume is to stay, its password must stay too: give the Secret the keep policy and reuse its value with "lookup".`,
	run: func(rel *index.Release) []*fault {
		if index.PhaseFailed(rel.Phase(record.PhaseInstall)) || index.PhaseFailed(rel.Phase(record.PhaseUninstall)) {
			return nil
		}
		var found []*fault
		for i := range rel.Phases {
			p := &rel.Phases[i]
			if p.Name != record.PhaseReinstall {
				continue
			}
			if met := terminatingFaults(rel, p); len(met) > 0 {
				found = append(found, met...)
			} else if index.PhaseFailed(p) && !strings.Contains(p.Error, "name that is still in use") { // Helm refuses that whatever the chart
				found = append(found, blockedFault(rel, p))
			}
		}
		found = append(found, stalePasswords(rel)...)
		for _, f := range found {
			f.outlives = true
		}
		return found
	},
})

// terminatingFaults finds what an install took over, or stumbled over, while it was on its way out.
func terminatingFaults(rel *index.Release, p *record.Phase) (found []*fault) {
	for _, o := range rel.Objects.All {
		if o.Manifest == nil || o.IsHook() || !o.EndedBy(p.Start) || o.Survived() || o.Gone.Before(p.Start) || !index.PhaseFailed(p) && rel.Objects.Latest(o.Ref) != o {
			continue
		}
		f := newFault(rel, o.Ref).is("terminating", "An install right after the uninstall takes over the old one, which is still terminating. It reports success, and then the object vanishes.")
		f.phase, f.Where.UID = p, o.UID
		f.prove(o.End(), "%s deleted it", who(rel, o.Deleted.By))
		f.prove(p.Start, "the next install began")
		if index.PhaseFailed(p) {
			f.Severity, f.Message = Warning, "An install right after the uninstall fails, since the old one is still terminating. Without --wait it may succeed, and then lose the object."
			f.state("the install ended: %s", prose.Brief(phaseError(p)))
		}
		f.remedy(template(rel, o.Manifest).Annotate(kube.KeepAnnotation, "keep"),
			"Give it the keep policy, so that the next release finds it whole. Or have users uninstall with `--wait`.")
		found = append(found, f)
	}
	return found
}

var ownershipError = regexp.MustCompile(`(\w+) "([^"]+)" in namespace "[^"]*" exists and cannot be imported`)

// blocker returns the leftover that a failed install ran into, or nil.
func blocker(rel *index.Release, p *record.Phase) *index.Object {
	taken := map[record.Ref]bool{}
	for i := range rel.Requests {
		if r := &rel.Requests[i]; r.Code == 409 && r.Verb == "create" && rel.PhaseAt(r.At) == p {
			taken[rel.Kinds.Target(r)] = true
		}
	}
	owned := ownershipError.FindStringSubmatch(p.Error)
	var conflict *index.Object
	for _, o := range rel.Objects.All {
		if !o.Created.At.Before(p.Start) || !rel.Owns(o) && o.Party != record.PartyNeighbour || !o.Survived() && o.Gone.Before(p.Start) {
			continue
		}
		if owned != nil && o.Kind == owned[1] && o.Name == owned[2] {
			return o
		}
		if taken[o.Ref] && !o.EndedBy(p.End) || taken[o.Ref] && o.Terminating() || strings.Contains(p.Error, `"`+o.Name+`" already exists`) {
			conflict = o
		}
	}
	return conflict
}

func blockedFault(rel *index.Release, p *record.Phase) *fault {
	under := "the same name"
	if p.Release != rel.Name {
		under = "another name"
	}
	o := blocker(rel, p)
	if o == nil {
		f := newFault(rel, rel.Ref()).is("error", "Installing it again under %s fails: %s.", under, prose.Clause(phaseError(p)))
		f.phase = p
		f.prove(p.End, "the install of %s failed", p.Release)
		f.remedy(edit.Change{}, "Remove what the first release leaves behind, or let the install cope with it.")
		return f
	}
	f := newFault(rel, o.Ref).is("blocked", "It outlives the release, and makes an install under %s fail.", under)
	f.phase, f.Where.UID = p, o.UID
	f.prove(o.Created.At, "created: %s", originText(rel, o))
	f.prove(p.End, "the install of %s failed: %s", p.Release, prose.Brief(phaseError(p)))
	f.suspect(o.Ref, stuckFinalizer, keepPolicy, leftoverHook, leftoverPVC, leftover)
	switch t := template(rel, o.OriginManifest()); {
	case o.IsHook() && !slices.Contains(kube.DeletePolicies(o.Manifest.Hook), "before-hook-creation"):
		f.remedy(t.AddPolicy("before-hook-creation"), "Have Helm delete the old one first.")
	case o.Manifest != nil && under == "another name" && !nameIsFixed(o.Ref):
		f.remedy(t.Rename("{{ .Release.Name }}-"), "Put the release's name into its name, and into the references to it, or remove it with the release.")
		renameReferences(rel, f, o.Manifest, "{{ .Release.Name }}-")
	case o.Manifest != nil && o.Is(kube.CRD):
		f.remedy(t.Place(-1), "Move it to the chart's crds/ folder, where no release owns it.")
	default:
		f.remedy(t.Place(-1), "%s, or let whatever makes it cope with an old one.", deleteAdvice(rel, o.Ref))
	}
	return f
}

// stalePasswords finds Secrets that came back with new values for pods that mount an old claim.
func stalePasswords(rel *index.Release) []*fault {
	uninstall := rel.Phase(record.PhaseUninstall)
	var found []*fault
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if pod.Party != record.PartyNeighbour || uninstall == nil {
			continue
		}
		used := kube.PodDependencies(pod.Namespace, pod.PodSpec())
		var claim *index.Object
		for _, n := range used {
			for _, o := range rel.Objects.AllNamed(n.Ref) {
				if o.Is(kube.PVC) && rel.Owns(o) && !o.EndedBy(pod.Created.At) {
					claim = o
				}
			}
		}
		for _, n := range used {
			if claim == nil || kube.KindOf(n.Ref) != kube.Secret || n.PullSecret {
				continue
			}
			if keys, at := regenerated(rel, n, pod); len(keys) > 0 {
				found = append(found, passwordFault(rel, at, keys, claim, pod))
			}
		}
	}
	return found
}

// regenerated returns the keys whose value for a new pod differs from the first release's, and the Secret that it has.
func regenerated(rel *index.Release, n kube.Dependency, pod *index.Object) ([]string, *index.Object) {
	var first, now *index.Object
	for _, o := range rel.Objects.AllNamed(n.Ref) {
		if rel.Owns(o) {
			first = o
		}
		if !o.EndedBy(pod.Created.At) && (now == nil || o.Created.At.Before(now.Created.At)) {
			now = o
		}
	}
	if first == nil || now == nil {
		return nil, nil
	}
	old, fresh := kube.Decode[corev1.Secret](first.State), kube.Decode[corev1.Secret](now.State)
	if first == now && first.Manifest != nil { // it was kept, and the new release wrote over it
		old = kube.Decode[corev1.Secret](first.Manifest.Body)
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(old.Data)) {
		if value, has := fresh.Data[key]; has && !isCertificate(old, key) && (n.Key == "" || n.Key == key) && !bytes.Equal(value, old.Data[key]) {
			keys = append(keys, key)
		}
	}
	return keys, now
}

func isCertificate(secret *corev1.Secret, key string) bool {
	return secret.Type == corev1.SecretTypeTLS || prose.Mentions(key, ".crt", ".key", ".pem", "tls")
}

func passwordFault(rel *index.Release, secret *index.Object, keys []string, claim, pod *index.Object) *fault {
	f := newFault(rel, secret.Ref).is("new-password", "A reinstall generates a new %s, but %s still holds the data that was set up with the old one.", prose.ShortList(keys), claim.Ref)
	f.Where.UID = secret.UID
	f.prove(claim.Created.At, "%s created by the first install", claim.Ref)
	f.prove(pod.Created.At, "%s mounts it again, with another value for %s", pod.Ref, prose.ShortList(keys))
	f.suspect(claim.Ref, leftoverPVC, keepPolicy)
	const keep = "give the Secret `helm.sh/resource-policy: keep` and reuse its value with `lookup`"
	if set := claimMaker(claim); set != nil && set.Manifest != nil && retention(set.Manifest) == "" {
		deleteClaims(rel, f, set)
		f.destroys("To keep it, " + keep + ".")
	} else {
		f.remedy(edit.Change{}, "The volume stays, so its password must too: %s.", keep)
	}
	return f
}
