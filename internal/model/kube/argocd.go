package kube

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Argo CD's annotations.
const (
	TrackingAnnotation    = "argocd.argoproj.io/tracking-id"
	ArgoHookAnnotation    = "argocd.argoproj.io/hook"
	ArgoDeleteAnnotation  = "argocd.argoproj.io/hook-delete-policy"
	WaveAnnotation        = "argocd.argoproj.io/sync-wave"
	SyncOptionsAnnotation = "argocd.argoproj.io/sync-options"
)

// ApplicationSet is the kind that generates Applications.
var ApplicationSet = schema.GroupKind{Group: Application.Group, Kind: "ApplicationSet"}

// ArgoCDKinds are the kinds that only Argo CD reads.
var ArgoCDKinds = []schema.GroupKind{Application, ApplicationSet, {Group: Application.Group, Kind: "AppProject"}}

// ResourcesFinalizer makes Argo CD delete an Application's objects with it. It may end in "/background" or "/foreground".
const ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// SkipDryRunOption is the sync option that lets a sync start although an object's kind is not served yet.
const SkipDryRunOption = "SkipDryRunOnMissingResource=true"

// The hook events of Argo CD that have no counterpart in Helm.
const (
	SyncEvent     = "sync"
	SyncFailEvent = "sync-fail"
	// NeverEvent is given to a hook that Argo CD does not apply at all, such as a Helm test.
	NeverEvent = "never"
)

// TrackedByArgoCD reports whether annotations are those of an object that Argo CD applies.
func TrackedByArgoCD(annotations map[string]string) bool {
	return annotations[TrackingAnnotation] != ""
}

// HasSyncOption reports whether Argo CD applies an object, and the object has a sync option such as "Delete=false".
func HasSyncOption(annotations map[string]string, option string) bool {
	options := SplitAnnotation(annotations[SyncOptionsAnnotation])
	return TrackedByArgoCD(annotations) && slices.Contains(options, strings.ToLower(option))
}

// SyncWave returns an object's sync wave. Without one, Argo CD uses Helm's hook weight, even if the object is not a hook.
func SyncWave(annotations map[string]string) int {
	wave, err := strconv.Atoi(annotations[WaveAnnotation])
	if err != nil {
		wave, _ = strconv.Atoi(annotations[WeightAnnotation]) // Anything but a number counts as 0.
	}
	return wave
}

// argoHook reads Argo CD's and Helm's hook annotations as Argo CD does, and returns the result with Helm's names for events
// and delete policies. It returns nil if Argo CD does not treat the object as a hook.
func argoHook(annotations map[string]string) *record.Hook {
	helmEvents := SplitAnnotation(annotations[HookAnnotation])
	isHelmHook := annotations[HookAnnotation] != "" && !slices.Equal(helmEvents, []string{"crd-install"})
	if annotations[ArgoHookAnnotation] == "" && !isHelmHook {
		return nil
	}
	hook := &record.Hook{Events: argoHookEvents(annotations), Weight: SyncWave(annotations)}
	helmPolicies := SplitAnnotation(annotations[DeleteAnnotation])
	argoPolicies := SplitAnnotation(annotations[ArgoDeleteAnnotation])
	for _, policy := range DeletePolicyNames {
		if slices.Contains(helmPolicies, policy) || slices.Contains(argoPolicies, argoSpelling(policy)) {
			hook.DeletePolicies = append(hook.DeletePolicies, policy)
		}
	}
	return hook
}

func argoHookEvents(annotations map[string]string) []string {
	argoEvents := SplitAnnotation(annotations[ArgoHookAnnotation])
	helmEvents := SplitAnnotation(annotations[HookAnnotation])
	var events []string
	for _, when := range []string{"pre", "post"} {
		// Argo CD's annotation replaces Helm's for a sync, and adds to it for a deletion.
		helmSyncs := slices.Contains(helmEvents, when+"-install") || slices.Contains(helmEvents, when+"-upgrade")
		if helmSyncs && annotations[ArgoHookAnnotation] == "" || slices.Contains(argoEvents, when+"sync") {
			events = append(events, when+"-install", when+"-upgrade")
		}
		if slices.Contains(helmEvents, when+"-delete") || slices.Contains(argoEvents, when+"delete") {
			events = append(events, when+"-delete")
		}
	}
	for _, event := range []string{SyncEvent, SyncFailEvent} {
		if slices.Contains(argoEvents, argoSpelling(event)) {
			events = append(events, event)
		}
	}
	if len(events) == 0 {
		return []string{NeverEvent}
	}
	return events
}

// argoSpelling turns a name such as "hook-failed" into Argo CD's "HookFailed", in lower case as SplitAnnotation returns it.
func argoSpelling(name string) string { return strings.ReplaceAll(name, "-", "") }
