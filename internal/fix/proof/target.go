package proof

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// onlyTargetsChange is the rule that the edits change no object but those that they are meant for. Those are the objects in
// the edited templates. An edit to values.yaml or to a named template may also change one object elsewhere for each finding.
func (e *examination) onlyTargetsChange(c *comparison) *Harm {
	var elsewhere []*object
	for _, p := range c.pairs {
		if p.isEdited() && !slices.Contains(e.Files, p.after.file()) {
			elsewhere = append(elsewhere, p.after)
		}
	}
	if c == e.tested {
		if len(elsewhere) > len(e.About) {
			return harmf("the edited lines serve several objects, among them %s and %s", elsewhere[0], elsewhere[len(elsewhere)-1])
		}
		return nil
	}
	for _, o := range elsewhere {
		meant := slices.ContainsFunc(e.tested.pairs, func(p pair) bool {
			return p.isEdited() && p.after.file() == o.file() && p.after.kind() == o.kind()
		})
		if !meant {
			return harmf("the edited lines would change %s too", o)
		}
	}
	return nil
}

// nobodyElseGains is the rule that a role gets new rules only if it serves just the workloads that the findings are about.
func (e *examination) nobodyElseGains(c *comparison) *Harm {
	accounts := e.accountsOfTargets(c)
	for _, p := range c.pairs {
		gainsRules := p.before == nil || p.changedUnder(".rules[")
		if len(accounts) == 0 || !gainsRules || p.after.Group != kube.Role.Group {
			continue
		}
		holders := c.after.holdersOf(p.after)
		// Where other values leave its binding out, the role that was meant is bound to nobody.
		if len(holders) == 0 && p.before != nil && (c == e.tested || !e.wasEditedAsTested(p.after)) {
			return harmf("%s would gain the permission too", p.after)
		}
		others := slices.DeleteFunc(holders, func(holder rbacv1.Subject) bool {
			return slices.Contains(accounts, holder.Name) || strings.Contains(holder.Name, search.MarkPrefix) ||
				c.servesAddedHook(holder)
		})
		if len(others) > 0 {
			return harmf("%s/%s would gain the permission too, through %s", others[0].Kind, others[0].Name, p.after)
		}
	}
	return nil
}

func (c *comparison) servesAddedHook(subject rbacv1.Subject) bool {
	return slices.ContainsFunc(c.addedHooks(), func(hook *object) bool { return hook.serviceAccount().Name == subject.Name })
}

func (e *examination) wasEditedAsTested(o *object) bool {
	return slices.ContainsFunc(e.tested.pairs, func(p pair) bool { return p.isEdited() && p.after.doc.Source == o.doc.Source })
}

// accountsOfTargets returns the names of the ServiceAccounts of the workloads that the findings are about.
func (e *examination) accountsOfTargets(c *comparison) (names []string) {
	for _, p := range e.tested.pairs {
		if p.before == nil || p.after == nil || p.after.pod == nil || !e.isTarget(p.before.Ref) {
			continue
		}
		for _, twin := range c.after.twinsOf(p.after) {
			if twin.pod != nil && (c != e.tested || twin == p.after) {
				names = append(names, twin.serviceAccount().Name)
			}
		}
	}
	return names
}

func (e *examination) isTarget(ref record.Ref) bool {
	return slices.ContainsFunc(e.About, func(about record.Ref) bool { return about.Kind == ref.Kind && about.Name == ref.Name })
}

// holdersOf returns the subjects that are bound to a role, or to a ClusterRole that aggregates it.
func (r *rendering) holdersOf(role *object) (holders []rbacv1.Subject) {
	for _, grant := range r.rbac.Grants {
		if grant.Role == role.Ref || slices.ContainsFunc(r.byRef[grant.Role], func(o *object) bool { return aggregates(o, role) }) {
			holders = append(holders, grant.Subjects...)
		}
	}
	return holders
}

func aggregates(whole, part *object) bool {
	aggregation := kube.Decode[rbacv1.ClusterRole](whole.body).AggregationRule
	return aggregation != nil && slices.ContainsFunc(aggregation.ClusterRoleSelectors, func(written metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		return err == nil && selector.Matches(labels.Set(part.doc.GetLabels()))
	})
}

// valuesStillCount is the rule that the edits give no object a key twice, and take none of the user's values out of it.
func (e *examination) valuesStillCount(c *comparison) *Harm {
	for _, p := range c.pairs {
		if p.after == nil || p.before != nil && p.before.doc.Text() == p.after.doc.Text() {
			continue
		}
		if hasDuplicateKey(p.after) && (p.before == nil || !hasDuplicateKey(p.before)) {
			return harmf("%s would have a key twice, and lose the first", p.after)
		}
		if !p.isEdited() {
			continue
		}
		for _, s := range c.variant.settings {
			if s.Mark != "" && strings.Count(string(p.after.body), s.Mark) < strings.Count(string(p.before.body), s.Mark) {
				return harmf("%s would no longer take the value %s", p.after, s.Key())
			}
		}
	}
	return nil
}

// usersSwitchesStillCount is the rule that a switch which the tested values set still has its effect.
// An edit may overrule a default of the chart that causes a fault, but not a choice of the user's.
func (e *examination) usersSwitchesStillCount(c *comparison) *Harm {
	flipped := c.variant.flipped
	if flipped == nil {
		return nil
	}
	if _, isSet, _ := unstructured.NestedBool(e.Package.Values, flipped.Path...); !isSet {
		return nil
	}
	for _, tested := range e.tested.pairs {
		for _, other := range c.pairs {
			if !tested.isEdited() || other.before == nil || other.after == nil || other.before.Ref != tested.before.Ref {
				continue
			}
			hadEffect := len(differences(pair{before: tested.before, after: other.before})) > 0
			if hadEffect && len(differences(pair{before: tested.after, after: other.after})) == 0 {
				return harmf("%s is already right, so the edit would only override that value", tested.before).
					withMigration("The tested values turn that off: set %s=%v.", flipped.Key(), flipped.Value)
			}
		}
	}
	return nil
}

func hasDuplicateKey(o *object) bool {
	_, err := yaml.YAMLToJSONStrict([]byte(o.doc.Text()))
	return err != nil
}
