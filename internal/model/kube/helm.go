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

// HookEvents and DeletePolicyNames are all that Helm knows.
var (
	HookEvents = []string{
		"pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "test", "test-success",
	}
	DeletePolicyNames = []string{"before-hook-creation", "hook-succeeded", "hook-failed"}
)

// Helm's limit on a release's name, and its default timeout.
const (
	MaxReleaseName = 53
	HelmTimeout    = 5 * time.Minute
)

// Items splits an annotation's list as Helm does.
func SplitAnnotation(annotation string) []string {
	items := strings.Split(strings.ToLower(annotation), ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// Action returns the word that a phase has in the events of its hooks, such as "delete".
func HookAction(phase record.PhaseName) string {
	switch phase {
	case record.PhaseUpgrade, record.PhaseRollback:
		return string(phase)
	case record.PhaseUninstall:
		return "delete"
	}
	return "install"
}

// EndsInTime reports whether a hook's deadline ends it before Helm's default timeout does.
func HasDeadlineBeforeHelmTimeout(m *record.Manifest) bool {
	deadline := Decode[struct {
		Spec struct{ ActiveDeadlineSeconds *int64 }
	}](m.Body).Spec.ActiveDeadlineSeconds
	return deadline != nil && *deadline < int64(HelmTimeout.Seconds())
}

// HookOf returns an object's hook annotations as its installer reads them, or nil if it is no hook.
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
		if event == "test-success" { // Helm 2's name, which Helm still reads
			events[i] = "test"
		}
	}
	weight, _ := strconv.Atoi(annotation(WeightAnnotation)) // as in Helm, nonsense is 0
	return &record.Hook{Events: events, Weight: weight, DeletePolicies: list(DeleteAnnotation)}
}

// DeletePolicies returns a hook's policies with Helm's default filled in.
func DeletePolicies(hook *record.Hook) []string {
	if len(hook.DeletePolicies) == 0 {
		return []string{"before-hook-creation"}
	}
	return slices.Clone(hook.DeletePolicies)
}

// CompareHooks orders the hooks of one event as Helm creates them: by weight,
// then by name. A tie keeps the order of kinds, in which accounts, roles,
// ConfigMaps, Secrets and claims all come before Jobs and Pods.
func CompareHooks(weightA int, nameA string, weightB int, nameB string) int {
	return cmp.Or(cmp.Compare(weightA, weightB), cmp.Compare(nameA, nameB))
}

// RunsToEnd reports whether an object is a Job or a Pod, the only hooks that Helm waits for.
func IsJobOrPod(ref record.Ref) bool { return KindOf(ref) == Job || KindOf(ref) == Pod }

// Awaited reports whether an object is a hook that Helm waits for.
func IsAwaitedHook(u *unstructured.Unstructured) bool {
	return IsJobOrPod(RefOf(u)) && HookOf(u) != nil
}

// IsHook reports whether annotations make an object a hook for its installer.
func IsHook(annotations map[string]string) bool {
	return annotations[HookAnnotation] != "" || TrackedByArgoCD(annotations) && argoHook(annotations) != nil
}

// Kept reports whether annotations ask the installer to leave an object.
func Kept(annotations map[string]string) bool {
	return strings.ToLower(strings.TrimSpace(annotations[KeepAnnotation])) == "keep" || HasSyncOption(annotations, "Delete=false")
}
