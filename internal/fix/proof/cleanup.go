package proof

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/search"
)

// deletion is an object that a hook may delete by its name.
type deletion struct{ resource, namespace, name string }

// addedHooks returns the delete hooks that the edits add.
func (c *comparison) addedHooks() (hooks []*object) {
	for _, p := range c.pairs {
		if p.before == nil && p.after.pod != nil && p.after.hook().On("pre-delete", "post-delete") {
			hooks = append(hooks, p.after)
		}
	}
	return hooks
}

// deletionsOf returns what an added hook deletes by name. Its roles allow just that, and in the same order under all values.
func (r *rendering) deletionsOf(hook *object) (all []deletion) {
	grants := slices.Clone(r.rbac.ByServiceAccount[hook.serviceAccount()])
	slices.SortStableFunc(grants, func(a, b *index.Grant) int {
		return r.byRef[a.Binding][0].doc.Source.Line - r.byRef[b.Binding][0].doc.Source.Line
	})
	for _, grant := range grants {
		for _, rule := range grant.Rules {
			for _, name := range rule.ResourceNames {
				all = append(all, deletion{rule.Resources[0], grant.Binding.Namespace, name})
			}
		}
	}
	return all
}

// hookDeletesOnlyItsOwn is the rule that an added hook deletes what its release has made, under any values and any name.
func (e *examination) hookDeletesOnlyItsOwn(c *comparison) *Harm {
	for _, hook := range e.tested.addedHooks() {
		tested := e.tested.after.deletionsOf(hook)
		for _, twin := range c.after.twinsOf(hook) {
			deletions := c.after.deletionsOf(twin)
			for i := range min(len(tested), len(deletions)) {
				if harm := e.wrongDeletion(c, tested[i], deletions[i]); harm != nil {
					return harm
				}
			}
		}
	}
	return nil
}

// wrongDeletion compares what the hook deletes under other values with what it deletes as tested.
func (e *examination) wrongDeletion(c *comparison, tested, other deletion) *Harm {
	made := e.recordedObject(tested)
	if c == e.tested || made == nil {
		return nil
	}
	if c.variant.release != "" && other == tested && canCoexist(e.tested.before, c.before) {
		return harmf("the new hook would delete %s, whose name is fixed, while a second release still uses it", made.Ref).
			withMigration("First put the release's name into its name, which takes a migration of the installed releases.")
	}
	if c.variant.isUsersOwn(other.name, c.before) {
		return harmf("the new hook would delete the %s that the user has named", made.Kind)
	}
	maker := e.makerOf(made)
	if maker == nil {
		return nil
	}
	twins := c.after.twinsOf(maker)
	if len(twins) == 0 {
		return harmf("the new hook would delete a %s of that name although the release makes none", made.Kind)
	}
	if slices.ContainsFunc(twins, func(twin *object) bool { return stillMakes(maker, twin, made, tested, other) }) {
		return nil
	}
	return harmf("the new hook would delete %s/%s, which is not the one that the release makes", made.Kind, other.name)
}

func (e *examination) recordedObject(d deletion) *index.Object {
	for _, lifecycle := range e.lifecycles {
		for _, o := range lifecycle.Objects.All {
			if o.Name == d.name && lifecycle.Kinds.Resource(o.Ref) == d.resource {
				return o
			}
		}
	}
	return nil
}

// makerOf returns the rendered object that a recorded one is or came from, in the edited chart as tested. It may be nil.
func (e *examination) makerOf(made *index.Object) *object {
	origin := made.OriginManifest()
	for _, p := range e.tested.pairs {
		if origin != nil && p.before != nil && p.before.Kind == origin.Kind && p.before.Name == origin.Name {
			return p.after
		}
	}
	return nil
}

// stillMakes reports whether the maker's twin under other values makes the object that the hook then deletes.
func stillMakes(maker, twin *object, made *index.Object, tested, other deletion) bool {
	if tested.namespace == maker.Namespace && other.namespace != twin.Namespace {
		return false
	}
	if made.Manifest != nil {
		return twin.Name == other.name
	}
	// The name is in the same place in the twin. A name that the maker computes is in no place, and cannot be checked here.
	found, theirs := false, twin.fields()
	for path, text := range maker.fields() {
		if !slices.Contains(words(text), tested.name) || !strings.Contains(path, "ontainers[") || isLabelOrOwnName(path) {
			continue
		}
		found = true
		if namesSameWord(text, theirs[path], tested.name, other.name) {
			return true
		}
	}
	return !found || hasShifted(maker, twin, other.name)
}

// namesSameWord reports whether one text has the other name wherever another text has the first.
func namesSameWord(text, otherText, name, otherName string) bool {
	ours, theirs := words(text), words(otherText)
	if len(ours) != len(theirs) {
		return slices.Contains(theirs, otherName)
	}
	return theirs[slices.Index(ours, name)] == otherName
}

// hasShifted reports whether other values have added or dropped arguments, and the name is among those that there are now.
func hasShifted(maker, twin *object, name string) bool {
	ours, theirs := maker.fields(), twin.fields()
	if len(ours) == len(theirs) {
		return false
	}
	for path, text := range theirs {
		if strings.Contains(path, "ontainers[") && !isLabelOrOwnName(path) && slices.Contains(words(text), name) {
			return true
		}
	}
	return false
}

// canCoexist reports whether two releases can both be installed, because no ordinary object is in both.
func canCoexist(first, second *rendering) bool {
	return !slices.ContainsFunc(first.objects, func(o *object) bool { return o.hook() == nil && len(second.byRef[o.Ref]) > 0 })
}

var (
	word           = regexp.MustCompile(`[a-z0-9]+(?:-+[a-z0-9]+)*`)
	labelOrOwnName = regexp.MustCompile(`\.(metadata|selector|matchLabels)\.|ontainers\[\d+\]\.(name|image)$`)
)

// words returns the parts of a text that could be names of objects.
func words(text string) []string { return word.FindAllString(text, -1) }

// isLabelOrOwnName reports whether a field names no other object, however much its text may look like it.
func isLabelOrOwnName(path string) bool { return labelOrOwnName.MatchString(path) }

// hookCanBeTurnedOff is the rule that the chart accepts the value which turns an added hook off.
func (e *examination) hookCanBeTurnedOff() *Harm {
	off := variant{settings: search.Settings{{Path: []string{kube.CleanupValuesKey, "enabled"}, Value: false}}}
	if len(e.tested.addedHooks()) == 0 {
		return nil
	}
	if _, err := e.render(e.edited, off); err != nil {
		return harmf("the chart refuses the value %s, which would turn the new hook off", kube.CleanupValuesKey).
			withMigration("Allow the object %s in values.schema.json, and fix can add the hook.", kube.CleanupValuesKey)
	}
	return nil
}
