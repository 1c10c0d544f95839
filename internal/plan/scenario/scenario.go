package scenario

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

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

	// Package is what is installed: of a stack, the last release.
	Package
	// Stack holds the releases that come before it, in the order of their install. They are judged too.
	Stack []Package
	// Sources stand for those of the HelmReleases that a chart renders.
	Sources []Source
	// Objects are there before all else is installed.
	Objects  []Object
	StandIns []StandIn
	// Installer is "helm", "flux", "argocd" or "template"; empty means "helm".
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
	// ProveRepair has the repair probe run: it upgrades from the files on disk to those of Edited.
	ProveRepair bool
	// Declared is set if it came of a HelmRelease, an Application or a helmfile.
	Declared *Declaration
}

// Declaration is what the files of Flux, Argo CD or helmfile say of a package, beyond its chart, names and values.
type Declaration struct {
	// Origin is the package of manifests that it was read from.
	Origin *Package
	// Installer is its tool's, and Object its HelmRelease or Application as JSON.
	Installer string
	Object    json.RawMessage
	// Install and Uninstall count where the scenario has none.
	Install   Install
	Uninstall Uninstall
	// Subset, if set, keeps plain manifests to these of their objects.
	Subset []record.Ref
	// Unchecked says what of the declaration is not followed.
	Unchecked []string
}

// Source is a folder that stands for a source or a repository, in whose Name * matches anything.
type Source struct{ Name, Path string }

// Object is a Kubernetes object that a scenario holds inline.
type Object map[string]any

// StandIn has a finalizer hold each deleted object of a Kind, or of a Kind.group, for a while.
type StandIn struct {
	Kind         string
	ReleaseAfter time.Duration
}

// Packages returns those that are judged, in the order of their install.
func (s *Scenario) Packages() []Package { return append(slices.Clone(s.Stack), s.Package) }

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

// Step is one entry of "afterInstall". It has one of Manifests, Objects, WaitFor and Patch.
type Step struct {
	Manifests []string
	// Fate goes with Manifests; empty means record.FateRemoved.
	Fate record.Fate
	// WaitFor is the "Kind/name" of an object that must come to exist.
	WaitFor string
	// Patch is the "Kind/name" of an object, and With is its merge patch.
	Patch string
	With  map[string]any

	// Objects are like Manifests.
	Objects []Object
	// Condition, as "Ready" or "Ready=False", and Field, as "status.phase=Bound", go with WaitFor.
	Condition, Field string
	// Status goes with Patch, and is a merge patch of the status.
	Status map[string]any
	// Owner is the "Kind/name" of an owner for what is created or patched.
	Owner string
}

// Dir returns the scenario's own folder, which the files of plain manifests are named from.
func (s *Scenario) Dir() string {
	if info, err := os.Stat(s.File); err == nil && info.IsDir() {
		return s.File
	}
	return filepath.Dir(s.File)
}
