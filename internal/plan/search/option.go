package search

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// option is a Switch in the making.
type option struct {
	state *state
	goals []*goal
	// renders is set once the chart is known to render in the state.
	renders bool
	// brings holds the objects that the state adds or changes, if it renders.
	brings  []manifest.Doc
	removes []manifest.Doc
	life    Life
	// hasNewObject is set if it is for a hook, or brings an object that no cheaper option does.
	hasNewObject bool

	// confirmed is set once Helm has rendered a variant with it. refusal says why that failed.
	confirmed bool
	refusal   string
}

func (f *finder) addOption(s *state, t task) *option {
	o := f.optionOf[s.id()]
	if o == nil {
		o = &option{state: s}
		f.optionOf[s.id()] = o
		f.found = append(f.found, o)
	}
	o.goals = append(o.goals, t.goals...)
	if t.mustRender && !o.renders {
		o.renders = true
		o.brings = f.broughtBy(s)
	}
	return o
}

// broughtBy returns the objects that a state adds, and those whose life it changes.
func (f *finder) broughtBy(s *state) (brought []manifest.Doc) {
	for _, file := range f.filesOf(s) {
		r, usual := f.runOf(file, s), f.defaultRun(file)
		if usual != nil && (r.Output == usual.Output || usual.Failure != nil) {
			continue
		}
		for _, doc := range f.parse(file, r).docs {
			isUnchanged := func(old manifest.Doc) bool { return old.GetName() == doc.GetName() && traitsOf(old) == traitsOf(doc) }
			if !slices.ContainsFunc(f.parse(file, usual).docs, isUnchanged) {
				brought = append(brought, doc)
			}
		}
	}
	return brought
}

// traitsOf returns, as a text to compare, what decides how an object lives and ends.
func traitsOf(doc manifest.Doc) string {
	spec, _ := doc.Object["spec"].(map[string]any)
	claims, _ := spec["volumeClaimTemplates"].([]any)
	traits := []any{
		doc.GetKind(), doc.Hook, kube.Kept(doc.GetAnnotations()), len(claims), spec["persistentVolumeClaimRetentionPolicy"],
	}
	if lifeOf(doc) == DeleteHook {
		traits = append(traits, doc.Object["rules"], commandsOf(doc))
	}
	text, _ := json.Marshal(traits) // it was decoded from JSON
	return string(text)
}

// commandsOf returns the commands and the arguments of a workload's containers, or "".
func commandsOf(doc manifest.Doc) string {
	if pod := kube.PodTemplate(doc.Unstructured); pod != nil {
		return kube.CommandText(&pod.Spec)
	}
	return ""
}

var lastingKinds = []schema.GroupKind{
	kube.PVC, kube.PV, kube.StatefulSet, kube.CRD, kube.ValidatingWebhooks, kube.MutatingWebhooks, kube.APIService, kube.Namespace,
}

func lifeOf(doc manifest.Doc) Life {
	switch {
	case doc.Hook.On("pre-delete", "post-delete"):
		return DeleteHook
	case doc.Hook.On("pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback"):
		return Hook
	case doc.Hook.On("test", "test-success"):
		return TestHook
	case slices.Contains(lastingKinds, kube.ObjectKind(doc.Unstructured)), kube.Kept(doc.GetAnnotations()):
		return Lasting
	}
	return NoLife
}

// rateOptions gives each option its life. An object counts only for the cheapest option that brings it: the switch for a
// Service of a subchart also brings the subchart's StatefulSet, but needs no lifecycle for that.
func (f *finder) rateOptions() {
	slices.SortStableFunc(f.found, func(a, b *option) int { return cmp.Compare(a.state.cost(), b.state.cost()) })
	claimed := map[string]bool{}
	for _, o := range f.found {
		o.hasNewObject = slices.ContainsFunc(o.goals, func(g *goal) bool { return g.ownRank == holdsHook })
		hasWorkload, hasBinding := false, false
		for _, doc := range o.brings {
			ref := kube.RefOf(doc.Unstructured)
			id := fmt.Sprint(doc.Source.File, ref, traitsOf(doc))
			if claimed[id] {
				continue
			}
			claimed[id] = true
			o.hasNewObject = true
			o.life = max(o.life, lifeOf(doc))
			hasWorkload = hasWorkload || kube.IsWorkload(ref)
			hasBinding = hasBinding || kube.IsBinding(ref)
		}
		if hasWorkload && hasBinding {
			o.life = max(o.life, Controller)
		}
		if len(o.state.apis) > 0 { // a lifecycle's cluster does not serve them
			o.life = NoLife
		}
	}
	slices.SortStableFunc(f.found, func(a, b *option) int {
		return cmp.Or(cmp.Compare(b.life, a.life), compareFlags(b.hasNewObject, a.hasNewObject))
	})
}

// compareFlags orders false before true.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (o *option) asSwitch() Switch {
	s := Switch{Settings: o.state.settings(), Upgrade: o.state.upgrade, APIs: o.state.apis, Life: o.life}
	s.Brings, s.Removes = objectsFrom(o.brings), objectsFrom(o.removes)
	if len(o.goals) > 0 {
		s.Source = sourceOf(o.goals[0].Branch)
	}
	return s
}

func sourceOf(b *trace.Branch) record.Source {
	file, line := b.Place()
	return record.Source{File: file, Line: line}
}

func objectsFrom(docs []manifest.Doc) (objects []Object) {
	for _, doc := range docs {
		objects = append(objects, Object{Ref: kube.RefOf(doc.Unstructured), File: doc.Source.File, Hook: doc.Hook})
	}
	return objects
}

// isLike reports whether two objects are of one kind, come from one file, and are both hooks or both none.
func isLike(a, b manifest.Doc) bool {
	return a.Source.File == b.Source.File && a.GetKind() == b.GetKind() && (a.Hook == nil) == (b.Hook == nil)
}
