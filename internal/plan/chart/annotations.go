package chart

import helmchart "helm.sh/helm/v3/pkg/chart"

// Annotations returns the values that an annotation has in the Chart.yaml of the chart, and then of its subcharts.
func (c *Chart) Annotations(key string) []string { return annotationsOf(c.loaded, key) }

func annotationsOf(c *helmchart.Chart, key string) []string {
	var values []string
	if value := c.Metadata.Annotations[key]; value != "" {
		values = append(values, value)
	}
	for _, dependency := range c.Dependencies() {
		values = append(values, annotationsOf(dependency, key)...)
	}
	return values
}
