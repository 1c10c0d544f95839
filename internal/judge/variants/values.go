package variants

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Variant is one lifecycle or one render of a variant.
type Variant struct {
	*index.Release
	search *record.Search
	// switches are those that the variant's settings include.
	switches []record.Switch
	// IsNarrowed is set if the variant has no more settings than its findings need.
	IsNarrowed bool
}

// Of returns the variant that an indexed lifecycle or render belongs to.
func Of(search *record.Search, rel *index.Release) *Variant {
	v := &Variant{Release: rel, search: search}
	for _, s := range search.Switches {
		if rel.Settings.Contains(s.Settings) {
			v.switches = append(v.switches, s)
		}
	}
	return v
}

// ValuesFor returns the fewest of the variant's settings that are known to bring about the given objects as the variant has
// them. It returns all settings if nothing tells which ones matter.
func (v *Variant) ValuesFor(objects ...record.Ref) record.Settings {
	if v.IsNarrowed {
		return v.Settings
	}
	var values record.Settings
	for _, object := range objects {
		if s := v.switchThatBrings(object); s != nil {
			values = values.With(s.Settings)
		}
	}
	// No switch explains the effect of a filled value, or of what is absent.
	values = values.With(v.Settings.OfKind(record.SettingFilled))
	if len(values.OfKind(record.SettingOff)) == 0 {
		values = values.With(v.Settings.OfKind(record.SettingOff))
	}
	if len(values) == 0 {
		values = slices.Clone(v.Settings)
	}
	slices.SortFunc(values, func(a, b record.Setting) int { return strings.Compare(a.Key, b.Key) })
	return values
}

// switchThatBrings returns the switch that brings an object, or nil.
func (v *Variant) switchThatBrings(object record.Ref) *record.Switch {
	matches := v.isNamedAs(object)
	// An object whose name is random, or comes from another value, is known by its template.
	m := v.Manifests.Get(object)
	isKnownByName := slices.ContainsFunc(v.search.Base.Manifests, matches) ||
		slices.ContainsFunc(v.switches, func(s record.Switch) bool { return slices.ContainsFunc(s.Brings, matches) })
	if m != nil && !isKnownByName {
		matches = func(other record.Manifest) bool { return other.Kind == m.Kind && other.Source == m.Source }
	}
	for i, s := range v.switches {
		if slices.ContainsFunc(s.Brings, matches) {
			return &v.switches[i]
		}
	}
	return nil
}

// isNamedAs returns a test for the manifests of the search that have an object's kind and name. The search renders for another
// namespace than a lifecycle has, and a name may hold the namespace.
func (v *Variant) isNamedAs(object record.Ref) func(record.Manifest) bool {
	name := strings.ReplaceAll(object.Name, v.Namespace, v.search.Base.Namespace)
	return func(m record.Manifest) bool { return m.Kind == object.Kind && m.Name == name }
}

// involvedIn returns the chart's objects that a finding and its causes are about, or that brought the fault about.
func (v *Variant) involvedIn(draft *finding.Draft) []record.Ref {
	var objects []record.Ref
	for ; draft != nil && draft.JudgedRelease == v.Release; draft = draft.Cause {
		objects = append(append(objects, draft.Object, draft.Culprit), draft.Related...)
		if draft.Hook != nil {
			objects = append(objects, draft.Hook.Ref)
		}
		if o := v.Objects.ByUID(draft.Where.UID); o != nil {
			objects = append(objects, v.originsOf(o)...)
		}
	}
	return objects
}

// originsOf returns the chart's objects that an object came from, and those whose pods changed or deleted it.
func (v *Variant) originsOf(o *index.Object) []record.Ref {
	origins := o.OriginChain()
	for _, act := range append([]record.Act{o.Deleted}, o.Changes...) {
		if pod := v.Objects.Pod(act.By.Pod); pod != nil {
			origins = append(origins, pod.TopOwner())
		}
	}
	var objects []record.Ref
	for _, origin := range origins {
		if origin.Manifest != nil {
			objects = append(objects, v.Manifests.InstalledRef(origin.Manifest))
		}
	}
	return objects
}
