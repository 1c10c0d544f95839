// Package record defines the Recording: everything that was seen while one scenario was installed and uninstalled, as plain,
// versioned data. One such install and uninstall is called a lifecycle. "The harness" is this program, in what it does on
// the cluster besides installing and uninstalling.
//
// A recording holds no judgement. Package harness writes it and package assert judges it, so one that is attached to a bug
// report can be judged again anywhere. It holds no Secret data or kubeconfig, and passwords are masked in it.
//
// All times are on one clock. They come from the API server's audit log where there is one, so they order events to the
// microsecond.
package record

import "time"

// Version is the format that Write produces and the newest that Read accepts.
const Version = 1

// Masked is what a recording has in the place of a password or another secret value.
const Masked = "[masked]"

// Recording is one lifecycle of one scenario. It ends when the uninstall has settled and
// before the harness cleans up, so an object that still exists then has survived the uninstall.
type Recording struct {
	Version  int    `json:"version"`
	Scenario string `json:"scenario"`
	// Description and Report are the values of "description" and "report" in the scenario file.
	Description string `json:"description,omitempty"`
	Report      string `json:"report,omitempty"`
	// Skipped says why the scenario's "only" ruled this run out.
	Skipped string `json:"skipped,omitempty"`
	// Probe names the probe that this lifecycle ran. It is empty for the ordinary lifecycle.
	Probe Probe `json:"probe,omitempty"`
	// Settings are the values that the lifecycle of a variant, and each of its probes, had on top of the scenario's own.
	Settings Settings `json:"settings,omitempty"`

	Environment Environment `json:"environment"`
	Policy      Policy      `json:"policy,omitzero"`
	Start       time.Time   `json:"start"`
	End         time.Time   `json:"end"`

	Release Release `json:"release"`
	// Neighbours are the further releases of the neighbour and reinstall probes.
	Neighbours []Release `json:"neighbours,omitempty"`
	// Stack holds the other releases under test: those that "releases" lists before
	// Release, and those of the HelmReleases that any of them created.
	Stack []Release `json:"stack,omitempty"`
	// Required holds the releases from "requires" whose pods were denied a permission.
	Required []Release `json:"required,omitempty"`
	// RandomNamespaces are the namespaces whose names were generated for this lifecycle.
	RandomNamespaces []string `json:"randomNamespaces,omitempty"`
	// Planted are the objects of PartyPlanted, as they were created.
	Planted []Plant `json:"planted,omitempty"`
	// Kinds are the served kinds that the manifests, objects and requests name.
	Kinds []Kind `json:"kinds,omitempty"`

	Phases     []Phase     `json:"phases,omitempty"`
	Objects    []Object    `json:"objects,omitempty"`
	Events     []Event     `json:"events,omitempty"`
	Containers []Container `json:"containers,omitempty"`
	Requests   []Request   `json:"requests,omitempty"`
	Gaps       []Gap       `json:"gaps,omitempty"`

	// UnsafeEdits lists the findings whose suggested edits proved harmful when the chart was rendered with them. They are
	// stored because rendering needs the chart, which a recording lacks.
	UnsafeEdits []UnsafeEdit `json:"unsafeEdits,omitempty"`

	// Probes are the further lifecycles, each a whole recording without a Policy.
	// A probe may have several: slow-hook has one for each delete hook.
	Probes []*Recording `json:"probes,omitempty"`
	// ProbesOff are the probes that the scenario could have asked for and did not.
	ProbesOff []Probe `json:"probesOff,omitempty"`
	// Search is nil unless variants of the chart were looked for.
	Search *Search `json:"search,omitempty"`
	// Outlines has one element for each release under test that is a chart.
	Outlines []Outline `json:"outlines,omitempty"`
}

// UnsafeEdit says what the edits of one finding would do to the chart's users.
type UnsafeEdit struct {
	// Check, Release and Object are the finding's ID. With Code and Detail they tell which finding it is.
	Check   string `json:"check"`
	Release string `json:"release,omitempty"`
	Object  Ref    `json:"object"`
	Code    string `json:"code,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Harm says what would happen. Migration says what the chart's users must do to avoid the harm, if anything can.
	Harm      string `json:"harm"`
	Migration string `json:"migration,omitempty"`
	// DestroysData is set when the only harm is that an uninstall would remove data, which the user may want.
	DestroysData bool `json:"destroysData,omitempty"`
}

// Environment says where a lifecycle ran and what could be seen there.
type Environment struct {
	// Cluster is "kind", "embedded" or "existing".
	Cluster string `json:"cluster"`
	// Kubernetes and Helm are versions without a leading "v".
	Kubernetes string `json:"kubernetes,omitempty"`
	Helm       string `json:"helm,omitempty"`
	// Installer is "helm", "flux", "argocd", "template" or "manifests".
	Installer string `json:"installer,omitempty"`
	// Audit is set if Requests come from the audit log. Otherwise they are only the installer's own writes.
	Audit bool `json:"audit,omitempty"`
	// FellBack is set when workloads were simulated although the user never
	// chose that: "--cluster auto" picked the embedded cluster, and the scenario has no "workloads" key.
	FellBack bool `json:"fellBack,omitempty"`
	// DiskFull is set when a node's disk was seen to be full.
	DiskFull bool `json:"diskFull,omitempty"`
	// Capabilities are the cluster's and Traits the installer's. Recordings from the first version of lifecycle have
	// neither.
	Capabilities Capabilities `json:"capabilities,omitzero"`
	Traits       Traits       `json:"traits,omitzero"`
}

// Capabilities say what a cluster can do.
type Capabilities struct {
	// Known is false in a recording that has no capabilities. The other fields then mean nothing.
	Known bool `json:"known"`
	// ServiceNetwork is set when pods and the API server reach Services.
	ServiceNetwork bool `json:"serviceNetwork,omitempty"`
	// CallsRealPods is set when, without a Service network, the API server calls the webhooks of the pods that really run.
	CallsRealPods bool `json:"callsRealPods,omitempty"`
	// RoomyNodes is set when the nodes have enough allocatable resources for any reasonable pod.
	RoomyNodes bool `json:"roomyNodes,omitempty"`
	// Disposable is set when the cluster was started for the run, and may be damaged.
	Disposable bool `json:"disposable,omitempty"`
}

// Kind ties a kind to the resource that serves it.
type Kind struct {
	Group      string `json:"group,omitempty"`
	Kind       string `json:"kind"`
	Resource   string `json:"resource"`
	Namespaced bool   `json:"namespaced,omitempty"`
}

// Gap is something that the harness could not observe.
type Gap struct {
	Kind GapKind `json:"kind,omitempty"`
	// Object is set when the gap is about one object.
	Object  Ref    `json:"object,omitzero"`
	Message string `json:"message"`
	// Blocking is set if the cluster, the network or the recorder failed. Neither a finding
	// nor the lack of one can then be trusted, so the run is inconclusive.
	Blocking bool `json:"blocking,omitempty"`
	// MayFailInstall is set if the install may need what was lacking. If it fails, the run is then inconclusive.
	MayFailInstall bool `json:"mayFailInstall,omitempty"`
	// Allowed is set only in a judged result. It is the reason of the "allow" entry that matched.
	Allowed string `json:"allowed,omitempty"`
}

// GapKind says what sort of gap it is. Judging finds further kinds; docs/checks.md lists all.
type GapKind string

// The kinds of gap that the harness records.
const (
	GapCluster      GapKind = "cluster-failed"  // the cluster, the network or the recorder failed
	GapUnwatched    GapKind = "not-watched"     // some objects or changes could not be seen
	GapShared       GapKind = "shared-cluster"  // others used the cluster, so not every change in it is recorded
	GapOrigin       GapKind = "unknown-origin"  // an object stayed, and may be the release's
	GapStandIn      GapKind = "stand-in"        // a missing CRD was replaced by one with no schema or controller
	GapClusterPart  GapKind = "stand-in-part"   // a missing class, node label or add-on was stood in for
	GapIdle         GapKind = "not-exercised"   // a hook found nothing to act on
	GapNotProvoked  GapKind = "not-provoked"    // a probe, or a fault to inject, was left out
	GapRemains      GapKind = "earlier-remains" // an earlier lifecycle could not be cleaned up
	GapNotInstalled GapKind = "not-installed"   // a release that is declared was not installed
	GapVariant      GapKind = "variant-not-run" // a variant of the chart did not install, or got no lifecycle
	GapNotFollowed  GapKind = "not-followed"    // a setting of Flux, Argo CD or helmfile was ignored or guessed
)

// Policy holds the scenario's settings for judging its findings.
type Policy struct {
	// Severity overrides a check's severity, by check name.
	Severity map[string]string `json:"severity,omitempty"`
	Allow    []Rule            `json:"allow,omitempty"`
	Expect   []Rule            `json:"expect,omitempty"`
}

// Rule matches findings, in a scenario's "allow" and "expect".
type Rule struct {
	Check string `json:"check"`
	// Code is one of the check's codes.
	Code string `json:"code,omitempty"`
	// Object is a glob on "Kind/name".
	Object string `json:"object,omitempty"`
	// Message is a substring of the finding's message.
	Message string `json:"message,omitempty"`
	// Reason says why the finding is accepted.
	Reason string `json:"reason,omitempty"`
	// Release limits the rule to the findings of one release of a stack.
	Release string `json:"release,omitempty"`
	// Gap is set instead of Check in an "allow" entry that matches the gaps of one kind.
	Gap string `json:"gap,omitempty"`
}
