package scenario

import (
	"os"
	"path/filepath"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Scenario is one thing to install and uninstall, with its defaults, its case
// and the flags already merged in. Its paths are absolute.
type Scenario struct {
	// Name is unique within a run, such as "cleanup-hook/bug".
	Name string
	// File is the scenario file, or the chart or kustomization that has none.
	File        string
	Description string
	// Report is the address of the bug report that this reproduces.
	Report string

	// Package is what is installed.
	Package
	// Installer is "helm" or "template"; empty means "helm".
	Installer string
	// Images maps a pattern, in which * matches anything, to the image that replaces it.
	Images     map[string]string
	LoadImages []string
	// Workloads is "simulated" or "real"; empty means that the user did not choose.
	Workloads string
	// NoStandInCRDs is "standInCRDs: false".
	NoStandInCRDs bool
	Only          Only
	Install       Install
	Uninstall     Uninstall
	// Requires are installed first. They are not judged, but must survive.
	Requires     []Package
	AfterInstall []Step
	Probes       []record.Probe
	// UpgradeFrom is what the upgrade probe installs first; nil means Package.
	// With no chart of its own it is Package's chart with other values.
	UpgradeFrom *Package
	Policy      record.Policy

	// Inputs are the files and folders that the scenario was made from.
	Inputs []string
	// Err says why the scenario is invalid, with the file, the line and the
	// cause. If it is set, only Name, File and Inputs mean anything.
	Err error
}

// Package is a chart with its values, or plain manifests.
type Package struct {
	Chart Chart
	// Manifests are files, folders of files, or folders with a kustomization.
	Manifests []string
	// Release is the release's name; empty means the chart's name.
	Release string
	// Namespace may hold "{random}". Empty means a fresh random one, and in
	// Requires the scenario's own.
	Namespace string
	// Values are the result of merging all values, values files and --set flags.
	Values map[string]any
	// Edited holds texts that are read in the place of the chart's or the manifests' files, or
	// in addition to a chart's. Its keys are absolute paths without symbolic links.
	Edited map[string]string
}

// Chart says where a chart is.
type Chart struct {
	// Ref is a folder, a .tgz file, an oci:// or https:// address, a name in
	// Repo, or "repository/name" from the user's Helm repositories.
	Ref     string
	Repo    string
	Version string
}

// Only restricts a scenario to some runs. Helm and Kubernetes are semantic
// version constraints. An empty field admits all.
type Only struct {
	Cluster    string
	Helm       string
	Kubernetes string
}

// Install holds the departures from the default install, which waits and runs hooks.
type Install struct {
	NoWait  bool
	NoHooks bool
}

// Uninstall holds the departures from Helm's default uninstall.
type Uninstall struct {
	Wait    bool
	NoHooks bool
	// Cascade is "background", "foreground" or "orphan"; empty means "background".
	Cascade     string
	KeepHistory bool
}

// Step is one entry of "afterInstall". It has one of Manifests, WaitFor and Patch.
type Step struct {
	Manifests []string
	// Fate goes with Manifests; empty means record.FateRemoved.
	Fate record.Fate
	// WaitFor is the "Kind/name" of an object that must come to exist.
	WaitFor string
	// Patch is the "Kind/name" of an object, and With is its merge patch.
	Patch string
	With  map[string]any
}

// Dir returns the scenario's own folder, which the files of plain manifests are named from.
func (s *Scenario) Dir() string {
	if info, err := os.Stat(s.File); err == nil && info.IsDir() {
		return s.File
	}
	return filepath.Dir(s.File)
}
