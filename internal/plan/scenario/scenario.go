package scenario

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Scenario is one thing to install and uninstall. Its defaults, its case and the
// flags are already merged in, and its paths are absolute.
type Scenario struct {
	// Name is unique within a run, such as "cleanup-hook/bug".
	Name string
	// Target is a name with which an entry of "charts" in a file of defaults applies to the scenario.
	Target string
	// File is the scenario file. If there is none, it is the chart, the folder or the file that is installed.
	File        string
	Description string
	// Report is the address of the bug report that the scenario reproduces.
	Report string

	// Package is the release under test. If there are several, it is the last one to be installed.
	Package
	// Stack holds the other releases under test, in install order.
	Stack []Package
	// Sources are the local folders that replace the sources of HelmReleases and Applications.
	Sources []Source
	// ArgoCluster is the cluster that the generators of ApplicationSets find.
	ArgoCluster scenariofile.ArgoCluster
	// Objects are created before anything is installed.
	Objects  []Object
	StandIns []StandIn
	// Installer is "helm", "flux", "argocd" or "template"; empty means "helm".
	Installer string
	// Images maps a pattern, in which * matches anything, to the image that replaces it.
	Images map[string]string
	// LoadImages are images, or paths of image archives, to load into the cluster.
	LoadImages []string
	// Workloads is "simulated" or "real"; empty means that the user did not choose.
	Workloads string
	// NoStandInCRDs turns off the permissive CRDs that a run creates for kinds that nothing defines.
	NoStandInCRDs bool
	Only          Only
	Install       Install
	Uninstall     Uninstall
	// Requires are installed first. They are not judged, but must survive.
	Requires     []Package
	AfterInstall []Step
	Samples      Samples
	Probes       []record.Probe
	// Variants turns on the search for values that switch on more of the chart, and the tests with those values.
	Variants bool
	// UpgradeFrom is what the upgrade probe installs first. If it is nil, that is Package.
	// If it has no chart, it stands for Package's chart with other values.
	UpgradeFrom *Package
	// Policy holds the keys "severity", "allow" and "expect".
	Policy record.Policy
	// AllowOfUnselected and AllowOfOtherShards are the "allow" entries of the scenarios that were loaded with this one and do not
	// run with it. This run cannot tell whether they are still needed.
	AllowOfUnselected, AllowOfOtherShards []record.Rule

	// Inputs are the files and folders that the scenario was read from. --changed looks at them.
	Inputs []string
	// Files are further inputs. Unlike with Inputs, what a kustomization among them lists does not count.
	Files []string
	// Gaps name the files in the folder that the user named whose releases no scenario installs. One scenario has them all.
	Gaps []record.Gap
	// LeftOut says why a sound scenario cannot run here, as when its files are in another repository. If it is set, only
	// Name, File, Inputs and Files mean anything.
	LeftOut error
	// Err says why the scenario is invalid, with the file, the line and the
	// cause. If it is set, only Name, File and Inputs mean anything.
	Err error
}

// Package is a chart with its values, or plain manifests.
type Package struct {
	Chart Chart
	// Manifests are files, folders of files, or folders with a kustomization.
	Manifests []string
	// App, if set, chooses one of the apps that Manifests lead to.
	App string
	// Release is the release's name; empty means the chart's name.
	Release string
	// Namespace may hold "{random}". If it is empty, a release under test gets
	// a fresh random namespace, and an entry of Requires gets the scenario's.
	Namespace string
	// Values are the result of merging all values, values files and --set flags.
	Values map[string]any
	// Edited maps files to texts that are read in their place, so that a repair can be tested without
	// writing it. For a chart it may also add files. Its keys are absolute paths without symbolic links.
	Edited map[string]string
	// ProveRepair turns on the repair probe, which installs the files on disk and then upgrades to the texts in Edited.
	ProveRepair bool
	// Declared is set if the package comes from a HelmRelease, an Application or a helmfile, or from the plain objects in
	// the same manifests.
	Declared *Declaration
}

// IsPlain reports whether the package is plain objects, and not a chart.
func (p Package) IsPlain() bool {
	return len(p.Manifests) > 0 || p.Declared != nil && p.Declared.Plain != nil
}

// PlainDir returns the folder that the file names of a package of plain objects are relative to.
func (s *Scenario) PlainDir(p Package) string {
	if len(p.Manifests) == 0 {
		return p.Declared.PlainDir
	}
	return s.Dir()
}

// LoadPlain returns the objects of a package that is not a chart, with some files edited. dir is its PlainDir.
func (p Package) LoadPlain(dir string, edited userfile.Overlay) (*manifest.Set, error) {
	if len(p.Manifests) == 0 {
		return p.Declared.Plain.WithEdits(dir, edited)
	}
	return manifest.LoadEdited(dir, p.Manifests, edited)
}

// Declaration holds what a HelmRelease, an Application or a helmfile says about
// a package, other than its chart, its name, its namespace and its values.
type Declaration struct {
	// Origin is the package of manifests in which the declaration was found.
	Origin *Package
	// Installer names the installer that behaves like the declaration's tool, unless --installer chose another.
	Installer string
	// Object is the HelmRelease or the Application as JSON.
	Object json.RawMessage
	// Sync is set by an Application.
	Sync gitops.Sync
	// Install and Uninstall are the declaration's options. The scenario's own options go on top of them.
	Install   Install
	Uninstall Uninstall
	// Plain holds plain objects that are already built, in place of the package's manifests. Its file names are relative
	// to PlainDir.
	Plain    *manifest.Set
	PlainDir string
	// IsDependency is set for an entry of Requires that is another app. If it cannot be installed, the run goes on.
	IsDependency bool
	// Gaps name each guess, each part of the declaration that a run does not follow, and each release that it leaves out.
	Gaps []record.Gap
}

// Source maps a Flux source's name, or an Application's repoURL, to a local folder. In Name, * matches anything.
type Source struct{ Name, Path string }

// Object is a Kubernetes object that is written inline in a scenario file.
type Object map[string]any

// StandIn imitates an operator that is not installed. A finalizer keeps each deleted
// object of the kind for ReleaseAfter. Kind has the form "Kind" or "Kind.group".
type StandIn struct {
	Kind         string
	ReleaseAfter time.Duration
}

// Packages returns the releases under test, in install order.
func (s *Scenario) Packages() []Package { return append(slices.Clone(s.Stack), s.Package) }

// Chart says where a chart is.
type Chart = chart.Source

// Only restricts a scenario to some runs. Cluster is a type of cluster, and Helm and
// Kubernetes are ranges of versions. An empty field allows any.
type Only struct {
	Cluster    string
	Helm       string
	Kubernetes string
}

// Install holds the options of the install. By default it waits for readiness and runs hooks.
type Install struct {
	NoWait  bool
	NoHooks bool
}

// Uninstall holds the options of the uninstall. The zero value is Helm's default.
type Uninstall struct {
	Wait    bool
	NoHooks bool
	// Cascade is "background", "foreground" or "orphan"; empty means "background".
	Cascade     string
	KeepHistory bool
}

// Samples holds the choices about the custom resources that an operator gets.
type Samples struct {
	// Manifests are files of custom resources, which come before any others.
	Manifests []string
	// Except are patterns for the kinds that get none.
	Except []string
}

// Step is one entry of "afterInstall". Exactly one of Manifests, Objects, WaitFor and Patch is set.
type Step struct {
	// Manifests and Objects are objects to create, in files or inline.
	Manifests []string
	Objects   []Object
	// Fate says what must become of the created objects. Empty means record.FateRemoved.
	Fate record.Fate

	// WaitFor is the "Kind/name" of an object to wait for.
	WaitFor string
	// Condition is a condition that the object must have, such as "Ready" or "Ready=False".
	Condition string
	// Field is a field that the object must have, such as "status.phase=Bound".
	Field string

	// Patch is the "Kind/name" of an object to patch.
	Patch string
	// With is a merge patch of the object, and Status one of its status.
	With   map[string]any
	Status map[string]any

	// Owner is the "Kind/name" of an object that becomes the owner of the created or patched objects.
	Owner string
}

// Dir returns the scenario's folder. The file names of plain manifests are reported relative to it.
func (s *Scenario) Dir() string {
	if info, err := os.Stat(s.File); err == nil && info.IsDir() {
		return s.File
	}
	return filepath.Dir(s.File)
}
