// Package scenariofile is the format of scenario.yaml and .lifecycle.yaml.
//
// The types in this file are its one definition, which reading, writing and the JSON Schema all follow.
// A field's comment is the key's description in the schema. The tag "enum" lists a key's values, "rule"
// names a rule in rules.go for its value, and "keys" names one for the keys of a mapping. With the tag
// "empty", a mapping's values may be "". A nil or empty field stands for a key that the file does not have, which
// matters when files are layered.
package scenariofile

import "github.com/lifecycle/lifecycle/internal/sys/userfile"

// Version is the newest format that this build reads.
const Version = 1

// File is a scenario.yaml, or a .lifecycle.yaml with defaults.
type File struct {
	// The version of this file format.
	Version  int `yaml:"version,omitempty"`
	Settings `yaml:",inline"`
	// Variations. Each is a scenario of its own, and only they run.
	Cases []Case `yaml:"cases,omitempty"`
	// In a file of defaults: keys for only some of the charts below it.
	Charts []Exception `yaml:"charts,omitempty"`
}

// Case is a variation of a scenario.
type Case struct {
	// The last part of the scenario's name.
	Name     string `yaml:"name" rule:"case"`
	Settings `yaml:",inline"`
}

// Exception is an entry of "charts". It holds settings that apply only to the charts whose name matches.
type Exception struct {
	// A glob on the chart's name or its folder's, or on an app's name.
	Name     string `yaml:"name"`
	Settings `yaml:",inline"`
}

// Settings are the keys that a file and its cases share.
type Settings struct {
	// What the scenario shows.
	Description string `yaml:"description,omitempty"`
	// The address of the bug report that this reproduces.
	Report  string `yaml:"report,omitempty"`
	Package `yaml:",inline"`
	// Instead of one chart: several, which install in this order and uninstall in reverse. All are judged.
	Releases []Requirement `yaml:"releases,omitempty"`
	// Folders that stand for the sources of HelmReleases and Applications.
	Sources []Folder `yaml:"sources,omitempty"`
	// The one cluster that the generators of ApplicationSets find.
	ArgoCluster *ArgoCluster `yaml:"argoCluster,omitempty"`
	// Objects that are there before the install, for lookup and valuesFrom to find.
	Objects []Object `yaml:"objects,omitempty"`
	// What an absent operator would do with the objects of a kind.
	StandIns []StandIn `yaml:"standIns,omitempty"`
	// The tool to do as. template renders the chart, then applies and deletes it from a context in another namespace.
	Installer string `yaml:"installer,omitempty" enum:"helm,flux,argocd,template"`
	// Images to replace everywhere, hooks included. In keys, * matches anything.
	Images map[string]string `yaml:"images,omitempty"`
	// Local images, or image archives, to load into the cluster.
	LoadImages []Path `yaml:"loadImages,omitempty"`
	// Whether the embedded cluster really runs long-running pods. By default it runs only controllers.
	Workloads string `yaml:"workloads,omitempty" enum:"simulated,real"`
	// Stand in for the CRDs that nobody defines, and for their operators. Default true.
	StandInCRDs *bool `yaml:"standInCRDs,omitempty"`
	// Skip the scenario in any other run.
	Only *Only `yaml:"only,omitempty"`
	// How to install.
	Install *Install `yaml:"install,omitempty"`
	// How to uninstall.
	Uninstall *Uninstall `yaml:"uninstall,omitempty"`
	// Installed first. They are not judged, but must survive.
	Requires []Requirement `yaml:"requires,omitempty"`
	// What a user, or an operator that isn't here, would do before the uninstall.
	AfterInstall []Step `yaml:"afterInstall,omitempty"`
	// The custom resources that the release's operator gets.
	Samples *Samples `yaml:"samples,omitempty"`
	// Further lifecycles to run, or all.
	Probes []string `yaml:"probes,omitempty" rule:"probe"`
	// Also test the values that switch on more of the chart. Default true for a chart; false for a scenario file, with -f,
	// and for a HelmRelease or an Application.
	Variants *bool `yaml:"variants,omitempty"`
	// What the upgrade probe installs first. Its values go on top of the scenario's.
	UpgradeFrom *Source `yaml:"upgradeFrom,omitempty"`
	// The severity of a check's findings, by the check's name. A key such as leftover/lock is for one code.
	Severity map[string]string `yaml:"severity,omitempty" keys:"fault" enum:"error,warning,note"`
	// Accepted findings. They stay in the report.
	Allow []Rule `yaml:"allow,omitempty"`
	// The scenario passes only if each of these is found, and no other error.
	Expect []Rule `yaml:"expect,omitempty"`
}

// Source is a chart with its values, or plain manifests.
// It has Set as well as Values, because Helm gives a number from --set another type than one from a file.
type Source struct {
	// A folder, a .tgz file, an oci:// address, repository/name, or {repo, name, version}.
	Chart *Chart `yaml:"chart,omitempty"`
	// Instead of a chart: files, folders of files, or a folder with a kustomization. The releases of HelmReleases,
	// Applications and helmfiles among them are installed.
	Manifests []Path `yaml:"manifests,omitempty"`
	// Values files, as for helm -f.
	ValuesFiles []Path `yaml:"valuesFiles,omitempty"`
	// The chart's values, on top of valuesFiles.
	Values Values `yaml:"values,omitempty"`
	// Values as for helm --set, on top of values.
	Set []string `yaml:"set,omitempty" rule:"set"`
}

// Package is a Source and where to install it.
type Package struct {
	Source `yaml:",inline"`
	// Only this one of the apps that manifests lead to, by the name that lifecycle list gives it.
	App string `yaml:"app,omitempty"`
	// The release's name. Default: the chart's name.
	Release string `yaml:"release,omitempty" rule:"release"`
	// The namespace, in which {random} stands for a fresh suffix.
	Namespace string `yaml:"namespace,omitempty" rule:"namespace"`
}

// Folder is an entry of "sources".
type Folder struct {
	// A Flux source's name or an Application's repoURL, in which * matches anything.
	Name string `yaml:"name"`
	// The checkout of a repository, a chart, or a folder of charts.
	Path Path `yaml:"path"`
}

// ArgoCluster describes a cluster as its Secret does for Argo CD.
type ArgoCluster struct {
	// The cluster's name. Default: in-cluster.
	Name string `yaml:"name,omitempty"`
	// The labels of its Secret, by which generators select it.
	Labels map[string]string `yaml:"labels,omitempty" empty:"ok"`
	// The annotations of its Secret.
	Annotations map[string]string `yaml:"annotations,omitempty" empty:"ok"`
}

// StandIn is an entry of "standIns".
type StandIn struct {
	// A kind, such as Cluster or Cluster.postgresql.cnpg.io.
	Kind string `yaml:"kind"`
	// How long a finalizer holds each such object once it is deleted, such as 3s.
	ReleaseAfter string `yaml:"releaseAfter" rule:"delay"`
}

// Object is a Kubernetes object that is written inline in a file, with its position there.
type Object struct {
	Fields Values
	At     userfile.Position
}

// MarshalYAML writes the object without its position.
func (o Object) MarshalYAML() (any, error) { return o.Fields, nil }

// Requirement is an entry of "requires" or of "releases".
type Requirement struct {
	Package `yaml:",inline"`
}

// Chart says where a chart is. A file may give the name alone.
type Chart struct {
	// The address of a chart repository.
	Repo string `yaml:"repo,omitempty"`
	// The chart's name in repo, or else its path or address.
	Name Path `yaml:"name"`
	// The chart's version, or a range of versions.
	Version string `yaml:"version,omitempty"`
}

// MarshalYAML writes the name alone if the chart has no repository and no version.
func (c Chart) MarshalYAML() (any, error) {
	if c.Repo == "" && c.Version == "" {
		return c.Name, nil
	}
	type long Chart
	return long(c), nil
}

// Only restricts a scenario to some clusters and versions.
type Only struct {
	// The type of cluster.
	Cluster string `yaml:"cluster,omitempty" enum:"kind,embedded,existing"`
	// A range of Helm versions, such as >=3.19.
	Helm string `yaml:"helm,omitempty" rule:"range"`
	// A range of Kubernetes versions, such as >=1.30.
	Kubernetes string `yaml:"kubernetes,omitempty" rule:"range"`
}

// Install holds the options of the install.
type Install struct {
	// Wait until the workloads are ready. Default true.
	Wait *bool `yaml:"wait,omitempty"`
	// Run the install hooks. Default true.
	Hooks *bool `yaml:"hooks,omitempty"`
}

// Uninstall holds the options of the uninstall.
type Uninstall struct {
	// As helm uninstall --wait. Default false.
	Wait bool `yaml:"wait,omitempty"`
	// Run the delete hooks. Default true.
	Hooks *bool `yaml:"hooks,omitempty"`
	// As helm uninstall --cascade. Default background.
	Cascade string `yaml:"cascade,omitempty" enum:"background,foreground,orphan"`
	// As helm uninstall --keep-history. Default false.
	KeepHistory bool `yaml:"keepHistory,omitempty"`
}

// Step is an entry of "afterInstall".
type Step struct {
	// Objects to create.
	Manifests []Path `yaml:"manifests,omitempty"`
	// Objects to create, written inline.
	Objects []Object `yaml:"objects,omitempty"`
	// removed: by the uninstall. kept: must survive it. deleted-first: by the user, before it. any: a guess, which may stay or
	// go.
	Fate string `yaml:"fate,omitempty" enum:"removed,kept,deleted-first,any"`
	// Wait until this Kind/name exists.
	WaitFor string `yaml:"waitFor,omitempty" rule:"object"`
	// And until it has this condition, such as Ready or Ready=False.
	Condition string `yaml:"condition,omitempty"`
	// And until it has this field, such as status.phase=Bound, or status.url for any value.
	Field string `yaml:"field,omitempty" rule:"field"`
	// The Kind/name of an object to patch.
	Patch string `yaml:"patch,omitempty" rule:"object"`
	// The merge patch.
	With Values `yaml:"with,omitempty"`
	// A merge patch of its status.
	Status Values `yaml:"status,omitempty"`
	// The Kind/name of an owner for the objects that are created, or for the one that is patched.
	Owner string `yaml:"owner,omitempty" rule:"object"`
}

// Samples holds the choices about the custom resources that an operator gets.
type Samples struct {
	// Files of custom resources. They are tried before the chart's examples, and before one is made up.
	Manifests []Path `yaml:"manifests,omitempty"`
	// The kinds that get none, such as Backup or Backup.velero.io, in which * matches anything.
	Except []string `yaml:"except,omitempty"`
}

// Rule is an entry of "allow" or "expect".
type Rule struct {
	// The check's name.
	Check string `yaml:"check,omitempty" rule:"check"`
	// Which fault of that check, as a finding's code says.
	Code string `yaml:"code,omitempty"`
	// A glob on the finding's Kind/name.
	Object string `yaml:"object,omitempty" rule:"glob"`
	// A substring of the finding's message.
	Message string `yaml:"message,omitempty"`
	// Why the finding or the gap is accepted.
	Reason string `yaml:"reason,omitempty"`
	// In a stack, the release whose finding it is.
	Release string `yaml:"release,omitempty"`
	// In allow, instead of check: the kind of a gap to accept.
	Gap string `yaml:"gap,omitempty" rule:"gap"`
}

// Values is free-form data, with the types that Helm would give it.
type Values map[string]any

// Path is text that may name a file. It keeps the position at which it is written, because
// it is relative to that file, and is resolved only after the layers have been merged.
type Path struct {
	Text string
	At   userfile.Position
}

// MarshalYAML writes the text without its position.
func (p Path) MarshalYAML() (any, error) { return p.Text, nil }
