package search

import (
	"context"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Combine renders some switches together.
func (r *Result) Combine(switches ...Switch) (Variant, error) {
	v := Variant{Switches: switches}
	var lists []Settings
	for _, s := range switches {
		lists = append(lists, s.Settings)
		v.Life = max(v.Life, s.Life)
		v.Upgrade = v.Upgrade || s.Upgrade
		v.APIs = union(v.APIs, s.APIs)
	}
	v.Settings = Merged(lists...)
	return r.render(v)
}

// render returns a variant with its objects.
func (r *Result) render(v Variant) (_ Variant, err error) {
	if endless := r.endless.Load(); endless != nil {
		return v, *endless
	}
	release := r.release
	release.Values = v.Settings.Over(release.Values)
	release.Upgrade = release.Upgrade || v.Upgrade
	v.base = r.options.Base
	v.dependencies = r.dependencies
	v.Objects, err = release.RenderOffline(r.options.Kubernetes, slices.Concat(r.options.APIs, v.APIs))
	if chart.TimedOut(err) {
		r.endless.Store(new(err))
	}
	return v, err
}

// Narrow returns the variant with only those settings that shows needs to hold. shows must hold for v. The renders that it
// takes grow with the settings that stay, and only with the logarithm of the others.
func (r *Result) Narrow(ctx context.Context, v Variant, shows func(Variant) bool) Variant {
	tryWithout := func(dropped Settings) bool {
		trial := v
		trial.Settings = slices.DeleteFunc(slices.Clone(v.Settings), dropped.has)
		trial.Switches = slices.DeleteFunc(slices.Clone(v.Switches), func(s Switch) bool {
			return slices.ContainsFunc(s.Settings, dropped.has)
		})
		trial, err := r.render(trial)
		if err != nil || !shows(trial) {
			return false
		}
		v = trial
		return true
	}
	// A value that another one requires can only go after that one, so the made-up values come last.
	var offered, invented Settings
	for _, s := range v.Settings {
		if s.Invented {
			invented = append(invented, s)
		} else {
			offered = append(offered, s)
		}
	}
	for parts := []Settings{offered, invented}; len(parts) > 0 && ctx.Err() == nil; {
		part := parts[0]
		parts = parts[1:]
		if len(part) > 0 && !tryWithout(part) && len(part) > 1 {
			parts = slices.Insert(parts, 0, part[:len(part)/2], part[len(part)/2:])
		}
	}
	return v
}

func (s Settings) has(wanted Setting) bool {
	return slices.ContainsFunc(s, func(other Setting) bool { return slices.Equal(other.Path, wanted.Path) })
}

// SettingsFor returns the fewest of the variant's values that are known to bring an object, which is told by its kind and
// its name. It returns nil for an object that is there by default, and whose life no switch changes.
func (v Variant) SettingsFor(ref record.Ref) Settings {
	var fewest *Switch
	for i, s := range v.Switches {
		brings := slices.ContainsFunc(s.Brings, func(o Object) bool { return o.Ref.Kind == ref.Kind && o.Ref.Name == ref.Name })
		if brings && (fewest == nil || len(s.Settings) < len(fewest.Settings)) {
			fewest = &v.Switches[i]
		}
	}
	if fewest != nil {
		return fewest.Settings
	}
	isIt := func(doc manifest.Doc) bool { return doc.GetKind() == ref.Kind && doc.GetName() == ref.Name }
	if v.base != nil && slices.ContainsFunc(v.base.Docs, isIt) {
		return nil
	}
	return v.Settings
}
