package assert

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var reinstallCheck = definition{
	name:    reinstall,
	summary: "What the uninstall left keeps the chart from being installed again.",
	doc: `The reinstall probe installs the chart again where it was just uninstalled, under the same name and then under another. The check fails if that install fails, as when a kept object still belongs to the old release or a hook finds its Secret already there. It also fails if a newly generated password meets an old volume: the install succeeds, but the database still wants the old password.

Not a fault: a second install that fails because the first install or the uninstall did, and certificates that are generated anew.

To fix it, remove the leftover with the release. If a volume is to stay, its password must stay too: give the Secret the keep policy and reuse its value with "lookup".`,
	run: func(v *view) []*fault {
		if failed(v.Phase(record.PhaseInstall)) || failed(v.Phase(record.PhaseUninstall)) {
			return nil
		}
		var found []*fault
		for i := range v.Phases {
			// Helm refuses the name of a release whose history was kept, whatever the chart.
			if p := &v.Phases[i]; p.Name == record.PhaseReinstall && failed(p) && !strings.Contains(p.Error, "name that is still in use") {
				found = append(found, v.blockedFault(p))
			}
		}
		return append(found, v.stalePasswords()...)
	},
}

var ownershipError = regexp.MustCompile(`(\w+) "([^"]+)" in namespace "[^"]*" exists and cannot be imported`)

// blocker returns the leftover that a failed install ran into, or nil.
func (v *view) blocker(p *record.Phase) *object {
	taken := map[record.Ref]bool{}
	for i := range v.Requests {
		if r := &v.Requests[i]; r.Code == 409 && r.Verb == "create" && v.phaseAt(r.At) == p {
			taken[v.target(r)] = true
		}
	}
	owned := ownershipError.FindStringSubmatch(p.Error)
	var conflict *object
	for _, o := range v.objects {
		if !o.Created.At.Before(p.Start) || o.Party != record.PartyRelease && o.Party != record.PartyNeighbour || !o.Survived() && o.Gone.Before(p.Start) {
			continue
		}
		if owned != nil && o.Kind == owned[1] && o.Name == owned[2] {
			return o
		}
		if taken[o.Ref] && !o.endedBy(p.End) || taken[o.Ref] && terminating(o) || strings.Contains(p.Error, `"`+o.Name+`" already exists`) {
			conflict = o
		}
	}
	return conflict
}

func (v *view) blockedFault(p *record.Phase) *fault {
	under := "the same name"
	if p.Release != v.Release.Name {
		under = "another name"
	}
	o := v.blocker(p)
	if o == nil {
		f := v.newFault(v.releaseRef(), "Installing it again under %s fails: %s.", under, clause(phaseError(p)))
		f.phase = p
		v.prove(f, p.End, "the install of %s failed", p.Release)
		f.remedy(edit{}, "Remove what the first release leaves behind, or let the install cope with it.")
		return f
	}
	f := v.newFault(o.Ref, "It outlives the release, and makes an install under %s fail.", under)
	f.phase, f.Where.UID = p, o.UID
	v.prove(f, o.Created.At, "created: %s", v.originText(o))
	v.prove(f, p.End, "the install of %s failed: %s", p.Release, brief(phaseError(p)))
	f.suspect(o.Ref, stuckFinalizer, keepPolicy, leftoverHook, leftoverPVC, leftover)
	switch t := v.template(o.origin()); {
	case isHook(o) && !slices.Contains(deletePolicies(o.manifest.Hook), "before-hook-creation"):
		f.remedy(t.addPolicy("before-hook-creation"), "Have Helm delete the old one first.")
	case o.manifest != nil && under == "another name" && !nameIsFixed(o.Ref):
		f.remedy(t.rename("{{ .Release.Name }}-"), "Put the release's name into its name, and into the references to it, or remove it with the release.")
	case o.manifest != nil && kindOf(o.Ref) == crdKind:
		f.remedy(t.place(-1), "Move it to the chart's crds/ folder, where no release owns it.")
	default:
		f.remedy(t.place(-1), "%s, or let whatever makes it cope with an old one.", v.deleteAdvice(o.Ref, "post-delete"))
	}
	return f
}

// rename puts a prefix before an object's name.
func (t template) rename(prefix string) edit {
	lines := t.children(t.path("metadata"), "name")
	for _, line := range lines {
		value := t.value(line)
		if (len(lines) == 1 || unquote(value) == t.manifest.Name || line == lines[len(lines)-1]) && !containsAny(value, "quote", `'`) && !strings.HasPrefix(value, `"`) {
			return t.setValue(line, prefix+value)
		}
	}
	return t.place(-1)
}

// stalePasswords finds Secrets that came back with new values for pods that mount an old claim.
func (v *view) stalePasswords() []*fault {
	uninstall := v.Phase(record.PhaseUninstall)
	var found []*fault
	for _, pod := range v.byKind[podKind] {
		if pod.Party != record.PartyNeighbour || uninstall == nil {
			continue
		}
		used := needs(pod.Namespace, podSpec(pod.Ref, pod.State))
		var claim *object
		for _, n := range used {
			for _, o := range v.lives[n.Ref] {
				if kindOf(o.Ref) == claimKind && o.Party == record.PartyRelease && !o.endedBy(pod.Created.At) {
					claim = o
				}
			}
		}
		for _, n := range used {
			if claim == nil || kindOf(n.Ref) != secretKind || n.pull {
				continue
			}
			if keys, at := v.regenerated(n, pod); len(keys) > 0 {
				found = append(found, v.passwordFault(at, keys, claim, pod))
			}
		}
	}
	return found
}

// regenerated returns the keys whose value for a new pod differs from the first release's, and the Secret that it has.
func (v *view) regenerated(n need, pod *object) ([]string, *object) {
	var first, now *object
	for _, o := range v.lives[n.Ref] {
		if o.Party == record.PartyRelease {
			first = o
		}
		if !o.endedBy(pod.Created.At) && (now == nil || o.Created.At.Before(now.Created.At)) {
			now = o
		}
	}
	if first == nil || now == nil {
		return nil, nil
	}
	old, fresh := decode[corev1.Secret](first.State), decode[corev1.Secret](now.State)
	if first == now && first.manifest != nil { // it was kept, and the new release wrote over it
		old = decode[corev1.Secret](first.manifest.Body)
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(old.Data)) {
		certificate := old.Type == corev1.SecretTypeTLS || containsAny(key, ".crt", ".key", ".pem", "tls")
		if value, has := fresh.Data[key]; has && !certificate && (n.key == "" || n.key == key) && !bytes.Equal(value, old.Data[key]) {
			keys = append(keys, key)
		}
	}
	return keys, now
}

func (v *view) passwordFault(secret *object, keys []string, claim, pod *object) *fault {
	f := v.newFault(secret.Ref, "A reinstall generates a new %s, but %s still holds the data that was set up with the old one.", some(keys), claim.Ref)
	f.Where.UID = secret.UID
	v.prove(f, claim.Created.At, "%s created by the first install", claim.Ref)
	v.prove(f, pod.Created.At, "%s mounts it again, with another value for %s", pod.Ref, some(keys))
	f.suspect(claim.Ref, leftoverPVC, keepPolicy)
	const keep = "give the Secret `helm.sh/resource-policy: keep` and reuse its value with `lookup`"
	if set := claimMaker(claim); set != nil && set.manifest != nil && retention(set.manifest) == "" {
		v.deleteClaims(f, set)
		f.addToFix(" Or, to keep the data, " + keep + ".")
	} else {
		f.remedy(edit{}, "The volume stays, so its password must too: %s.", keep)
	}
	return f
}
