package assert

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var collateralCheck = definition{
	name:    collateral,
	summary: "The uninstall deleted or changed something that is not the release's.",
	doc: `Every run plants a claim, a Secret and a ConfigMap that belong to nobody in the release's namespace. The uninstall must leave them alone, and likewise what the scenario's "requires" installed, its "afterInstall" objects with "fate: kept", and the other releases of the neighbour probe. The finding names who did it. The usual causes are "kubectl delete --all", a selector without the release's name, and a CRD or Namespace that takes other people's objects with it.

Not a fault: garbage collection of the release's own children, and what controllers change by themselves.

To fix it, select by a label that holds the release's name, and give a shared CRD or Namespace the keep policy.`,
	run: func(v *view) []*fault {
		uninstall := slices.IndexFunc(v.Phases, func(p record.Phase) bool { return p.Name == record.PhaseUninstall })
		if uninstall < 0 {
			return nil
		}
		start := v.Phases[uninstall].Start
		harmed := map[*object]*fault{}
		for _, o := range v.objects {
			if whose := v.foreign(o); whose != "" {
				if f := v.harm(o, whose, start); f != nil {
					f.Where.UID = o.UID
					harmed[o] = f
				}
			}
		}
		var found []*fault
		for _, o := range v.objects {
			withOther := o.Deleted.By.Party != record.PartyRelease && (harmed[o.parent] != nil || harmed[v.latest(refTo(namespaceKind, "", o.Namespace))] != nil)
			if harmed[o] != nil && !withOther {
				found = append(found, harmed[o])
			}
		}
		return found
	},
}

// foreign says whose an object is, if the uninstall has no business with it.
func (v *view) foreign(o *object) string {
	install := v.Phase(record.PhaseInstall)
	switch {
	case o.Kind == "Event", kindOf(o.Ref) == leaseKind, o.Link == record.LinkNamespace:
	case o.Party == record.PartyBystander:
		return "is not the release's"
	case o.Party == record.PartyUser && o.Fate == record.FateKept:
		return "has \"fate: kept\""
	case o.Party == record.PartyNeighbour && !isHookState(o):
		return "belongs to another release"
	// What a required operator makes later is likely made for the release.
	case o.Party == record.PartyRequired && install != nil && o.Created.At.Before(install.Start):
		return "was installed by \"requires\""
	case v.manifest(o.Ref) != nil:
	case o.Party == record.PartyCluster && o.Created.At.IsZero(), o.Party == record.PartyHarness && kindOf(o.Ref) == namespaceKind:
		return "was there before the release"
	}
	return ""
}

// isHookState reports whether an object of any release is a hook, which the next run of that hook replaces.
func isHookState(o *object) bool { return o.top().meta.Annotations[hookAnnotation] != "" }

func (v *view) harm(o *object, whose string, start time.Time) *fault {
	if !o.end().After(start) {
		return v.changeFault(o, whose, start)
	}
	by := o.Deleted.By
	if crd := v.latest(v.definitionOf(o.Ref)); crd != nil && crd.endedBy(o.end()) {
		by = record.Actor{} // nobody asked for this one to go
	}
	if by.Party == record.PartyRelease {
		f := v.newFault(o.Ref, "%s deleted it, but it %s.", v.who(by), whose)
		v.prove(f, o.end(), "%s deleted it; its labels were %v", v.who(by), labelText(o))
		v.fixSweep(f, o)
		return f
	}
	if by.Party != "" && by.Party != record.PartyCluster || o.Party == record.PartyCluster {
		return nil
	}
	// The control plane deleted it, or nobody is known: see what it went with.
	holders := []*object{v.latest(refTo(namespaceKind, "", o.Namespace)), v.latest(v.definitionOf(o.Ref))}
	for _, owner := range o.meta.OwnerReferences {
		if o.Parent == "" || o.Party == record.PartyUser {
			holders = append(holders, v.byUID[string(owner.UID)])
		}
	}
	for _, holder := range holders {
		if holder == nil || !holder.end().After(start) || holder.Party != record.PartyRelease && holder.Deleted.By.Party != record.PartyRelease {
			continue
		}
		f := v.newFault(o.Ref, "It went with %s, which %s deleted, but it %s.", holder.Ref, v.who(holder.Deleted.By), whose)
		v.prove(f, holder.end(), "%s deleted %s", v.who(holder.Deleted.By), holder.Ref)
		v.prove(f, o.end(), "it was deleted in turn")
		if holder.manifest != nil && holder.Deleted.By.User == record.UserInstaller {
			f.remedy(v.template(holder.manifest).annotate(keepAnnotation, "keep"), "Keep %s on uninstall.", holder.Ref)
		} else {
			f.remedy(edit{}, "Do not delete %s while others depend on it.", holder.Ref)
		}
		return f
	}
	if by.User == "" && o.Parent == "" && (o.Party == record.PartyBystander || o.Party == record.PartyUser) {
		f := v.newFault(o.Ref, "It was deleted during the uninstall, but it %s.", whose)
		v.prove(f, o.end(), "deleted; no audit entry says by whom")
		f.remedy(edit{}, "Have the delete hooks select by a label that holds the release's name.")
		return f
	}
	return nil
}

func labelText(o *object) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(o.meta.Labels)) {
		pairs = append(pairs, key+"="+o.meta.Labels[key])
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// fixSweep narrows the search with which a hook found what is not its own.
func (v *view) fixSweep(f *fault, victim *object) {
	pod := v.pod(victim.Deleted.By.Pod)
	if pod == nil {
		f.remedy(v.template(v.manifest(victim.Ref)).place(-1), "Put the release's name into the name of the chart's own %s, so that the two are not one object.", victim.Kind)
		return
	}
	t := v.template(pod.origin())
	for _, s := range v.sweeps() {
		if !slices.Contains(s.hook.pods, pod) || !s.matches(victim) {
			continue
		}
		term, labelled := v.ownTerm(s, victim)
		search, change := "--all", t.rewrite(t.findCommand("delete", "--all"), func(text string) string {
			if strings.Contains(text, "--all-namespaces") {
				return text
			}
			return strings.Replace(text, "--all", "-l "+term, 1)
		})
		if requirements, _ := s.selector.Requirements(); len(requirements) > 0 {
			search, change = s.Selector, t.rewrite(t.findSelector(requirements[0], v), func(text string) string {
				return replaceTerm(text, requirements[0].Key(), func(old string) string { return old + "," + term })
			})
		}
		v.prove(f, s.At, "%s searched for %s %s", s.hook.ref, s.Resource, search)
		f.remedy(change, "In %s, select only the release's own objects, with %s.", s.hook.ref, term)
		if !labelled {
			f.addToFix(" Give them that label.")
		}
		return
	}
	f.remedy(t.place(-1), "Have %s delete only what the release created.", v.written(pod))
}

// ownTerm returns a term of a selector that the release's objects meet and the
// victim does not, and whether they are known to have that label already.
func (v *view) ownTerm(s *sweep, victim *object) (string, bool) {
	for _, o := range v.byKind[kindOf(s.of)] {
		if key := v.releaseLabel(o.meta.Labels); key != "" && s.matches(o) && v.foreign(o) == "" && o.meta.Labels[key] != victim.meta.Labels[key] {
			return key + "=" + v.templated(o.meta.Labels[key]), true
		}
	}
	return "app.kubernetes.io/instance=" + v.templated(v.Release.Name), false
}

func (v *view) changeFault(o *object, whose string, start time.Time) *fault {
	byRelease := func(a record.Act) bool { return a.By.Party == record.PartyRelease }
	first := slices.IndexFunc(o.Changes, byRelease)
	// What the release changed earlier, its uninstall may well change back.
	if first < 0 || o.Changes[first].At.Before(start) || o.Before == nil {
		return nil
	}
	change := o.Changes[first]
	pod := v.pod(change.By.Pod)
	fields := changedFields(o)
	if len(fields) == 0 || pod != nil && !isHook(pod.top()) {
		return nil
	}
	f := v.newFault(o.Ref, "%s changed it, but it %s.", v.who(change.By), whose)
	v.prove(f, change.At, "%s changed its %s", v.who(change.By), some(fields))
	var source *record.Manifest
	if pod != nil {
		source = pod.origin()
	}
	f.remedy(v.template(source).place(-1), "Have %s change only what the release created.", v.who(change.By))
	return f
}

// changedFields leaves out status, finalizers and owners, which an uninstall rightly tidies.
func changedFields(o *object) []string {
	before, after := decode[map[string]any](o.Before), decode[map[string]any](o.State)
	var fields []string
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		if key != "metadata" && key != "status" && !reflect.DeepEqual(before[key], after[key]) {
			fields = appendNew(fields, key)
		}
	}
	old := metadata(o.Before)
	if !maps.Equal(old.Labels, o.meta.Labels) {
		fields = append(fields, "labels")
	}
	if !maps.Equal(old.Annotations, o.meta.Annotations) {
		fields = append(fields, "annotations")
	}
	return fields
}
