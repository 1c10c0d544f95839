package chart

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// lookups gives lookup its clients. A type that the cluster lacks is noted, and has no objects.
type lookups struct {
	client dynamic.Interface
	served discovery.DiscoveryInterface
	absent []schema.GroupVersionKind
}

func (l *lookups) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	list, err := l.served.ServerResourcesForGroupVersion(apiVersion)
	if err != nil && !errors.Is(err, memory.ErrCacheNotFound) && !apierrors.IsNotFound(err) {
		return nil, false, err
	}
	for _, resource := range cmp.Or(list, &metav1.APIResourceList{}).APIResources {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			return l.client.Resource(gvk.GroupVersion().WithResource(resource.Name)), resource.Namespaced, nil
		}
	}
	l.absent = ordered.Add(l.absent, gvk)
	guess, _ := meta.UnsafeGuessKindToResource(gvk)
	return l.client.Resource(guess), false, nil
}

// LooksUpWithoutNamespace reports whether a template looks one object of a type up by its name alone, as is done at cluster scope.
func (c *Chart) LooksUpWithoutNamespace(gvk schema.GroupVersionKind) bool {
	call := regexp.MustCompile(`lookup\s+"` + regexp.QuoteMeta(gvk.GroupVersion().String()) + `"\s+"` + regexp.QuoteMeta(gvk.Kind) + `"\s+""\s+("[^"]|[^"\s])`)
	return slices.ContainsFunc(slices.Collect(maps.Values(templates(c.loaded))), call.MatchString)
}

// Wanted returns the types that a release looks for in .Capabilities, and with which it renders
// further objects, or renders at all. A type that replaces objects or only changes them is another
// platform's, such as OpenShift, and is not among them. Eligible says which API groups to try.
// A type has no kind where only its API is named.
func (r Release) Wanted(kubernetes string, eligible func(group string) bool) (wanted []schema.GroupVersionKind) {
	texts := slices.Collect(maps.Values(templates(r.loaded)))
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, ".APIVersions") }) {
		return nil
	}
	candidates := map[schema.GroupVersion][]string{}
	for _, text := range texts {
		for _, m := range quotedAPI.FindAllStringSubmatch(text, -1) {
			if parts := strings.Split(m[1], "/"); eligible(parts[0]) {
				gv := schema.GroupVersion{Group: parts[0], Version: parts[1]}
				candidates[gv] = ordered.Add(candidates[gv], gv.String(), m[1])
			}
		}
	}
	render := func(apis ...[]string) (map[record.Ref]bool, string) {
		set, err := r.render(kubernetes, slices.Concat(append(apis, chartutil.DefaultVersionSet)...), engine.Render)
		if err != nil {
			return nil, err.Error()
		}
		objects := map[record.Ref]bool{}
		for _, doc := range set.Docs {
			if !doc.Hook.On("test") {
				objects[kube.RefOf(doc.Unstructured)] = true
			}
		}
		return objects, ""
	}
	if len(candidates) == 0 {
		return nil
	}
	have, failure := render()
	if all, other := render(slices.Collect(maps.Values(candidates))...); maps.Equal(all, have) && other == failure {
		return nil
	}
	var granted []string
	versions := slices.SortedFunc(maps.Keys(candidates), func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) })
	// A chart may stop at the first type that it lacks, so each success calls for a look at the others.
	for i := 0; i < len(versions); i++ {
		gv := versions[i]
		with, other := render(granted, candidates[gv])
		before, after := slices.Collect(maps.Keys(have)), slices.Collect(maps.Keys(with))
		if other == failure && len(after) <= len(before) || len(ordered.Without(before, after)) > 0 || other != "" && failure == "" {
			continue
		}
		wanted = append(wanted, typesOf(gv, candidates[gv], ordered.Without(after, before))...)
		granted, have, failure = append(granted, candidates[gv]...), with, other
		versions, i = slices.Delete(versions, i, i+1), -1
	}
	return wanted
}

// typesOf returns the kinds of an API that templates name, or that the objects which it brings are of.
func typesOf(gv schema.GroupVersion, apis []string, brought []record.Ref) (all []schema.GroupVersionKind) {
	for _, api := range apis {
		if kind, named := strings.CutPrefix(api, gv.String()+"/"); named {
			all = ordered.Add(all, gv.WithKind(kind))
		}
	}
	slices.SortFunc(brought, kube.CompareRefs)
	for _, ref := range brought {
		if ref.Group == gv.Group {
			all = ordered.Add(all, gv.WithKind(ref.Kind))
		}
	}
	if len(all) == 0 {
		return []schema.GroupVersionKind{gv.WithKind("")}
	}
	return all
}

// Groups returns the API groups that a chart's templates name, if they ask the cluster about any.
func (c *Chart) Groups() (groups []string) {
	texts := slices.Collect(maps.Values(templates(c.loaded)))
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, ".APIVersions") || asksCluster.MatchString(text) }) {
		return nil
	}
	for _, m := range quotedAPI.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		group, _, _ := strings.Cut(m[1], "/")
		groups = ordered.Add(groups, group)
	}
	return groups
}
