package chart

import (
	"cmp"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// TemplateOptions are the flags of "helm template" that an Argo CD Application can set.
type TemplateOptions struct {
	// Namespace replaces .Release.Namespace. Objects without a namespace still go to that of the release.
	Namespace string
	// KubeVersion replaces the cluster's version in .Capabilities, and APIVersions replace its custom APIs.
	KubeVersion string
	APIVersions []string
	// SkipSchemaValidation leaves values.schema.json unread.
	SkipSchemaValidation bool
	// SkipCRDs leaves out the crds/ folders, and Omit the objects of some kinds.
	SkipCRDs bool
	Omit     []schema.GroupKind
	// Helm4 renders with Helm 4. Its lookup finds nothing.
	Helm4 bool

	// managed gives the version in .Capabilities the suffixes that it has on a managed cluster.
	managed bool
}

// Sibling is a further source of an Argo CD Application. Its objects are synced with those of the release.
type Sibling struct {
	// Release is the source's chart. It takes the release's namespace, and the release's name if it has none.
	Release Release
	// Objects stand in the place of a chart.
	Objects *manifest.Set
	// Folder is the path from the release's folder to the one that the sibling's file names are relative to.
	Folder string
}

// render renders a release and its siblings with the given Kubernetes version and APIs as their .Capabilities.
func (r Release) render(kubernetes string, apis chartutil.VersionSet, execute renderFunc) (*manifest.Set, error) {
	set, err := r.renderChart(kubernetes, apis, execute)
	if err != nil {
		return nil, err
	}
	set.Docs = slices.DeleteFunc(set.Docs, r.Template.omits)
	for _, sibling := range r.Siblings {
		objects := sibling.Objects
		if objects == nil {
			other := sibling.Release
			other.Release = cmp.Or(other.Release, r.Release)
			other.Namespace = r.Namespace
			other.Template.Helm4 = r.Template.Helm4
			if objects, err = other.renderChart(kubernetes, apis, execute); err != nil {
				return nil, err
			}
			objects.Docs = slices.DeleteFunc(objects.Docs, other.Template.omits)
		}
		set.AddBelow(sibling.Folder, objects)
	}
	return set, nil
}

// omits reports whether an object of the chart is left out.
func (o TemplateOptions) omits(doc manifest.Doc) bool {
	return doc.FromCRDs && o.SkipCRDs || slices.Contains(o.Omit, kube.ObjectKind(doc.Unstructured))
}

// capabilities returns what templates see as .Capabilities on a cluster of a version that serves some APIs.
func (o TemplateOptions) capabilities(kubernetes string, apis chartutil.VersionSet) (*chartutil.Capabilities, error) {
	version, err := chartutil.ParseKubeVersion(cmp.Or(o.KubeVersion, kubernetes))
	if err != nil {
		return nil, err
	}
	if o.managed {
		version.Version += managedVersionSuffix
		version.Minor += managedMinorSuffix
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = apis
	if len(o.APIVersions) > 0 {
		capabilities.APIVersions = slices.Concat(chartutil.DefaultVersionSet, o.APIVersions)
	}
	return capabilities, nil
}
