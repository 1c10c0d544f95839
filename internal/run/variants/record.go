package variants

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Record returns the variants as a recording holds them, without their lifecycles. judge may be nil.
func (s *Set) Record(ctx context.Context, judge Judge) *record.Search {
	recorded := &record.Search{Base: s.describeRelease(), MostLifecycles: s.MostLifecycles()}
	if s.base == nil || len(s.found.Variants) == 0 {
		return recorded
	}
	base := &recorded.Base
	base.Manifests = s.manifests(s.base.Docs, s.base, base.Files)
	base.Dropped = s.manifests(s.base.Dropped, s.base, base.Files)
	base.NamespacesInValues = s.namespacesInValues(nil, s.base)

	variants := slices.DeleteFunc(slices.Clone(s.found.Variants), func(v search.Variant) bool { return len(v.Settings) == 0 })
	seen := map[string]bool{}
	for _, v := range variants {
		recorded.Variants = append(recorded.Variants, s.describeVariant(v, base.Files))
		for _, one := range RecordSwitches(v, v.Switches) {
			if len(one.Brings) > 0 && !seen[one.Settings.String()] {
				seen[one.Settings.String()] = true
				recorded.Switches = append(recorded.Switches, one)
			}
		}
	}
	slices.SortStableFunc(recorded.Switches, func(a, b record.Switch) int { return cmp.Compare(len(a.Settings), len(b.Settings)) })
	if judge != nil {
		// Of two renders that show a fault, the earlier one is reported.
		n := &narrower{Set: s, search: recorded, judge: judge, renders: bounds[s.effort].renders, plain: map[string]int{}}
		recorded.Variants = slices.Concat(n.narrowAll(ctx, variants, recorded.Variants), recorded.Variants)
	}
	return recorded
}

func (s *Set) describeRelease() record.Release {
	b := s.bundle
	return record.Release{
		Name:              b.ReleaseName(),
		Namespace:         b.Namespace,
		ContextNamespace:  b.Namespace,
		Chart:             b.Name(),
		ChartVersion:      b.Version(),
		Dir:               repository.Relative(b.SourceDir),
		InstallHooksOff:   b.Install.NoHooks,
		UninstallHooksOff: b.Uninstall.NoHooks || !catalog.Installers[b.Installer].RunsHooks,
		Files:             map[string]string{},
	}
}

// manifests returns some objects of a render as a recording holds them, and adds their templates to files.
func (s *Set) manifests(docs []manifest.Doc, render *manifest.Set, files map[string]string) []record.Manifest {
	defined := standin.DefinedKinds(render.Docs)
	isNamespaced := func(kind schema.GroupKind) bool {
		if served, namespaced := s.cluster.Serves(kind); served {
			return namespaced
		}
		if namespaced, isDefined := defined[kind]; isDefined {
			return namespaced
		}
		// Nothing but the render tells the scope of another chart's kind.
		return slices.ContainsFunc(render.Docs, func(doc manifest.Doc) bool {
			return kube.ObjectKind(doc.Unstructured) == kind && doc.GetNamespace() != ""
		})
	}
	manifests, texts := s.cluster.Manifests(&manifest.Set{Docs: docs, Files: render.Files}, isNamespaced)
	maps.Copy(files, texts)
	return manifests
}

func (s *Set) describeVariant(v search.Variant, files map[string]string) record.Variant {
	described := record.Variant{
		Settings:           Settings(v),
		Dropped:            s.manifests(v.Objects.Dropped, v.Objects, files),
		NamespacesInValues: s.namespacesInValues(v.Settings, v.Objects),
	}
	before, after := textsByRef(s.base), textsByRef(v.Objects)
	changed := slices.DeleteFunc(slices.Clone(v.Objects.Docs), func(doc manifest.Doc) bool {
		ref := kube.RefOf(doc.Unstructured)
		return before[ref] == after[ref]
	})
	described.Changed = s.manifests(changed, v.Objects, files)
	for _, ref := range slices.SortedFunc(maps.Keys(before), kube.CompareRefs) {
		if _, stays := after[ref]; !stays {
			described.Removed = append(described.Removed, ref)
		}
	}
	return described
}

// textsByRef returns the YAML of a render's objects. A chart may render one name twice, for different hooks.
func textsByRef(set *manifest.Set) map[record.Ref]string {
	texts := map[record.Ref]string{}
	for _, doc := range set.Docs {
		texts[kube.RefOf(doc.Unstructured)] += doc.Text()
	}
	return texts
}

// namespacesInValues returns the namespaces that a render names, and that its values hold too.
func (s *Set) namespacesInValues(settings search.Settings, objects *manifest.Set) []string {
	others := slices.DeleteFunc(plan.NamespacesIn(objects), func(name string) bool { return name == s.bundle.Namespace })
	if len(others) == 0 {
		return nil
	}
	release := s.bundle.Release
	release.Values = settings.Over(release.Values)
	inValues := release.StringValues()
	return slices.DeleteFunc(others, func(name string) bool { return !inValues[name] })
}

// RecordSwitches returns switches of a variant as a recording holds them.
func RecordSwitches(v search.Variant, switches []search.Switch) []record.Switch {
	sources := map[record.Ref]record.Source{}
	for _, doc := range v.Objects.Docs {
		sources[kube.RefOf(doc.Unstructured)] = doc.Source
	}
	var recorded []record.Switch
	for _, one := range switches {
		described := record.Switch{Settings: recordSettings(v, one.Settings)}
		for _, o := range slices.Concat(one.Brings, one.Removes) {
			source := cmp.Or(sources[o.Ref], record.Source{File: o.File})
			described.Brings = append(described.Brings, record.Manifest{Ref: o.Ref, Source: source})
		}
		recorded = append(recorded, described)
	}
	return recorded
}

// Settings returns a variant's values as a recording holds them.
func Settings(v search.Variant) record.Settings { return recordSettings(v, v.Settings) }

// recordSettings returns some of a variant's values as a recording holds them.
func recordSettings(v search.Variant, settings search.Settings) record.Settings {
	var recorded record.Settings
	for _, setting := range settings {
		var value bytes.Buffer
		encoder := json.NewEncoder(&value)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(setting.Value) // it is a value of Helm's, and so JSON
		recorded = append(recorded, record.Setting{
			Key:   setting.Key(),
			Value: bytes.TrimSpace(value.Bytes()),
			Kind:  kindOf(setting, v),
			Flag:  strings.Join(search.Settings{setting}.Flags(), " "),

			OfDependency: v.IsOfDependency(setting),
		})
	}
	return recorded
}

func kindOf(setting search.Setting, v search.Variant) record.SettingKind {
	// Such a variant is merged from the switches that bring objects, and from one switch for each value that it fills.
	isFilled := func(one search.Switch) bool {
		return len(one.Brings) == 0 && len(one.Settings) == 1 && one.Settings[0].Key() == setting.Key()
	}
	switch {
	case setting.Invented && (v.Purpose == search.Fill || v.Purpose == search.Rename) && slices.ContainsFunc(v.Switches, isFilled):
		return record.SettingFilled
	case setting.Invented:
		return record.SettingMadeUp
	case v.Purpose == search.SwitchOff && setting.Value == false:
		return record.SettingOff
	}
	return record.SettingChoice
}
