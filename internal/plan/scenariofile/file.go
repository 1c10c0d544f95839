// Package scenariofile is the format of scenario.yaml and .lifecycle.yaml.
//
// The types in this file are its one definition: reading, writing and the JSON
// Schema all follow their tags. "doc" describes a key, "enum" lists its values,
// and "rule" names one of the rules in rules.go. A nil or empty field is a key
// that the file does not have, which matters when files are layered.
package scenariofile

import "github.com/lifecycle/lifecycle/internal/sys/userfile"

// Version is the newest format that this build reads.
const Version = 1

// File is a scenario file or a file of defaults.
type File struct {
	Version  int `yaml:"version,omitempty" doc:"The version of this file format."`
	Settings `yaml:",inline"`
	Cases    []Case      `yaml:"cases,omitempty" doc:"Variations. Each is a scenario of its own, and only they run."`
	Charts   []Exception `yaml:"charts,omitempty" doc:"In a file of defaults: keys for only some of the charts below it."`
}

// Case is a variation of a scenario.
type Case struct {
	Name     string `yaml:"name" rule:"case" doc:"The last part of the scenario's name."`
	Settings `yaml:",inline"`
}

// Exception holds keys for the charts of some names.
type Exception struct {
	Name     string `yaml:"name" doc:"A glob on the chart's name or its folder's."`
	Settings `yaml:",inline"`
}

// Settings are the keys that a file and its cases share.
type Settings struct {
	Description  string `yaml:"description,omitempty" doc:"What the scenario shows."`
	Report       string `yaml:"report,omitempty" doc:"The address of the bug report that this reproduces."`
	Package      `yaml:",inline"`
	Releases     []Requirement     `yaml:"releases,omitempty" doc:"Instead of one chart: several, which install in this order and uninstall in reverse. All are judged."`
	Sources      []Folder          `yaml:"sources,omitempty" doc:"Folders that stand for the sources of HelmReleases and Applications."`
	Objects      []Object          `yaml:"objects,omitempty" doc:"Objects that are there before the install, for lookup and valuesFrom to find."`
	StandIns     []StandIn         `yaml:"standIns,omitempty" doc:"What an absent operator would do with the objects of a kind."`
	Installer    string            `yaml:"installer,omitempty" enum:"helm,flux,argocd,template" doc:"The tool to do as. template renders the chart, then applies and deletes it from a context in another namespace."`
	Images       map[string]string `yaml:"images,omitempty" doc:"Images to replace everywhere, hooks included. In keys, * matches anything."`
	LoadImages   []Path            `yaml:"loadImages,omitempty" doc:"Local images, or image archives, to load into the cluster."`
	Workloads    string            `yaml:"workloads,omitempty" enum:"simulated,real" doc:"Whether the embedded cluster really runs long-running pods."`
	StandInCRDs  *bool             `yaml:"standInCRDs,omitempty" doc:"Make permissive CRDs for custom resources that nobody defines. Default true."`
	Only         *Only             `yaml:"only,omitempty" doc:"Skip the scenario in any other run."`
	Install      *Install          `yaml:"install,omitempty" doc:"How to install."`
	Uninstall    *Uninstall        `yaml:"uninstall,omitempty" doc:"How to uninstall."`
	Requires     []Requirement     `yaml:"requires,omitempty" doc:"Installed first. They are not judged, but must survive."`
	AfterInstall []Step            `yaml:"afterInstall,omitempty" doc:"What a user, or an operator that isn't here, would do before the uninstall."`
	Probes       []string          `yaml:"probes,omitempty" rule:"probe" doc:"Further lifecycles to run, or all."`
	UpgradeFrom  *Source           `yaml:"upgradeFrom,omitempty" doc:"What the upgrade probe installs first. Its values go on top of the scenario's."`
	Severity     map[string]string `yaml:"severity,omitempty" keys:"check" enum:"error,warning,note" doc:"The severity of a check's findings, by the check's name."`
	Allow        []Rule            `yaml:"allow,omitempty" doc:"Accepted findings. They stay in the report."`
	Expect       []Rule            `yaml:"expect,omitempty" doc:"The scenario passes only if each of these is found, and no other error."`
}

// Source is a chart with its values, or plain manifests.
type Source struct {
	Chart       *Chart `yaml:"chart,omitempty" doc:"A folder, a .tgz file, an oci:// address, repository/name, or {repo, name, version}."`
	Manifests   []Path `yaml:"manifests,omitempty" doc:"Instead of a chart: files, folders of files, or a folder with a kustomization. The releases of HelmReleases, Applications and helmfiles among them are installed."`
	ValuesFiles []Path `yaml:"valuesFiles,omitempty" doc:"Values files, as for helm -f."`
	Values      Values `yaml:"values,omitempty" doc:"The chart's values, on top of valuesFiles."`
	// Set exists because Helm gives a number from --set another type than one from a file.
	Set []string `yaml:"set,omitempty" rule:"set" doc:"Values as for helm --set, on top of values."`
}

// Package is a Source and where to install it.
type Package struct {
	Source    `yaml:",inline"`
	Release   string `yaml:"release,omitempty" rule:"release" doc:"The release's name. Default: the chart's name."`
	Namespace string `yaml:"namespace,omitempty" rule:"namespace" doc:"The namespace, in which {random} stands for a fresh suffix."`
}

// Folder is an entry of "sources".
type Folder struct {
	Name string `yaml:"name" doc:"A Flux source's name or an Application's repoURL, in which * matches anything."`
	Path Path   `yaml:"path" doc:"The checkout of a repository, a chart, or a folder of charts."`
}

// StandIn is an entry of "standIns".
type StandIn struct {
	Kind         string `yaml:"kind" doc:"A kind, such as Cluster or Cluster.postgresql.cnpg.io."`
	ReleaseAfter string `yaml:"releaseAfter" rule:"delay" doc:"How long a finalizer holds each such object once it is deleted, such as 3s."`
}

// Object is a Kubernetes object that a file holds inline.
type Object struct {
	Fields Values
	At     userfile.Position
}

// MarshalYAML writes the object alone.
func (o Object) MarshalYAML() (any, error) { return o.Fields, nil }

// Requirement is an entry of "requires" or of "releases".
type Requirement struct {
	Package `yaml:",inline"`
}

// Chart says where a chart is. A file may give the name alone.
type Chart struct {
	Repo    string `yaml:"repo,omitempty" doc:"The address of a chart repository."`
	Name    Path   `yaml:"name" doc:"The chart's name in repo, or else its path or address."`
	Version string `yaml:"version,omitempty" doc:"The chart's version, or a range of versions."`
}

// MarshalYAML writes the short form where it says everything.
func (c Chart) MarshalYAML() (any, error) {
	if c.Repo == "" && c.Version == "" {
		return c.Name, nil
	}
	type long Chart
	return long(c), nil
}

// Only restricts a scenario to some runs.
type Only struct {
	Cluster    string `yaml:"cluster,omitempty" enum:"kind,embedded,existing" doc:"The type of cluster."`
	Helm       string `yaml:"helm,omitempty" rule:"range" doc:"A range of Helm versions, such as >=3.19."`
	Kubernetes string `yaml:"kubernetes,omitempty" rule:"range" doc:"A range of Kubernetes versions, such as >=1.30."`
}

// Install holds the options of the install.
type Install struct {
	Wait  *bool `yaml:"wait,omitempty" doc:"Wait until the workloads are ready. Default true."`
	Hooks *bool `yaml:"hooks,omitempty" doc:"Run the install hooks. Default true."`
}

// Uninstall holds the options of the uninstall.
type Uninstall struct {
	Wait        bool   `yaml:"wait,omitempty" doc:"As helm uninstall --wait. Default false."`
	Hooks       *bool  `yaml:"hooks,omitempty" doc:"Run the delete hooks. Default true."`
	Cascade     string `yaml:"cascade,omitempty" enum:"background,foreground,orphan" doc:"As helm uninstall --cascade. Default background."`
	KeepHistory bool   `yaml:"keepHistory,omitempty" doc:"As helm uninstall --keep-history. Default false."`
}

// Step is an entry of "afterInstall".
type Step struct {
	Manifests []Path   `yaml:"manifests,omitempty" doc:"Objects to create."`
	Objects   []Object `yaml:"objects,omitempty" doc:"Objects to create, written inline."`
	Fate      string   `yaml:"fate,omitempty" enum:"removed,kept,deleted-first,any" doc:"removed: by the uninstall. kept: must survive it. deleted-first: by the user, before it. any: a guess, which may stay or go."`
	WaitFor   string   `yaml:"waitFor,omitempty" rule:"object" doc:"Wait until this Kind/name exists."`
	Condition string   `yaml:"condition,omitempty" doc:"And until it has this condition, such as Ready or Ready=False."`
	Field     string   `yaml:"field,omitempty" rule:"field" doc:"And until it has this field, such as status.phase=Bound, or status.url for any value."`
	Patch     string   `yaml:"patch,omitempty" rule:"object" doc:"The Kind/name of an object to patch."`
	With      Values   `yaml:"with,omitempty" doc:"The merge patch."`
	Status    Values   `yaml:"status,omitempty" doc:"A merge patch of its status."`
	Owner     string   `yaml:"owner,omitempty" rule:"object" doc:"The Kind/name of an owner for the objects that are created, or for the one that is patched."`
}

// Rule is an entry of "allow" or "expect".
type Rule struct {
	Check   string `yaml:"check,omitempty" rule:"check" doc:"The check's name."`
	Code    string `yaml:"code,omitempty" doc:"Which fault of that check, as a finding's code says."`
	Object  string `yaml:"object,omitempty" rule:"glob" doc:"A glob on the finding's Kind/name."`
	Message string `yaml:"message,omitempty" doc:"A substring of the finding's message."`
	Reason  string `yaml:"reason,omitempty" doc:"Why the finding or the gap is accepted."`
	Release string `yaml:"release,omitempty" doc:"In a stack, the release whose finding it is."`
	Gap     string `yaml:"gap,omitempty" rule:"gap" doc:"In allow, instead of check: the kind of a gap to accept."`
}

// Values is free-form data, typed as Helm types it.
type Values map[string]any

// Path is text that may name a file. It remembers where it was written,
// because it is relative to that file and is only looked up after layering.
type Path struct {
	Text string
	At   userfile.Position
}

// MarshalYAML writes the text alone.
func (p Path) MarshalYAML() (any, error) { return p.Text, nil }
