// Package scenario finds, merges and validates scenarios. It needs no cluster.
// docs/scenarios.md describes the files that it reads.
package scenario

import "github.com/lifecycle/lifecycle/internal/plan/scenario"

// Scenario is one chart, or one stack of releases, with all the settings for testing it. Package harness runs it.
// Later releases keep these fields:
//
//	Name string // unique among the scenarios of one Load, such as "shop/ha"
//	Err  error  // why the scenario is invalid, with the file, the line and the cause
//
// Its other fields follow the keys of scenario.yaml, and may change.
type Scenario = scenario.Scenario

// Overrides win over the settings of every scenario. Each field is a flag of "lifecycle run":
//
//	ValuesFiles []string  // -f
//	Stdin       io.Reader // what -f - reads; os.Stdin if nil
//	Set         []string  // --set
//	SetString   []string  // --set-string
//	Release     string    // --release
//	Namespace   string    // --namespace
//	Installer   string    // --installer
//	Repo        string    // --repo
//	Version     string    // --version
//	Probes      []string  // --probes
//	UpgradeFrom string    // --upgrade-from
//	LoadImages  []string  // --load-image
//	Images      []string  // --image
//	Workloads   string    // --workloads
type Overrides = scenario.Overrides

// These are the types of a Scenario's other fields. They may change with those fields.
type (
	// Package is a chart with its values, or plain manifests.
	Package = scenario.Package
	// Chart says where a chart is.
	Chart = scenario.Chart
	// Declaration holds what a HelmRelease, an Application or a helmfile says about a package.
	Declaration = scenario.Declaration
	// Source is an entry of "sources".
	Source = scenario.Source
	// Object is an entry of "objects".
	Object = scenario.Object
	// StandIn is an entry of "standIns".
	StandIn = scenario.StandIn
	// Step is an entry of "afterInstall".
	Step = scenario.Step
	// Only holds the key "only".
	Only = scenario.Only
	// Install holds the key "install".
	Install = scenario.Install
	// Uninstall holds the key "uninstall".
	Uninstall = scenario.Uninstall
)

// Load returns the scenarios at the paths, in a stable order. A path is anything that "lifecycle run"
// takes: a chart, a kustomization, a scenario file, a file of HelmReleases or Applications, or a folder
// that holds some of those. It may also be a helmfile, for which Load runs the helmfile program.
//
// An error means that a path or an override is bad. A scenario that is invalid
// in itself is returned with its Err set, so that the others can still run.
func Load(paths []string, overrides Overrides) ([]*Scenario, error) {
	return scenario.Load(paths, overrides)
}
