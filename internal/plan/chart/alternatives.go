package chart

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// This file finds, by rendering, what else a chart can do with its objects.

// Place identifies the objects that come from one document of a template, whatever the release's name and namespace.
type Place struct {
	Kind   string
	Source record.Source
}

func placeOf(doc manifest.Doc) Place { return Place{Kind: doc.GetKind(), Source: doc.Source} }

// Alternatives say how a release's objects depend on its values and on the cluster.
type Alternatives struct {
	// Choices are the values that would keep an object at the uninstall, or keep or delete a StatefulSet's PVCs.
	Choices map[Place][]record.Choice
	// OnlyWithGroups has the custom API groups without which an object does not render.
	OnlyWithGroups map[Place][]string
}

// FindAlternatives compares a release's objects with other renders of it. queried is the result of WantedTypes.
func (r Release) FindAlternatives(rendered *manifest.Set, kubernetes string, queried []schema.GroupVersionKind) Alternatives {
	if rendered == nil {
		return Alternatives{}
	}
	return Alternatives{Choices: r.switches(rendered, kubernetes), OnlyWithGroups: r.onlyWithGroups(rendered, kubernetes, queried)}
}

func (r Release) onlyWithGroups(rendered *manifest.Set, kubernetes string, queried []schema.GroupVersionKind) map[Place][]string {
	if len(queried) == 0 {
		return nil
	}
	var apis, groups []string
	for _, gvk := range queried {
		apis = append(apis, gvk.GroupVersion().String(), path.Join(gvk.GroupVersion().String(), gvk.Kind))
		groups = ordered.Add(groups, gvk.Group)
	}
	withTypes, err := r.RenderOffline(kubernetes, apis)
	if err != nil {
		return nil
	}
	added := map[Place][]string{}
	for _, doc := range withTypes.Docs {
		added[placeOf(doc)] = groups
		if own := doc.GroupVersionKind().Group; slices.Contains(groups, own) {
			added[placeOf(doc)] = []string{own}
		}
	}
	for _, doc := range rendered.Docs {
		delete(added, placeOf(doc))
	}
	return added
}

// mostSwitches bounds the renders that look for switches.
const mostSwitches = 12

func (r Release) switches(rendered *manifest.Set, kubernetes string) map[Place][]record.Choice {
	undecided := map[Place]bool{}
	var keys []string
	for _, doc := range rendered.Docs {
		if field := decidingField(doc); field != "" && effectOn(doc) == "" && !undecided[placeOf(doc)] {
			undecided[placeOf(doc)] = true
			keys = ordered.Add(keys, keysThatMayDecide(rendered.Files, doc.Source.File, field)...)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	found := map[Place][]record.Choice{}
	values := r.resolvedValues()
	renders := 0
	for _, key := range keys {
		other := otherSetting(key, valueAt(values, key))
		if other == nil || renders == mostSwitches {
			continue
		}
		renders++
		for _, doc := range r.docsWith(key, other, kubernetes) {
			if place := placeOf(doc); undecided[place] && effectOn(doc) != "" {
				found[place] = ordered.Add(found[place], record.Choice{Key: key, Value: fmt.Sprint(other), Effect: effectOn(doc)})
			}
		}
	}
	return found
}

// docsWith returns the objects of the release with one more value, or none if it then does not render.
func (r Release) docsWith(key string, value any, kubernetes string) []manifest.Doc {
	r.Values = withValue(r.Values, key, value)
	set, err := r.RenderOffline(kubernetes, nil)
	if err != nil {
		return nil
	}
	return set.Docs
}

// decidingField returns the field with which a template says what an uninstall does with an object's data, or "" if the
// object has no data.
func decidingField(doc manifest.Doc) string {
	switch kube.ObjectKind(doc.Unstructured) {
	case kube.StatefulSet:
		if len(kube.As[appsv1.StatefulSet](doc.Unstructured).Spec.VolumeClaimTemplates) > 0 {
			return "persistentVolumeClaimRetentionPolicy"
		}
	case kube.CRD, kube.Namespace, kube.PVC:
		if !doc.FromCRDs {
			return kube.KeepAnnotation
		}
	}
	return ""
}

// effectOn returns what an object says about its data, or "" if it says nothing.
func effectOn(doc manifest.Doc) record.Effect {
	switch kube.Field(doc.Unstructured, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") {
	case string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType):
		return record.EffectRetainPVCs
	case string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType):
		return record.EffectDeletePVCs
	}
	if kube.ObjectKind(doc.Unstructured) != kube.StatefulSet && kube.Kept(doc.GetAnnotations()) {
		return record.EffectKeep
	}
	return ""
}

// keyAboutDeletion matches the keys with which charts let their users choose what an uninstall removes.
var keyAboutDeletion = regexp.MustCompile(`(?i)keep|retain|retention|resource-?policy|delet|remov|preserv|protect`)

// keysThatMayDecide returns the keys of the values that may make a template write a field: those in the condition around the
// field, and those whose names speak of deletion. The field may be in the file itself, or in a named template.
func keysThatMayDecide(texts map[string]string, file, field string) []string {
	writers := slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), func(name string) bool {
		return name != file && !strings.HasPrefix(path.Base(name), "_") || !strings.Contains(texts[name], field)
	})
	if len(writers) == 0 {
		return nil
	}
	var keys []string
	for _, name := range ordered.Add(writers, file) {
		template := gotemplate.ReadFile(name, texts[name])
		for _, path := range pathsInConditionsOf(template, field) {
			keys = ordered.Add(keys, keyIn(file, path))
		}
		for _, use := range template.ValuesUsed() {
			if slices.ContainsFunc(use.Path, keyAboutDeletion.MatchString) {
				keys = ordered.Add(keys, keyIn(file, use.Path))
			}
		}
	}
	return keys
}

// pathsInConditionsOf returns the values that the innermost condition around each line with a text reads.
func pathsInConditionsOf(template *gotemplate.Template, text string) [][]string {
	var paths [][]string
	for line, content := range template.Lines() {
		if strings.Contains(content, text) && template.BranchOf(line) != nil {
			paths = append(paths, template.BranchOf(line).Opener.ValuePaths()...)
		}
	}
	return paths
}

// otherSetting returns the setting to try in the place of a value's current one, or nil if the value is no switch.
func otherSetting(key string, current any) any {
	isPolicy := strings.HasSuffix(strings.ToLower(key), "policy")
	switch on, isBool := current.(bool); {
	case isBool:
		return !on
	case isPolicy && (current == nil || current == ""):
		return "keep"
	case current == nil:
		return true
	}
	return nil
}
