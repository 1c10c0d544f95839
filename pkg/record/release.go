package record

import (
	"encoding/json"
	"slices"
)

// Release is one installed chart or set of plain manifests, with the objects that it rendered.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// ContextNamespace is where objects without metadata.namespace went:
	// Namespace under Helm, and another one under the template installer.
	ContextNamespace string `json:"contextNamespace,omitempty"`
	Chart            string `json:"chart,omitempty"`
	ChartVersion     string `json:"chartVersion,omitempty"`
	// Dir is the folder that Source.File is relative to, itself relative to the
	// root of its git repository (or else to the working directory). It is empty
	// for a packaged or remote chart.
	Dir string `json:"dir,omitempty"`
	// Installer and Traits are set only if they differ from those of the Environment.
	Installer string `json:"installer,omitempty"`
	Traits    Traits `json:"traits,omitzero"`
	// DeclaredBy is the HelmRelease that declares this release, if another release created that HelmRelease.
	DeclaredBy Ref `json:"declaredBy,omitzero"`
	// WithoutFinalizer lists the Applications that lead to the release, and whose deletion would leave their objects.
	WithoutFinalizer []Application `json:"withoutFinalizer,omitempty"`
	// InstallHooksOff and UninstallHooksOff are set when the scenario or its
	// installer keeps those hooks from running.
	InstallHooksOff   bool `json:"installHooksOff,omitempty"`
	UninstallHooksOff bool `json:"uninstallHooksOff,omitempty"`
	// Cascade is "background", "foreground" or "orphan".
	Cascade string `json:"cascade,omitempty"`
	// NamespacesInValues are the namespaces that appear both in the manifests and as a string in the values.
	NamespacesInValues []string `json:"namespacesInValues,omitempty"`
	// NamespacesByDefault are those of NamespacesInValues that the chart's own defaults name, and not the user.
	NamespacesByDefault []string `json:"namespacesByDefault,omitempty"`
	// NamesInValues are the names of objects that the pods need, that the chart does not render, and that the values give.
	NamesInValues []string `json:"namesInValues,omitempty"`

	Manifests []Manifest `json:"manifests,omitempty"`
	// Dropped are the objects that Helm rendered but does not install, because it does not know their hook event.
	Dropped []Manifest `json:"dropped,omitempty"`
	// Words are the names and labels in the manifests that contain the release's name.
	Words []Word `json:"words,omitempty"`
	// RandomWords are the parts of the manifests' names that are different each time the chart is rendered.
	RandomWords []string `json:"randomWords,omitempty"`
	// Files holds the text of each Source.File, so that a fix can quote it.
	Files map[string]string `json:"files,omitempty"`
}

// Key returns "NAMESPACE/NAME", which identifies the release on its cluster.
func (r *Release) Key() string { return r.Namespace + "/" + r.Name }

// Application is an Argo CD Application.
type Application struct {
	Ref
	// Source is where it is declared, relative to the root of the repository.
	Source Source `json:"source"`
	// Preserved is set if its ApplicationSet has preserveResourcesOnDeletion.
	Preserved bool `json:"preserved,omitempty"`
}

// Word is a name, or a label as "key=value", with how it depends on the release's name.
type Word struct {
	Text string `json:"text"`
	// Template is Text with "{{ .Release.Name }}" for the part that came from there. It
	// equals Text if no part did, and is empty if the word changes in some other way.
	Template string `json:"template,omitempty"`
}

// Manifest is one rendered object, before any image was replaced.
type Manifest struct {
	// Ref has the namespace as rendered, which may be empty. An object with
	// generateName has that prefix as its name.
	Ref
	Namespaced bool   `json:"namespaced,omitempty"`
	Hook       *Hook  `json:"hook,omitempty"`
	Source     Source `json:"source,omitzero"`
	// FromCRDs is set for the files in a chart's crds/ folder.
	FromCRDs bool `json:"fromCRDs,omitempty"`
	// Superseded is set for an object that only the chart's version before an upgrade had.
	Superseded bool `json:"superseded,omitempty"`
	// ImageTakesVersionSuffix is set on a hook whose image's tag would include the "+" or "-eks-…" of a managed cluster's version.
	ImageTakesVersionSuffix bool `json:"imageTakesVersionSuffix,omitempty"`
	// LogIsInNotes is set on a hook whose log the chart's NOTES.txt tells its user to read.
	LogIsInNotes bool `json:"logIsInNotes,omitempty"`
	// Generated are the keys of a Secret that come out differently in each rendering.
	// They are known only in a lifecycle with an upgrade.
	Generated []string `json:"generated,omitempty"`
	// UsedWithOtherValues is set when a workload that only other values render needs the
	// object. That is looked for only where a repair would change how long the object lasts.
	UsedWithOtherValues bool `json:"usedWithOtherValues,omitempty"`
	// Choices are the chart's own values that would change what an uninstall does with the object or with its PVCs.
	Choices []Choice `json:"choices,omitempty"`
	// OnlyWithGroups is set on an object that renders only if .Capabilities has custom API groups. It lists those groups.
	OnlyWithGroups []string `json:"onlyWithGroups,omitempty"`
	// Body is the object as JSON, with the same fields left out as in Object.State.
	Body json.RawMessage `json:"body,omitempty"`
}

// Choice is a setting of one of the chart's values, and what it does to an object.
type Choice struct {
	// Key is as for --set, such as "crds.keep". Value is "true", "false" or "keep".
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect Effect `json:"effect"`
}

// Effect says what a Choice does to an object.
type Effect string

// The effects.
const (
	EffectKeep       Effect = "keep"        // the object gets the keep policy
	EffectRetainPVCs Effect = "retain-pvcs" // the StatefulSet says whenDeleted: Retain
	EffectDeletePVCs Effect = "delete-pvcs" // the StatefulSet says whenDeleted: Delete
)

// Hook holds a manifest's hook annotations as its installer reads them, translated into Helm's terms.
type Hook struct {
	// Events are such as "pre-delete" and "test".
	Events []string `json:"events"`
	Weight int      `json:"weight,omitempty"`
	// DeletePolicies are as the chart wrote them. If there are none, Helm uses before-hook-creation.
	DeletePolicies []string `json:"deletePolicies,omitempty"`
}

// On reports whether the hook runs at any of the events. It is false for a nil Hook.
func (h *Hook) On(events ...string) bool {
	return h != nil && slices.ContainsFunc(events, func(e string) bool { return slices.Contains(h.Events, e) })
}

// Source is a place in a chart, such as "charts/vpa/templates/rbac.yaml".
type Source struct {
	File string `json:"file"`
	// Line counts from 1, and is 0 where it could not be found. In a Manifest it
	// is the line of the object's "kind:".
	Line int `json:"line,omitempty"`
}
