package analysis

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// PVCAwaitedBy returns a PVC that a hook deleted and that was still terminating at the end, or nil.
func PVCAwaitedBy(rel *index.Release, hook *index.HookRun) *index.Object {
	for _, pvc := range rel.Objects.OfKind(kube.PVC) {
		if pvc.Survived() && slices.Contains(hook.Pods, rel.Objects.Pod(pvc.Deleted.By.Pod)) {
			return pvc
		}
	}
	return nil
}

// HookNotWaitedFor returns a delete hook of a lower weight that the installer started together with the given hook, or nil.
func HookNotWaitedFor(rel *index.Release, hook *index.HookRun) *index.HookRun {
	if !rel.Environment.Traits.StartsHooksTogether || !hook.RanInUninstall() {
		return nil
	}
	for _, other := range rel.Hooks {
		if other.Phase == hook.Phase && other.Event == hook.Event && other.Manifest.Hook.Weight < hook.Manifest.Hook.Weight {
			return other
		}
	}
	return nil
}

// WasSimulated reports whether any container of a hook was simulated, so that what the hook does is not known.
func WasSimulated(hook *index.HookRun) bool {
	return slices.ContainsFunc(hook.Pods, func(pod *index.Object) bool { return pod.RanInMode(record.ModeSimulated) })
}

// ExistsDuringHook reports whether another object of the release exists in a hook's namespace while that hook runs.
func ExistsDuringHook(rel *index.Release, hook, other *record.Manifest) bool {
	if other.Superseded || rel.Manifests.InstalledRef(hook).Namespace != rel.Manifests.InstalledRef(other).Namespace {
		return false
	}
	if other.Hook != nil {
		return other.Hook.On(hook.Hook.Events...)
	}
	// An ordinary object does not yet exist at pre-install, and no longer at post-delete. Tests are not judged.
	return len(ordered.Without(hook.Hook.Events, []string{"pre-install", "post-delete", "test"})) > 0
}

// ScriptAndEnvironment returns the text of a workload's scripts, followed by the values of its environment variables.
func ScriptAndEnvironment(rel *index.Release, workload *record.Manifest) string {
	var text strings.Builder
	text.WriteString(rel.Script(workload).Text)
	for _, container := range kube.PodSpec(workload.Ref, workload.Body).Containers {
		for _, variable := range container.Env {
			text.WriteString(variable.Value + "\n")
		}
	}
	return text.String()
}
