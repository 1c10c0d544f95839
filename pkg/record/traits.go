package record

import "encoding/json"

// Traits say how an installer behaves. Each trait describes one behaviour.
type Traits struct {
	// Title is the installer's name in a sentence, such as "Helm". It is empty if the traits are not known.
	Title string `json:"title"`
	// RunsHooks is set when it runs each hook at its event, waits for it, and applies its delete policy.
	RunsHooks bool `json:"runsHooks,omitempty"`
	// HonoursKeep is set when its uninstall spares objects that have a resource policy.
	HonoursKeep bool `json:"honoursKeep,omitempty"`
	// StoresRelease is set when it keeps a record of the release in the release's namespace.
	StoresRelease bool `json:"storesRelease,omitempty"`
	// RendersTemplates is set when it takes a chart, and so any release name and namespace.
	RendersTemplates bool `json:"rendersTemplates,omitempty"`
	// DefaultsNamespace is set when objects without a namespace go to the release's namespace.
	DefaultsNamespace bool `json:"defaultsNamespace,omitempty"`
	// Reconciles is set for a controller: it waits for Jobs and for deletions, and retries a failed uninstall.
	Reconciles bool `json:"reconciles,omitempty"`

	// The remaining traits are the ways in which an installer may differ from Helm.

	// AppliesWithoutHelm is set when it uses Helm only to render, and creates, watches and deletes the objects itself.
	AppliesWithoutHelm bool `json:"appliesWithoutHelm,omitempty"`
	// RendersOffline is set when it renders with no cluster, so that lookup finds nothing and .Release.IsUpgrade is never true.
	RendersOffline bool `json:"rendersOffline,omitempty"`
	// AppliesClientSide is set when it copies each object into an annotation, as "kubectl apply" does.
	AppliesClientSide bool `json:"appliesClientSide,omitempty"`
	// WaitsForHealth is set when it waits until each object of a kind that it knows is healthy, hooks included.
	WaitsForHealth bool `json:"waitsForHealth,omitempty"`
	// HasOwnHookAnnotation is set when an annotation other than Helm's can make an object a hook.
	HasOwnHookAnnotation bool `json:"hasOwnHookAnnotation,omitempty"`
	// RunsHooksOnEverySync is set when it runs the install hooks and the upgrade hooks each time that it applies the release.
	RunsHooksOnEverySync bool `json:"runsHooksOnEverySync,omitempty"`
	// StartsHooksTogether is set when it starts all delete hooks of an event at once, whatever their weights.
	StartsHooksTogether bool `json:"startsHooksTogether,omitempty"`
	// NeverTimesOut is set when it waits for a hook or a deletion without a time limit.
	NeverTimesOut bool `json:"neverTimesOut,omitempty"`
	// DeletesInForeground is set when its uninstall uses foreground deletion by default.
	DeletesInForeground bool `json:"deletesInForeground,omitempty"`
	// KeepsCRDs is set when its uninstall deletes no CRD, not even one from templates/.
	KeepsCRDs bool `json:"keepsCRDs,omitempty"`
	// OrdersRemovals is set when a controller removes the releases of a stack in the reverse order of their install.
	OrdersRemovals bool `json:"ordersRemovals,omitempty"`
}

// UnmarshalJSON also reads the key "syncs", with which earlier recordings stored all of Argo CD's differences from Helm.
func (t *Traits) UnmarshalJSON(data []byte) error {
	type withoutMethods Traits
	stored := struct {
		*withoutMethods
		Syncs bool `json:"syncs"`
	}{withoutMethods: (*withoutMethods)(t)}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Syncs {
		t.AppliesWithoutHelm = true
		t.RendersOffline = true
		t.AppliesClientSide = true
		t.WaitsForHealth = true
		t.HasOwnHookAnnotation = true
		t.RunsHooksOnEverySync = true
		t.StartsHooksTogether = true
		t.NeverTimesOut = true
		t.DeletesInForeground = true
		t.KeepsCRDs = true
		t.OrdersRemovals = true
	}
	return nil
}
