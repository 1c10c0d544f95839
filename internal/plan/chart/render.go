package chart

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// Release is a chart with all that it is rendered for.
type Release struct {
	*Chart
	Release   string
	Namespace string
	Values    map[string]any
	// Upgrade renders it as the second revision.
	Upgrade bool
}

// Render renders a release as Helm would on that cluster once crds/ is installed. With no config,
// lookup finds nothing. Absent are the types that lookup asked for and the cluster lacks, even with an error.
func (r Release) Render(config *rest.Config, served discovery.DiscoveryInterface) (_ *manifest.Set, absent []schema.GroupVersionKind, _ error) {
	version, err := served.ServerVersion()
	if err != nil {
		return nil, nil, err
	}
	apis, err := action.GetVersionSet(served)
	if err != nil {
		return nil, nil, err
	}
	run, asked := engine.Render, &lookups{served: served}
	if config != nil {
		if asked.client, err = dynamic.NewForConfig(config); err != nil {
			return nil, nil, err
		}
		run = func(c *helmchart.Chart, values chartutil.Values) (map[string]string, error) {
			return engine.RenderWithClientProvider(c, values, asked)
		}
	}
	set, err := r.render(version.GitVersion, apis, run)
	return set, asked.absent, err
}

// CRDs returns the objects in the crds/ of the chart and its enabled subcharts.
func (r Release) CRDs() (*manifest.Set, error) {
	c, _, err := r.resolve()
	if err != nil {
		return nil, err
	}
	return r.newSet(c)
}

type renderer func(*helmchart.Chart, chartutil.Values) (map[string]string, error)

func (r Release) render(kubernetes string, apis chartutil.VersionSet, run renderer) (*manifest.Set, error) {
	c, values, err := r.resolve()
	if err != nil {
		return nil, err
	}
	set, err := r.newSet(c)
	if err != nil {
		return nil, err
	}
	version, err := chartutil.ParseKubeVersion(kubernetes)
	if err != nil {
		return nil, err
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(apis, definedAPIs(set.Docs))
	options := chartutil.ReleaseOptions{Name: r.Release, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	if r.Upgrade {
		options.Revision, options.IsInstall, options.IsUpgrade = 2, false, true
	}
	top, err := chartutil.ToRenderValues(c, values, options, capabilities)
	if err != nil {
		return nil, r.explain(err)
	}
	files, err := run(c, top)
	if err != nil {
		return nil, r.explain(err)
	}
	for name := range files {
		if strings.HasSuffix(name, "NOTES.txt") {
			delete(files, name)
		}
	}
	hooks, ordinary, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, r.explain(err)
	}
	set.Dropped = dropped(files, set.Files)
	return r.fill(set, ordinary, hooks)
}

// dropped returns the rendered objects that SortManifests passes over.
func dropped(rendered, templates map[string]string) []manifest.Doc {
	set := manifest.Set{Files: templates}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if !strings.Contains(rendered[name], kube.HookAnnotation) {
			continue
		}
		docs, _ := manifest.Parse(withinChart(name), rendered[name]) // fill tells what is wrong with it
		set.Docs = append(set.Docs, docs...)
	}
	set.Locate()
	return slices.DeleteFunc(set.Docs, func(doc manifest.Doc) bool {
		events, isHook := kube.As[metav1.PartialObjectMetadata](doc.Unstructured).Annotations[kube.HookAnnotation]
		return !isHook || len(ordered.Without(kube.SplitAnnotation(events), kube.HookEvents)) == 0
	})
}

// Stored returns the objects of a release that Helm has installed. They differ
// from another rendering wherever the chart uses random values or the clock.
func (r Release) Stored(stored *release.Release) (*manifest.Set, error) {
	c, _, err := r.resolve()
	if err != nil {
		return nil, err
	}
	set, err := r.newSet(c)
	if err != nil {
		return nil, err
	}
	var ordinary []releaseutil.Manifest
	for _, text := range strings.Split("\n"+stored.Manifest, "\n---\n# Source: ")[1:] {
		name, content, _ := strings.Cut(text, "\n")
		ordinary = append(ordinary, releaseutil.Manifest{Name: name, Content: content})
	}
	return r.fill(set, ordinary, stored.Hooks)
}

// Strings returns every string in the values, the chart's defaults included.
func (r Release) Strings() map[string]bool {
	found := map[string]bool{}
	var walk func(value any)
	walk = func(value any) {
		switch v := value.(type) {
		case string:
			found[v] = true
		case []any:
			for _, item := range v {
				walk(item)
			}
		case map[string]any:
			for _, item := range v {
				walk(item)
			}
		}
	}
	walk(r.AllValues())
	return found
}

// AllValues returns the release's values on top of the chart's defaults, or nil if the two cannot be merged.
func (r Release) AllValues() map[string]any {
	values, err := chartutil.CoalesceValues(r.Helm(), r.Values)
	if err != nil {
		return nil
	}
	return values.AsMap()
}

// resolve returns the chart with only its enabled subcharts, under their aliases.
func (r Release) resolve() (*helmchart.Chart, map[string]any, error) {
	c, values := r.Helm(), CopyValues(r.Values)
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return nil, nil, r.explain(err)
	}
	return c, values, nil
}

// newSet starts a set with a chart's crds/ and the text of its templates.
func (r Release) newSet(c *helmchart.Chart) (*manifest.Set, error) {
	set := &manifest.Set{Files: templates(c)}
	for _, crd := range c.CRDObjects() {
		docs, err := manifest.Parse(withinChart(filepath.ToSlash(crd.Filename)), string(crd.File.Data))
		if err != nil {
			return nil, fmt.Errorf("%s/%w", r.Origin, err)
		}
		for _, doc := range docs {
			doc.FromCRDs = true
			set.Docs = append(set.Docs, doc)
		}
	}
	return set, nil
}

// fill adds the ordinary objects, then the hooks in the order in which they run.
func (r Release) fill(set *manifest.Set, ordinary []releaseutil.Manifest, hooks []*release.Hook) (*manifest.Set, error) {
	hooks = slices.Clone(hooks)
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return kube.CompareHooks(a.Weight, a.Name, b.Weight, b.Name)
	})
	all := slices.Clone(ordinary)
	for _, hook := range hooks {
		all = append(all, releaseutil.Manifest{Name: hook.Path, Content: hook.Manifest})
	}
	for i, rendered := range all {
		docs, err := manifest.Parse(withinChart(rendered.Name), rendered.Content)
		if err != nil {
			return nil, fmt.Errorf("%s/%w (the line is that of the rendered object)", r.Origin, err)
		}
		for _, doc := range docs {
			if i >= len(ordinary) {
				doc.Hook = kube.HookOf(doc.Unstructured)
			}
			set.Docs = append(set.Docs, doc)
		}
	}
	set.Locate()
	return set, nil
}

func templates(c *helmchart.Chart) map[string]string {
	files := map[string]string{}
	for _, template := range c.Templates {
		files[withinChart(path.Join(c.ChartFullPath(), template.Name))] = strings.ReplaceAll(string(template.Data), "\r\n", "\n")
	}
	for _, dependency := range c.Dependencies() {
		maps.Copy(files, templates(dependency))
	}
	return files
}

// withinChart drops the chart's name, with which Helm begins a template's path.
func withinChart(name string) string {
	_, rest, _ := strings.Cut(name, "/")
	return rest
}

func definedAPIs(docs []manifest.Doc) []string {
	var apis []string
	for _, doc := range docs {
		crd := kube.As[apiextensionsv1.CustomResourceDefinition](doc.Unstructured)
		for _, version := range crd.Spec.Versions {
			api := crd.Spec.Group + "/" + version.Name
			apis = append(apis, api, api+"/"+crd.Spec.Names.Kind)
		}
	}
	return apis
}
