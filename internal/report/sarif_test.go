package report

import (
	"fmt"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestEverySARIFResultHasARelativeFile(t *testing.T) {
	template := record.Source{File: "templates/job.yaml", Line: 7}
	for _, test := range []struct {
		dir, file string
		source    record.Source
		want      string
	}{
		{"charts/shop", "", record.Source{}, "charts/shop/Chart.yaml:1"},
		{"", "tests/scenario.yaml", template, "tests/scenario.yaml:1"},
		{"", "", template, "shop/templates/job.yaml:7"},
		{"", "", record.Source{}, "shop/Chart.yaml:1"},
		{"/elsewhere/shop", "", template, "shop/templates/job.yaml:7"},
	} {
		finding := denial()
		finding.Source = test.source
		s := Scenario{Result: result("shop", judge.Fail, finding), File: test.file}
		s.Dir = test.dir
		at := validSARIF(t, New(s)).Results[0].Locations[0].PhysicalLocation
		equal(t, test.want, fmt.Sprint(*at.ArtifactLocation.URI, ":", *at.Region.StartLine))
	}
}
