package chart

import (
	"encoding/json"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	common4 "helm.sh/helm/v4/pkg/chart/common"
	values4 "helm.sh/helm/v4/pkg/chart/common/util"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil4 "helm.sh/helm/v4/pkg/chart/v2/util"
	engine4 "helm.sh/helm/v4/pkg/engine"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// Helm4 returns a copy of the chart for the Helm 4 SDK.
func (c *Chart) Helm4() *chart4.Chart { return forHelm4(c.loaded) }

func forHelm4(c *helmchart.Chart) *chart4.Chart {
	convertFiles := func(from []*helmchart.File) (to []*common4.File) {
		for _, file := range from {
			to = append(to, &common4.File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	// The metadata has the same keys in both versions of Helm. It was read from YAML, so it can be marshalled.
	metadata, _ := json.Marshal(c.Metadata)
	converted := &chart4.Chart{
		Metadata:  kube.Decode[chart4.Metadata](metadata),
		Templates: convertFiles(c.Templates),
		Files:     convertFiles(c.Files),
		Values:    CopyValues(c.Values),
		Schema:    c.Schema,
	}
	for _, dependency := range c.Dependencies() {
		converted.AddDependency(forHelm4(dependency))
	}
	return converted
}

// executeWithHelm4 returns the output of each template, as Helm 4 gives it without a cluster.
func (r Release) executeWithHelm4(capabilities *chartutil.Capabilities) (map[string]string, error) {
	c := r.Helm4()
	values := CopyValues(r.Values)
	if err := chartutil4.ProcessDependencies(c, values); err != nil {
		return nil, err
	}
	version, err := common4.ParseKubeVersion(capabilities.KubeVersion.Version)
	if err != nil {
		return nil, err
	}
	converted := common4.DefaultCapabilities.Copy()
	converted.KubeVersion = *version
	converted.APIVersions = common4.VersionSet(capabilities.APIVersions)
	options := common4.ReleaseOptions(r.options())
	root, err := values4.ToRenderValuesWithSchemaValidation(c, values, options, converted, r.Template.SkipSchemaValidation)
	if err != nil {
		return nil, err
	}
	return engine4.Render(c, root)
}
