// Package scenario finds, merges and validates scenarios. It needs no cluster.
package scenario

import "github.com/lifecycle/lifecycle/internal/plan/scenario"

type (
	// Scenario is one chart, or one stack of releases, with all that says how to test it.
	Scenario = scenario.Scenario
	// Overrides are the settings of the command line, which win over those of scenario files.
	Overrides = scenario.Overrides
)

// Load returns the scenarios of the given charts, scenario files and folders.
// Its error names the file, the line and the cause.
func Load(paths []string, overrides Overrides) ([]*Scenario, error) {
	return scenario.Load(paths, overrides)
}
