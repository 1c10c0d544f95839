package chart

import (
	"os"
	"path/filepath"
	"slices"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Save writes the chart as an archive in dir, and returns its path.
func (c *Chart) Save(dir string) (string, error) {
	copied := c.Helm()
	if err := packDuplicateSubcharts(copied, dir); err != nil {
		return "", err
	}
	return chartutil.Save(copied, dir)
}

// packDuplicateSubcharts turns each subchart that has the name of an earlier one into an archive in charts/. Helm would
// write all versions of a subchart into one folder.
func packDuplicateSubcharts(c *helmchart.Chart, dir string) error {
	var kept []*helmchart.Chart
	taken := map[string]bool{}
	for _, dependency := range c.Dependencies() {
		if err := packDuplicateSubcharts(dependency, dir); err != nil {
			return err
		}
		if !taken[dependency.Name()] {
			kept = append(kept, dependency)
			taken[dependency.Name()] = true
			continue
		}
		file, err := chartutil.Save(dependency, dir)
		if err != nil {
			return err
		}
		archive, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		c.Files = append(slices.Clip(c.Files), &helmchart.File{Name: "charts/" + filepath.Base(file), Data: archive})
	}
	c.SetDependencies(kept...)
	return nil
}
