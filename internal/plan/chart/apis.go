package chart

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// In this file, an API is an entry of .Capabilities.APIVersions: "group/version" or "group/version/Kind".

var quotedAPI = regexp.MustCompile(`"([a-z0-9.-]+/v\d[a-z0-9]*(?:/\w+)?|v1/\w+)"`)

// quotedAPIs returns each API that appears in double quotes in the given templates, inside or outside {{ }}.
func quotedAPIs(texts map[string]string) []string {
	var apis []string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		for _, match := range quotedAPI.FindAllStringSubmatch(texts[name], -1) {
			apis = ordered.Add(apis, match[1])
		}
	}
	return apis
}

func anyMentionsAPIVersions(texts map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(texts)), func(text string) bool {
		return strings.Contains(text, ".APIVersions")
	})
}

// APIGroups returns the API groups that the chart's templates name. It returns nil if no template asks about the cluster,
// through .Capabilities.APIVersions or lookup.
func (c *Chart) APIGroups() []string {
	texts := templateTexts(c.loaded)
	if !anyMentionsAPIVersions(texts) && !anyCallsLookup(texts) {
		return nil
	}
	var groups []string
	for _, api := range quotedAPIs(texts) {
		group, _, _ := strings.Cut(api, "/")
		groups = ordered.Add(groups, group)
	}
	return groups
}

// WantedTypes returns the resource types that a chart tests for in .Capabilities.APIVersions, and whose presence makes the
// release render more objects or get past a render error. A type whose presence only replaces or changes objects is left
// out, since it belongs to another platform, such as OpenShift. Only API groups for which eligible returns true are tried.
// If the templates name only a type's group and version, its kind is empty. kubernetes is the version to render for.
func (r Release) WantedTypes(kubernetes string, eligible func(group string) bool) []schema.GroupVersionKind {
	candidates := candidateAPIs(templateTexts(r.loaded), eligible)
	if len(candidates) == 0 {
		return nil
	}
	current := r.renderWithAPIs(kubernetes, nil)
	withAll := r.renderWithAPIs(kubernetes, slices.Concat(slices.Collect(maps.Values(candidates))...))
	if maps.Equal(withAll.objects, current.objects) && withAll.failure == current.failure {
		return nil
	}
	var wanted []schema.GroupVersionKind
	var accepted []string
	untried := slices.SortedFunc(maps.Keys(candidates), func(a, b schema.GroupVersion) int {
		return strings.Compare(a.String(), b.String())
	})
	for i := 0; i < len(untried); {
		gv := untried[i]
		trial := r.renderWithAPIs(kubernetes, slices.Concat(accepted, candidates[gv]))
		if !trial.improvesOn(current) {
			i++
			continue
		}
		wanted = append(wanted, typesOf(gv, candidates[gv], trial.objectsNotIn(current))...)
		accepted = append(accepted, candidates[gv]...)
		current = trial
		// A chart may stop at the first type that it lacks, so the others are tried again after each success.
		untried = slices.Delete(untried, i, i+1)
		i = 0
	}
	return wanted
}

// candidateAPIs returns the APIs of eligible groups that the given templates may test for, by their group and version.
func candidateAPIs(texts map[string]string, eligible func(group string) bool) map[schema.GroupVersion][]string {
	if !anyMentionsAPIVersions(texts) {
		return nil
	}
	candidates := map[schema.GroupVersion][]string{}
	for _, api := range quotedAPIs(texts) {
		if parts := strings.Split(api, "/"); eligible(parts[0]) {
			gv := schema.GroupVersion{Group: parts[0], Version: parts[1]}
			candidates[gv] = ordered.Add(candidates[gv], gv.String(), api)
		}
	}
	return candidates
}

// trialRender is the outcome of rendering a release as if the cluster served additional APIs.
type trialRender struct {
	// objects leaves out the chart's tests.
	objects map[record.Ref]bool
	// failure is the error's message if the release did not render.
	failure string
}

// renderWithAPIs renders a release without a cluster, as if the given APIs were served in addition to the built-in ones.
func (r Release) renderWithAPIs(kubernetes string, apis []string) trialRender {
	set, err := r.RenderOffline(kubernetes, apis)
	if err != nil {
		return trialRender{failure: err.Error()}
	}
	objects := map[record.Ref]bool{}
	for _, doc := range set.Docs {
		if !doc.Hook.On("test") {
			objects[kube.RefOf(doc.Unstructured)] = true
		}
	}
	return trialRender{objects: objects}
}

// improvesOn reports whether t has more objects than an earlier render, or gets past that render's error. It returns false
// if t lacks one of the earlier objects, or fails where the earlier render did not.
func (t trialRender) improvesOn(earlier trialRender) bool {
	getsFurther := t.failure != earlier.failure || len(t.objects) > len(earlier.objects)
	startsFailing := t.failure != "" && earlier.failure == ""
	return getsFurther && !startsFailing && len(earlier.objectsNotIn(t)) == 0
}

// objectsNotIn returns the objects that a render has and another lacks, sorted.
func (t trialRender) objectsNotIn(other trialRender) []record.Ref {
	refs := slices.SortedFunc(maps.Keys(t.objects), kube.CompareRefs)
	return slices.DeleteFunc(refs, func(ref record.Ref) bool { return other.objects[ref] })
}

// typesOf returns the resource types of gv: the kinds that are named in apis, and the kinds of the added objects that are in
// gv's group. If there are none, it returns one type without a kind.
func typesOf(gv schema.GroupVersion, apis []string, added []record.Ref) []schema.GroupVersionKind {
	var types []schema.GroupVersionKind
	for _, api := range apis {
		if kind, namesKind := strings.CutPrefix(api, gv.String()+"/"); namesKind {
			types = ordered.Add(types, gv.WithKind(kind))
		}
	}
	for _, ref := range added {
		if ref.Group == gv.Group {
			types = ordered.Add(types, gv.WithKind(ref.Kind))
		}
	}
	if len(types) == 0 {
		return []schema.GroupVersionKind{gv.WithKind("")}
	}
	return types
}
