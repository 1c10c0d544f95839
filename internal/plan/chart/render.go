package chart

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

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
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Release is a chart together with the name, the namespace and the values that it is rendered with.
type Release struct {
	*Chart
	// Release is the name of the release.
	Release   string
	Namespace string
	Values    map[string]any
	// Upgrade renders the release as an upgrade to its second revision.
	Upgrade bool
	// RenderTimeout, unless it is zero, limits the time of one render.
	RenderTimeout time.Duration

	// Template and Siblings are set only for an Argo CD Application.
	Template TemplateOptions
	Siblings []Sibling
}

// Render renders a release as Helm would on a cluster, once the chart's crds/ folder is installed. If config is nil, lookup
// finds nothing. unserved lists the types that lookup asked for and the cluster does not serve, and is set even if rendering
// fails.
func (r Release) Render(
	config *rest.Config, cluster discovery.DiscoveryInterface,
) (set *manifest.Set, unserved []schema.GroupVersionKind, err error) {
	version, err := cluster.ServerVersion()
	if err != nil {
		return nil, nil, err
	}
	apis, err := action.GetVersionSet(cluster)
	if err != nil {
		return nil, nil, err
	}
	if config == nil {
		set, err = r.render(version.GitVersion, apis, engine.Render)
		return set, nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	clients := &lookupClients{client: client, discovery: cluster}
	set, err = r.render(version.GitVersion, apis, func(c *helmchart.Chart, values chartutil.Values) (map[string]string, error) {
		return engine.RenderWithClientProvider(c, values, clients)
	})
	return set, clients.unserved, err
}

// CRDs returns the objects in the crds/ folders of the chart and its enabled subcharts.
func (r Release) CRDs() (*manifest.Set, error) {
	c, _, err := r.resolveSubcharts()
	if err != nil {
		return nil, err
	}
	return r.newSet(c)
}

// Stored returns the objects of a release that Helm has installed. They differ from those of another render wherever the
// chart uses random values or the clock.
func (r Release) Stored(stored *release.Release) (*manifest.Set, error) {
	set, err := r.CRDs()
	if err != nil {
		return nil, err
	}
	var ordinary []releaseutil.Manifest
	for _, text := range strings.Split("\n"+stored.Manifest, "\n---\n# Source: ")[1:] {
		name, content, _ := strings.Cut(text, "\n")
		ordinary = append(ordinary, releaseutil.Manifest{Name: name, Content: content})
	}
	return r.addRendered(set, ordinary, stored.Hooks, stored.Info.Notes)
}

// renderFunc executes a chart's templates, and returns the output of each by its path.
type renderFunc func(*helmchart.Chart, chartutil.Values) (map[string]string, error)

// renderChart is like render, but leaves out the siblings.
func (r Release) renderChart(kubernetes string, apis chartutil.VersionSet, execute renderFunc) (*manifest.Set, error) {
	c, values, err := r.resolveSubcharts()
	if err != nil {
		return nil, err
	}
	set, err := r.newSet(c)
	if err != nil {
		return nil, err
	}
	capabilities, err := r.Template.capabilities(kubernetes, slices.Concat(apis, apisDefinedBy(set.Docs)))
	if err != nil {
		return nil, err
	}
	output, err := r.withinTimeout(func() (map[string]string, error) {
		if r.Template.Helm4 {
			return r.executeWithHelm4(capabilities)
		}
		skipSchema := r.Template.SkipSchemaValidation
		root, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, r.options(), capabilities, skipSchema)
		if err != nil {
			return nil, err
		}
		return execute(c, root)
	})
	if err != nil {
		return nil, r.renderError(err)
	}
	notes := output[c.Name()+"/templates/NOTES.txt"]
	maps.DeleteFunc(output, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, ordinary, err := sortOutput(output)
	if err != nil {
		return nil, r.renderError(err)
	}
	set.Dropped = hooksWithUnknownEvents(output, set.Files)
	return r.addRendered(set, ordinary, hooks, notes)
}

// options returns what templates see as .Release.
func (r Release) options() chartutil.ReleaseOptions {
	namespace := cmp.Or(r.Template.Namespace, r.Namespace)
	if r.Upgrade {
		return chartutil.ReleaseOptions{Name: r.Release, Namespace: namespace, Revision: 2, IsUpgrade: true}
	}
	return chartutil.ReleaseOptions{Name: r.Release, Namespace: namespace, Revision: 1, IsInstall: true}
}

// hooksWithUnknownEvents returns the rendered objects that Helm drops because it does not know one of their hook events.
func hooksWithUnknownEvents(output, templates map[string]string) []manifest.Doc {
	set := manifest.Set{Files: templates}
	for _, name := range slices.Sorted(maps.Keys(output)) {
		if !strings.Contains(output[name], kube.HookAnnotation) {
			continue
		}
		docs, _ := manifest.Parse(pathWithinChart(name), output[name]) // addRendered reports the error
		set.Docs = append(set.Docs, docs...)
	}
	set.Locate()
	return slices.DeleteFunc(set.Docs, func(doc manifest.Doc) bool {
		events, isHook := kube.As[metav1.PartialObjectMetadata](doc.Unstructured).Annotations[kube.HookAnnotation]
		return !isHook || len(ordered.Without(kube.SplitAnnotation(events), kube.HookEvents)) == 0
	})
}

// resolveSubcharts returns a copy of the chart that has only its enabled subcharts, under their aliases, and a copy of the
// release's values.
func (r Release) resolveSubcharts() (*helmchart.Chart, map[string]any, error) {
	c := r.Helm()
	values := CopyValues(r.Values)
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return nil, nil, r.renderError(err)
	}
	return c, values, nil
}

// newSet returns a set with the objects in a chart's crds/ folders and the text of its templates.
func (r Release) newSet(c *helmchart.Chart) (*manifest.Set, error) {
	set := &manifest.Set{Files: r.writtenTexts(c)}
	for _, crd := range c.CRDObjects() {
		docs, err := manifest.Parse(pathWithinChart(filepath.ToSlash(crd.Filename)), string(crd.File.Data))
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

// addRendered adds the ordinary objects to a set, and then the hooks in the order in which they run.
func (r Release) addRendered(
	set *manifest.Set, ordinary []releaseutil.Manifest, hooks []*release.Hook, notes string,
) (*manifest.Set, error) {
	hooks = slices.Clone(hooks)
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int { return kube.CompareHooks(a.Weight, a.Name, b.Weight, b.Name) })
	all := slices.Clone(ordinary)
	for _, hook := range hooks {
		all = append(all, releaseutil.Manifest{Name: hook.Path, Content: hook.Manifest})
	}
	for i, rendered := range all {
		docs, err := manifest.Parse(pathWithinChart(rendered.Name), rendered.Content)
		if err != nil {
			return nil, fmt.Errorf("%s/%w (the line is that of the rendered object)", r.Origin, err)
		}
		isHook := i >= len(ordinary)
		for _, doc := range docs {
			if isHook {
				doc.Hook = kube.HookOf(doc.Unstructured)
				doc.LogIsInNotes = mentionsLogOf(notes, kube.RefOf(doc.Unstructured))
			}
			set.Docs = append(set.Docs, doc)
		}
	}
	set.Locate()
	return set, nil
}

// mentionsLogOf reports whether a chart's rendered NOTES.txt has a "kubectl logs" command for a Job or a Pod.
func mentionsLogOf(notes string, object record.Ref) bool {
	if !kube.IsJobOrPod(object) {
		return false
	}
	command := regexp.MustCompile(`\blogs\b.*[\s/="']` + regexp.QuoteMeta(object.Name) + `([^\w-]|$)`)
	return command.MatchString(strings.ReplaceAll(notes, "\\\n", " "))
}

// apisDefinedBy returns the entries that the given CRDs add to .Capabilities.APIVersions.
func apisDefinedBy(crds []manifest.Doc) []string {
	var apis []string
	for _, doc := range crds {
		crd := kube.As[apiextensionsv1.CustomResourceDefinition](doc.Unstructured)
		for _, version := range crd.Spec.Versions {
			api := crd.Spec.Group + "/" + version.Name
			apis = append(apis, api, api+"/"+crd.Spec.Names.Kind)
		}
	}
	return apis
}
