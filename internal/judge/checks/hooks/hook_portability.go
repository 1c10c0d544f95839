package hooks

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-portability",
	Summary: "A hook would fail on clusters where the chart's workloads run.",
	Doc: `
The hook lacks what every workload of its chart has: a toleration, a node selector, a pull secret, requests and limits,
or a security context. With tainted nodes, a private registry, a quota or a security policy, the workloads run and the
hook does not. Or its image's tag is the cluster's version, which has a suffix on EKS and GKE. Or a
ResourceQuota or a NetworkPolicy of the chart itself shuts the hook out, which the
test cluster may not enforce. All of these are warnings.

Not a fault: what only some workloads have, unless it is a pull secret that most have, and a DaemonSet's tolerations.

To fix it, give the hook the same values as the workloads. Have the NetworkPolicy admit it.`,
	OnePerCode: true,
	Run:        unportableHooks,
})

func unportableHooks(rel *index.Release) []*finding.Draft {
	if !rel.Environment.Traits.RunsHooks {
		return nil
	}
	var drafts []*finding.Draft
	settingsByChart := map[string]*sharedSettings{}
	for _, hook := range rel.Manifests.All {
		if hook.Hook == nil || !kube.IsJobOrPod(hook.Ref) {
			continue
		}
		chart := subchartOf(hook)
		if _, known := settingsByChart[chart]; !known {
			settingsByChart[chart] = settingsOfWorkloads(rel, chart)
		}
		if shared := settingsByChart[chart]; shared != nil {
			drafts = append(drafts, missingSettings(rel, hook, shared)...)
		}
		drafts = append(drafts, checkQuotas(rel, hook), checkNetworkPolicies(rel, hook))
		drafts = append(drafts, checkSecurityContext(rel, hook), checkImageTag(rel, hook))
	}
	return drafts
}

// portabilityWarning returns a new draft of a warning about a hook's manifest.
func portabilityWarning(rel *index.Release, hook *record.Manifest) *finding.Draft {
	draft := finding.ForManifest(rel, hook)
	draft.Severity = finding.Warning
	return draft
}

// subchartOf returns the folder of the subchart that a manifest comes from, or "" for the top chart.
func subchartOf(m *record.Manifest) string {
	return m.Source.File[:max(0, strings.LastIndex(m.Source.File, "templates/"))]
}

// sharedSettings are the settings that the pods of all of a chart's workloads have.
type sharedSettings struct {
	// example is one of those workloads.
	example      *record.Manifest
	tolerations  []corev1.Toleration
	nodeSelector map[string]string
	pullSecrets  []corev1.LocalObjectReference
	// haveResources is set if every container has requests or limits.
	haveResources bool
}

// settingsOfWorkloads returns what the workloads of a subchart have in common, or those of the
// whole release if the subchart has none. It returns nil if the release has none either.
func settingsOfWorkloads(rel *index.Release, subchart string) *sharedSettings {
	// A DaemonSet tolerates taints in order to run everywhere, which says nothing about other pods.
	workloads := slices.DeleteFunc(slices.Clone(rel.Manifests.All), func(m *record.Manifest) bool {
		return m.Hook != nil || !kube.IsWorkload(m.Ref) || kube.KindOf(m.Ref) == kube.DaemonSet
	})
	own := slices.DeleteFunc(slices.Clone(workloads), func(m *record.Manifest) bool { return subchartOf(m) != subchart })
	if len(own) > 0 {
		workloads = own
	}
	// Values are filled with every optional workload switched on. One that ignores them must not excuse the hook.
	byDefault := slices.DeleteFunc(slices.Clone(workloads), func(m *record.Manifest) bool { return rel.Added[m.Ref] })
	if len(byDefault) > 0 && len(rel.Settings.OfKind(record.SettingFilled)) > 0 {
		workloads = byDefault
	}
	if len(workloads) == 0 {
		return nil
	}
	// The first is the example, and so must have pull secrets if any has.
	hasPullSecrets := func(m *record.Manifest) bool { return len(pullSecretsOf(rel, m)) > 0 }
	if i := slices.IndexFunc(workloads, hasPullSecrets); i > 0 {
		workloads[0], workloads[i] = workloads[i], workloads[0]
	}
	first := kube.PodSpec(workloads[0].Ref, workloads[0].Body)
	shared := &sharedSettings{
		example:       workloads[0],
		tolerations:   first.Tolerations,
		nodeSelector:  first.NodeSelector,
		pullSecrets:   usualPullSecrets(rel, workloads),
		haveResources: len(first.Containers) > 0,
	}
	for _, m := range workloads {
		spec := kube.PodSpec(m.Ref, m.Body)
		shared.tolerations = slices.DeleteFunc(shared.tolerations, func(t corev1.Toleration) bool { return !tolerates(spec, t) })
		maps.DeleteFunc(shared.nodeSelector, func(key, value string) bool { return spec.NodeSelector[key] != value })
		shared.haveResources = shared.haveResources && !slices.ContainsFunc(spec.Containers, hasNoResources)
	}
	return shared
}

// usualPullSecrets returns those of the first workload's pull secrets that most workloads have. A large chart often has one
// optional workload that was forgotten as well.
func usualPullSecrets(rel *index.Release, workloads []*record.Manifest) []corev1.LocalObjectReference {
	return slices.DeleteFunc(pullSecretsOf(rel, workloads[0]), func(secret corev1.LocalObjectReference) bool {
		holders := 0
		for _, m := range workloads {
			if slices.Contains(pullSecretsOf(rel, m), secret) {
				holders++
			}
		}
		return holders <= len(workloads)/2
	})
}

func hasNoResources(container corev1.Container) bool {
	return len(container.Resources.Requests)+len(container.Resources.Limits) == 0
}

// tolerates reports whether a pod tolerates the taint that another pod's toleration is for.
func tolerates(spec *corev1.PodSpec, wanted corev1.Toleration) bool {
	return slices.ContainsFunc(spec.Tolerations, func(own corev1.Toleration) bool {
		coversEffect := own.Effect == "" || own.Effect == wanted.Effect
		coversKey := own.Key == "" || own.Key == wanted.Key
		coversValue := own.Operator == corev1.TolerationOpExists || own.Value == wanted.Value
		return coversEffect && coversKey && coversValue
	})
}

// missingSettings returns a draft for each setting that the workloads share and a hook lacks.
func missingSettings(rel *index.Release, hook *record.Manifest, shared *sharedSettings) []*finding.Draft {
	spec := kube.PodSpec(hook.Ref, hook.Body)
	var drafts []*finding.Draft
	lacks := func(code, field, harm, valueAsJSON string) {
		draft := portabilityWarning(rel, hook).Describe(code, "It lacks the %s that the chart's workloads have, so %s.", field, harm)
		draft.AddFact("%s has %s: %s", shared.example.Ref, field, prose.Brief(valueAsJSON))
		model := shared.example
		if subchartOf(model) != subchartOf(hook) {
			model = nil // a template cannot use the values of another chart
		}
		draft.Advise("Give it the same %s.", field).Propose(remedy.CopyPodField(hook, model, field, valueAsJSON))
		drafts = append(drafts, draft)
	}

	// A toleration with a time limit only delays an eviction.
	lacksToleration := func(t corev1.Toleration) bool { return t.TolerationSeconds == nil && !tolerates(spec, t) }
	if slices.ContainsFunc(shared.tolerations, lacksToleration) {
		lacks("tolerations", "tolerations", "it is never scheduled where all nodes have that taint", asJSON(shared.tolerations))
	}
	if spec.Affinity == nil && !labels.SelectorFromSet(shared.nodeSelector).Matches(labels.Set(spec.NodeSelector)) {
		lacks("node-selector", "nodeSelector", "it may land on a node that cannot run it", asJSON(shared.nodeSelector))
	}
	if len(shared.pullSecrets) > 0 && len(pullSecretsOf(rel, hook)) == 0 {
		lacks("pull-secrets", "imagePullSecrets", "it cannot pull from a private registry", asJSON(shared.pullSecrets))
	}
	if i := slices.IndexFunc(spec.Containers, hasNoResources); i >= 0 && shared.haveResources {
		container := spec.Containers[i].Name
		draft := portabilityWarning(rel, hook).Describe("resources",
			"It lacks the requests and limits that the chart's workloads have, so a namespace with a quota refuses its pod.")
		draft.AddFact("its container %s has no resources, and each one of %s has", container, shared.example.Ref)
		draft.Advise("Give its containers `resources`, from the values.").Propose(remedy.ShowContainer(hook, container))
		drafts = append(drafts, draft)
	}
	return drafts
}

// pullSecretsOf returns the pull secrets of a workload's pods: their own, or else those of their ServiceAccount.
func pullSecretsOf(rel *index.Release, workload *record.Manifest) []corev1.LocalObjectReference {
	spec := kube.PodSpec(workload.Ref, workload.Body)
	serviceAccount := rel.Manifests.Get(kube.ServiceAccountOf(rel.Manifests.InstalledRef(workload).Namespace, spec))
	if len(spec.ImagePullSecrets) > 0 || serviceAccount == nil {
		return spec.ImagePullSecrets
	}
	return kube.Decode[corev1.ServiceAccount](serviceAccount.Body).ImagePullSecrets
}

func asJSON[T []corev1.Toleration | []corev1.LocalObjectReference | map[string]string](value T) string {
	text, _ := json.Marshal(value) // none of these types can fail to marshal
	return string(text)
}

// checkQuotas returns the draft for a hook whose pod one of the chart's own ResourceQuotas refuses, or nil.
func checkQuotas(rel *index.Release, hook *record.Manifest) *finding.Draft {
	// A LimitRange fills in the requests and limits that a pod lacks.
	if len(rel.Manifests.OfKind(schema.GroupKind{Kind: "LimitRange"})) > 0 {
		return nil
	}
	for _, quota := range rel.Manifests.OfKind(kube.ResourceQuota) {
		if !analysis.ExistsDuringHook(rel, hook, quota) {
			continue
		}
		container, resource := unstatedResource(kube.Decode[corev1.ResourceQuota](quota.Body).Spec, kube.PodSpec(hook.Ref, hook.Body))
		if resource == "" {
			continue
		}
		draft := portabilityWarning(rel, hook)
		draft.Describe("quota", "The chart's own %s refuses its pod, which does not state %s.", quota.Ref, resource)
		draft.Detail = resource
		draft.AddFact("its container %s has no %s", container, resource)
		draft.Suspect(draft.Object, catalog.FailedHook)
		draft.Advise("Give its containers `resources` with all that the quota counts.").Propose(remedy.ShowObject(hook))
		return draft
	}
	return nil
}

// unstatedResource returns a container that lacks a request or a limit which a quota requires, and the quota's name for that,
// such as "limits.cpu". It returns "" if there is none, or if the quota's scopes may exempt the pod.
func unstatedResource(quota corev1.ResourceQuotaSpec, pod *corev1.PodSpec) (containerName, counted string) {
	if len(quota.Scopes) > 0 || quota.ScopeSelector != nil {
		return "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(quota.Hard)) {
		withoutPrefix, needsLimit := strings.CutPrefix(string(name), "limits.")
		resource := corev1.ResourceName(strings.TrimPrefix(withoutPrefix, "requests."))
		if resource != corev1.ResourceCPU && resource != corev1.ResourceMemory {
			continue
		}
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			_, hasLimit := container.Resources.Limits[resource] // a limit is the default for the request
			_, hasRequest := container.Resources.Requests[resource]
			if !hasLimit && (needsLimit || !hasRequest) {
				return container.Name, string(name)
			}
		}
	}
	return "", ""
}

// checkNetworkPolicies returns the draft for a hook that one of the chart's own NetworkPolicies cuts off, or nil.
func checkNetworkPolicies(rel *index.Release, hook *record.Manifest) *finding.Draft {
	blocked := findBlockedTraffic(rel, hook)
	if blocked == nil {
		return nil
	}
	draft := portabilityWarning(rel, hook)
	draft.Describe("network-policy", "The chart's own %s keeps it from %s, wherever policies are enforced.",
		blocked.policy.Ref, blocked.destination)
	draft.Detail = rel.Portable(blocked.destination)
	draft.AddFact("its pod has the labels {%s}, and no rule admits it", labels.Set(kube.PodOf(hook.Ref, hook.Body).Labels))
	draft.Advise("Add a rule that lets the hook's pod reach %s.", blocked.destination).Propose(remedy.ShowObject(blocked.policy))
	return draft
}
