package kube

import (
	"slices"
	"strconv"
	"strings"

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

// The events of the Argo CD hooks that Helm has no word for.
const (
	SyncEvent     = "sync"
	SyncFailEvent = "sync-fail"
	// NeverEvent is that of an object which Argo CD does not apply at all.
	NeverEvent = "never"
)

// Tracked reports whether annotations are those of an object that Argo CD applies.
func TrackedByArgoCD(annotations map[string]string) bool {
	return annotations[TrackingAnnotation] != ""
}

// HasSyncOption reports whether an object that Argo CD applies has an option, such as "Delete=false".
func HasSyncOption(annotations map[string]string, option string) bool {
	return TrackedByArgoCD(annotations) && slices.Contains(SplitAnnotation(annotations[SyncOptionsAnnotation]), strings.ToLower(option))
}

// Wave returns an object's sync wave, which on any object falls back on Helm's weight.
func SyncWave(annotations map[string]string) int {
	wave, err := strconv.Atoi(annotations[WaveAnnotation])
	if err != nil {
		wave, _ = strconv.Atoi(annotations[WeightAnnotation]) // nonsense is 0
	}
	return wave
}

// argoHook returns what Argo CD makes of an object's hook annotations, its own and Helm's.
func argoHook(annotations map[string]string) *record.Hook {
	own, helms := SplitAnnotation(annotations[ArgoHookAnnotation]), SplitAnnotation(annotations[HookAnnotation])
	if annotations[ArgoHookAnnotation] == "" && (annotations[HookAnnotation] == "" || slices.Equal(helms, []string{"crd-install"})) {
		return nil
	}
	hook := &record.Hook{Weight: SyncWave(annotations)}
	for _, when := range []string{"pre", "post"} {
		// An object's own annotation replaces Helm's for a sync, and adds to it for a deletion.
		byHelm := annotations[ArgoHookAnnotation] == "" && (slices.Contains(helms, when+"-install") || slices.Contains(helms, when+"-upgrade"))
		if byHelm || slices.Contains(own, when+"sync") {
			hook.Events = append(hook.Events, when+"-install", when+"-upgrade")
		}
		if slices.Contains(helms, when+"-delete") || slices.Contains(own, when+"delete") {
			hook.Events = append(hook.Events, when+"-delete")
		}
	}
	for _, event := range []string{SyncEvent, SyncFailEvent} {
		if slices.Contains(own, strings.ReplaceAll(event, "-", "")) {
			hook.Events = append(hook.Events, event)
		}
	}
	if len(hook.Events) == 0 {
		hook.Events = []string{NeverEvent}
	}
	for _, policy := range DeletePolicyNames {
		if slices.Contains(SplitAnnotation(annotations[DeleteAnnotation]), policy) || slices.Contains(SplitAnnotation(annotations[ArgoDeleteAnnotation]), strings.ReplaceAll(policy, "-", "")) {
			hook.DeletePolicies = append(hook.DeletePolicies, policy)
		}
	}
	return hook
}
