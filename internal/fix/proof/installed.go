package proof

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// upgradeKeepsObjects is the rule that an upgrade to the edited chart is not refused, and that it neither deletes,
// moves nor makes anew a PVC, a Secret, other data, or an object that a workload names.
func (e *examination) upgradeKeepsObjects(c *comparison) *Harm {
	for _, p := range c.pairs {
		if p.before == nil || !p.before.isInstalled() {
			continue
		}
		if p.after != nil && p.before.hook() != nil && p.after.hook() == nil {
			return harmf("Helm would refuse the upgrade, since installed releases have %s as a hook and do not own it", p.before).
				withMigration("Installed releases must first give it Helm's ownership label and annotations.")
		}
		harm := lossOf(p)
		if harm == nil || !isPrecious(p.before.kind()) && !e.isNamedByWorkload(c, p.before) {
			continue
		}
		if !isPrecious(p.before.kind()) && p.after != nil && p.after.Ref == p.before.Ref {
			harm.Needed = e.asTested(p.before)
		}
		return harm
	}
	return nil
}

// lossOf says how an upgrade would take an installed object away, or returns nil.
func lossOf(p pair) *Harm {
	old, current := p.before, p.after
	const migration = "For installed releases that is a migration: first release a version in which %s has " +
		"`helm.sh/resource-policy: keep`, and then have users move what it holds and delete the old one."
	switch {
	case current == nil:
		return harmf("the upgrade would delete %s", old).withMigration(migration, old)
	case current.Namespace != old.Namespace:
		return harmf("the upgrade would delete %s and make a new one in another namespace", old).withMigration(migration, old)
	case p.changedUnder(".metadata.name") && current.Name != old.Name:
		return harmf("the upgrade would delete %s and make %s in its place", old, current).withMigration(migration, old)
	case old.hook() == nil && current.hook() != nil:
		return harmf("the upgrade would delete %s, which becomes a hook", old).
			withMigration("Leave %s as it is, and give the hook an object of its own.", old)
	case old.hook() == nil:
		return nil
	case !current.isInstalled():
		return harmf("%s would be deleted right after its hook event", old)
	case len(ordered.Without(current.hook().Events, old.hook().Events)) > 0:
		return harmf("%s would be deleted and made anew at a further hook event", old)
	}
	return nil
}

// isNamedByWorkload reports whether a workload that stays with the release names an object.
func (e *examination) isNamedByWorkload(c *comparison, o *object) bool {
	if o.kind() == kube.Service {
		return c.before.mentions(o)
	}
	if o.Group == kube.Role.Group {
		return false // a role or a binding may be replaced, as long as its permissions stay
	}
	return e.unrenderedMayName(o) || slices.ContainsFunc(c.before.objects, func(workload *object) bool {
		stays := workload.pod != nil && (workload.hook() == nil || !kube.IsJobOrPod(workload.Ref))
		return stays && slices.Contains(c.before.dependencies(workload), o.Ref)
	})
}

// mentions reports whether a Service's name stands in a pod's spec or in a ConfigMap, from where a pod may dial it.
func (r *rendering) mentions(service *object) bool {
	for _, o := range r.objects {
		if o.pod == nil && o.kind() != kube.ConfigMap {
			continue
		}
		for path, text := range o.fields() {
			if !isLabelOrOwnName(path) && slices.Contains(words(text), service.Name) {
				return true
			}
		}
	}
	return false
}

// podReferenceKeys holds, for each kind that a pod can name, what a template must say to do that.
var podReferenceKeys = map[string][]string{
	kube.ServiceAccount.Kind: {"serviceAccountName:", "serviceAccount:"},
	kube.ConfigMap.Kind:      {"configMap:", "configMapRef:", "configMapKeyRef:"},
}

// unrenderedMayName reports whether a template that none of the tried values renders could name an object.
func (e *examination) unrenderedMayName(o *object) bool {
	return slices.ContainsFunc(e.unrendered, func(text string) bool {
		return slices.ContainsFunc(podReferenceKeys[o.Kind], func(key string) bool { return strings.Contains(text, key) })
	})
}
