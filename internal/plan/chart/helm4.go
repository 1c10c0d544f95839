package chart

import (
	"encoding/json"

	helmchart "helm.sh/helm/v3/pkg/chart"
	common4 "helm.sh/helm/v4/pkg/chart/common"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"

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
