package cli

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func TestAVariantIsReportedAndSaved(t *testing.T) {
	enter(t, shop("shop"))
	t.Setenv("LIFECYCLE_VARIANTS", "")
	contains(t, lifecycle(t, 1, "run shop --output out --save-scenario saved").out, "--set leak=true", "Covered: ")
	for _, name := range []string{"xml", "sarif", "md", "html"} {
		contains(t, testfiles.Read(t, "out/report."+name), "leak=true", "Covered: ")
	}
	contains(t, lifecycle(t, 1, "check out --format json").out, `"--set leak=true"`, `"hookTemplates"`)
	contains(t, testfiles.Read(t, "saved/scenario.yaml"), "leak: true", "check: leftover-hook")
}
