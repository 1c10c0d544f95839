package search

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
)

// addSwitchedOff adds a variant for each value that, once false, leaves a hook without something that it needs.
func (f *finder) addSwitchedOff() {
	if !slices.ContainsFunc(f.options.Base.Docs, runsAsHook) && !slices.ContainsFunc(f.found, (*option).bringsHook) {
		return
	}
	var found []*option
	tried := map[*trace.Key]bool{}
	for _, on := range slices.Insert(slices.Clone(f.found), 0, &option{state: f.defaults}) {
		if on.state != f.defaults && (!on.confirmed || !on.bringsHook()) {
			continue
		}
		docs := f.objectsOf(on.state)
		for _, hook := range docs {
			if runsAsHook(hook) {
				found = append(found, f.switchesOff(on, hook, neededBy(hook, docs), tried)...)
			}
		}
	}
	// Whoever turns off a ServiceAccount or its permissions mostly brings their own.
	slices.SortStableFunc(found, func(a, b *option) int {
		return cmp.Or(compareFlags(a.removesOnlyRBAC(), b.removesOnlyRBAC()), cmp.Compare(b.life, a.life))
	})
	for _, o := range found[:min(len(found), f.bounds.switchedOff)] {
		f.confirm(group{o.state, []*option{o}}, 0, SwitchOff, true)
	}
}

// runsAsHook reports whether an object is a hook with a pod, and more than a test.
func runsAsHook(doc manifest.Doc) bool {
	return lifeOf(doc) >= Hook && kube.PodTemplate(doc.Unstructured) != nil
}

func (o *option) bringsHook() bool {
	return o.life >= Hook && slices.ContainsFunc(o.brings, runsAsHook)
}

func (o *option) removesOnlyRBAC() bool {
	return !slices.ContainsFunc(o.removes, func(doc manifest.Doc) bool {
		kind := kube.ObjectKind(doc.Unstructured)
		return kind != kube.ServiceAccount && kind.Group != rbacv1.GroupName
	})
}

// switchesOff returns an option for each untried key that removes one of the needed objects, but not the hook.
func (f *finder) switchesOff(on *option, hook manifest.Doc, needed []manifest.Doc, tried map[*trace.Key]bool) (found []*option) {
	for _, key := range f.switchesOf(needed, on.state) {
		if tried[key] || f.ctx.Err() != nil {
			continue
		}
		off := f.with(on.state, choose(key, false, guess.Offered))
		if f.firstFailure(off, nil) != nil {
			continue
		}
		docs := f.objectsOf(off)
		isGone := func(doc manifest.Doc) bool {
			return !slices.ContainsFunc(docs, func(other manifest.Doc) bool {
				return isLike(doc, other) && doc.GetName() == other.GetName()
			})
		}
		removes := slices.DeleteFunc(slices.Clone(needed), func(doc manifest.Doc) bool { return !isGone(doc) })
		if !isGone(hook) && len(removes) > 0 {
			tried[key] = true
			found = append(found, &option{state: off, brings: on.brings, removes: removes, life: lifeOf(hook)})
		}
	}
	return found
}

// switchesOf returns the keys that are true by default, and that the templates of some objects rely on.
func (f *finder) switchesOf(docs []manifest.Doc, s *state) (keys []*trace.Key) {
	for _, g := range f.goals {
		if g.ownRank == plain || !slices.ContainsFunc(docs, func(doc manifest.Doc) bool { return doc.Source.File == g.File.Name }) {
			continue
		}
		progress := f.reach(g, s)
		for _, key := range progress.Reasons {
			isSwitch := progress.Reached && key.Root() == f.program.Values && f.defaults.valueAt(key) == true
			if isSwitch && !f.isGiven(key) && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// neededBy returns a hook's ServiceAccount with its roles and bindings, what its pod mounts, and what its commands
// name. For a delete hook it also returns the other hooks that may create what it deletes.
func neededBy(hook manifest.Doc, docs []manifest.Doc) []manifest.Doc {
	pod := &kube.PodTemplate(hook.Unstructured).Spec
	account := kube.ServiceAccountOf("", pod).Name
	names := map[string]bool{kube.ServiceAccount.Kind + "/" + account: true}
	for _, dependency := range kube.PodDependencies("", pod) {
		names[dependency.Kind+"/"+dependency.Name] = true
	}
	for _, doc := range docs {
		if !kube.IsBinding(kube.RefOf(doc.Unstructured)) {
			continue
		}
		binding := kube.As[rbacv1.RoleBinding](doc.Unstructured)
		if slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return subject.Name == account }) {
			names[doc.GetKind()+"/"+doc.GetName()] = true
			names[binding.RoleRef.Kind+"/"+binding.RoleRef.Name] = true
		}
	}
	commands := strings.ToLower(kube.CommandText(pod))
	words := wordsOf(commands)
	return slices.DeleteFunc(slices.Clone(docs), func(doc manifest.Doc) bool {
		if kube.ObjectKind(doc.Unstructured) == kube.CRD {
			plural, _, _ := strings.Cut(doc.GetName(), ".")
			return !strings.Contains(commands, strings.TrimSuffix(plural, "s"))
		}
		return !names[doc.GetKind()+"/"+doc.GetName()] && !slices.Contains(words, doc.GetName()) && !sharesNameWith(hook, doc)
	})
}

func wordsOf(commands string) []string {
	return strings.FieldsFunc(commands, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=/,;", r) })
}

// objectName matches a word that is more likely an object's name than a command or a flag.
var objectName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)+$`)

// sharesNameWith reports whether the commands of a delete hook and of an earlier hook name the same object.
func sharesNameWith(deleteHook, other manifest.Doc) bool {
	if lifeOf(deleteHook) != DeleteHook || lifeOf(other) != Hook || !runsAsHook(other) {
		return false
	}
	own := wordsOf(kube.CommandText(&kube.PodTemplate(deleteHook.Unstructured).Spec))
	return slices.ContainsFunc(wordsOf(kube.CommandText(&kube.PodTemplate(other.Unstructured).Spec)), func(word string) bool {
		return word != deleteHook.GetNamespace() && objectName.MatchString(word) && slices.Contains(own, word)
	})
}
