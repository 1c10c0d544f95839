package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Helm's annotations.
const (
	HookAnnotation   = "helm.sh/hook"
	WeightAnnotation = "helm.sh/hook-weight"
	DeleteAnnotation = "helm.sh/hook-delete-policy"
	KeepAnnotation   = "helm.sh/resource-policy"
)

// HookEvents are all hook events that Helm knows.
var HookEvents = []string{
	"pre-install", "post-install", "pre-delete", "post-delete",
	"pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback",
	"test", "test-success",
}

// DeletePolicyNames are all hook delete policies that Helm knows.
var DeletePolicyNames = []string{BeforeHookCreation, HookSucceeded, HookFailed}

const (
	// MaxReleaseName is the length of the longest release name that Helm accepts.
	MaxReleaseName = 53
	// HelmTimeout is the default of Helm's --timeout.
	HelmTimeout = 5 * time.Minute
)

// SplitAnnotation returns the items of a comma-separated annotation as Helm reads them: trimmed and in lower case.
func SplitAnnotation(annotation string) []string {
	items := strings.Split(strings.ToLower(annotation), ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// HookAction returns what follows "pre-" and "post-" in the hook events of a phase, such as "delete" for an uninstall.
func HookAction(phase record.PhaseName) string {
	switch phase {
	case record.PhaseUpgrade, record.PhaseRollback:
		return string(phase)
	case record.PhaseUninstall:
		return "delete"
	}
	return "install"
}

// HasDeadlineBeforeHelmTimeout reports whether a Job's or Pod's activeDeadlineSeconds is shorter than HelmTimeout.
func HasDeadlineBeforeHelmTimeout(m *record.Manifest) bool {
	deadline := Decode[struct {
		Spec struct{ ActiveDeadlineSeconds *int64 }
	}](m.Body).Spec.ActiveDeadlineSeconds
	return deadline != nil && *deadline < int64(HelmTimeout.Seconds())
}

// HookOf returns an object's hook annotations as its installer reads them, or nil if the object is not a hook.
func HookOf(u *unstructured.Unstructured) *record.Hook {
	annotation := func(name string) string { return Field(u, "metadata", "annotations", name) }
	if annotation(TrackingAnnotation) != "" {
		return argoHook(u.GetAnnotations())
	}
	list := func(name string) []string {
		return strings.Fields(strings.ReplaceAll(strings.ToLower(annotation(name)), ",", " "))
	}
	events := list(HookAnnotation)
	if len(events) == 0 {
		return nil
	}
	for i, event := range events {
		if event == "test-success" { // This is Helm 2's name, which Helm still accepts.
			events[i] = "test"
		}
	}
	weight, _ := strconv.Atoi(annotation(WeightAnnotation)) // As in Helm, anything but a number counts as 0.
	return &record.Hook{Events: events, Weight: weight, DeletePolicies: list(DeleteAnnotation)}
}

// DeletePolicies returns a hook's delete policies, or Helm's default if it has none.
func DeletePolicies(hook *record.Hook) []string {
	if len(hook.DeletePolicies) == 0 {
		return []string{BeforeHookCreation}
	}
	return slices.Clone(hook.DeletePolicies)
}

// CompareHooks orders the hooks of one event as Helm creates them: by weight, then by name. On a tie Helm keeps its
// order of kinds, in which ServiceAccounts, roles, ConfigMaps, Secrets and PVCs all come before Jobs and Pods.
func CompareHooks(weightA int, nameA string, weightB int, nameB string) int {
	return cmp.Or(cmp.Compare(weightA, weightB), cmp.Compare(nameA, nameB))
}

// IsJobOrPod reports whether an object is a Job or a Pod. Those are the only kinds of hooks that Helm waits for.
func IsJobOrPod(ref record.Ref) bool { return KindOf(ref) == Job || KindOf(ref) == Pod }

// IsAwaitedHook reports whether an object is a hook whose end Helm waits for.
func IsAwaitedHook(u *unstructured.Unstructured) bool {
	return IsJobOrPod(RefOf(u)) && HookOf(u) != nil
}

// IsHook reports whether annotations make an object a hook for its installer.
func IsHook(annotations map[string]string) bool {
	return annotations[HookAnnotation] != "" || TrackedByArgoCD(annotations) && argoHook(annotations) != nil
}

// Kept reports whether annotations ask the installer not to delete an object: Helm's resource policy "keep", or Argo CD's
// sync option Delete=false.
func Kept(annotations map[string]string) bool {
	policy := strings.ToLower(strings.TrimSpace(annotations[KeepAnnotation]))
	return policy == "keep" || HasSyncOption(annotations, "Delete=false")
}
