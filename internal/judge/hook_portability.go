package judge

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const hookPortability = "hook-portability"

var _ = define(definition{
	name:    hookPortability,
	summary: "A hook would fail on clusters where the chart's workloads run.",
	doc: `The hook lacks what every workload of its chart has: a toleration, a node selector, a pull secret, or requests and limits. On a cluster with tainted nodes, a private registry or a quota, the workloads run and the hook does not, which shows only at the upgrade or the uninstall. Or a ResourceQuota or a NetworkPolicy of the chart's own shuts the hook out, which the test cluster may not enforce. All of these are warnings.

Not a fault: what only some workloads have, and a DaemonSet's tolerations.

To fix it, give the hook the same values as the workloads. Have the NetworkPolicy admit it.`,
	eachCode: true,
	run: func(rel *index.Release) (found []*fault) {
		var workloads []*record.Manifest
		for _, m := range rel.Manifests.All {
			if m.Hook == nil && kube.IsWorkload(m.Ref) && kube.KindOf(m.Ref) != kube.DaemonSet {
				workloads = append(workloads, m)
			}
		}
		shared := map[string]*corev1.PodSpec{}
		for _, hook := range rel.Manifests.All {
			if hook.Hook == nil || !kube.IsJobOrPod(hook.Ref) || !rel.Environment.Traits.RunsHooks {
				continue
			}
			chart := chartOf(hook)
			peers := slices.DeleteFunc(slices.Clone(workloads), func(m *record.Manifest) bool { return chartOf(m) != chart })
			if len(peers) == 0 {
				peers = workloads
			}
			if len(peers) > 0 {
				if shared[chart] == nil {
					shared[chart] = inCommon(peers)
				}
				found = append(found, lacks(rel, hook, peers[0], shared[chart])...)
			}
			found = slices.Concat(found, overQuota(rel, hook), shutOut(rel, hook))
		}
		return found
	},
})

// chartOf returns the folder of the subchart that a manifest is from, or "".
func chartOf(m *record.Manifest) string {
	return m.Source.File[:max(0, strings.LastIndex(m.Source.File, "templates/"))]
}

func portabilityFault(rel *index.Release, hook *record.Manifest, code, format string, args ...any) *fault {
	f := newFault(rel, rel.Manifests.InstalledRef(hook)).is(code, format, args...)
	f.Severity, f.static = Warning, true
	return f
}

// inCommon returns what all workloads have. It has containers only if each of theirs states its resources.
func inCommon(workloads []*record.Manifest) *corev1.PodSpec {
	common := kube.PodSpec(workloads[0].Ref, workloads[0].Body)
	for _, m := range workloads {
		spec := kube.PodSpec(m.Ref, m.Body)
		common.Tolerations = slices.DeleteFunc(common.Tolerations, func(t corev1.Toleration) bool { return !tolerates(spec, t) })
		common.ImagePullSecrets = slices.DeleteFunc(common.ImagePullSecrets, func(s corev1.LocalObjectReference) bool { return !slices.Contains(spec.ImagePullSecrets, s) })
		maps.DeleteFunc(common.NodeSelector, func(key, value string) bool { return spec.NodeSelector[key] != value })
		if slices.ContainsFunc(spec.Containers, asksNothing) {
			common.Containers = nil
		}
	}
	return common
}

func asksNothing(c corev1.Container) bool {
	return len(c.Resources.Requests)+len(c.Resources.Limits) == 0
}

func tolerates(spec *corev1.PodSpec, wanted corev1.Toleration) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Effect == "" || t.Effect == wanted.Effect) && (t.Key == "" || t.Key == wanted.Key) &&
			(t.Operator == corev1.TolerationOpExists || t.Value == wanted.Value)
	})
}

func marshal[T []corev1.Toleration | []corev1.LocalObjectReference | map[string]string](value T) []byte {
	raw, _ := json.Marshal(value) // none of those types can fail
	return raw
}

func lacks(rel *index.Release, hook, workload *record.Manifest, common *corev1.PodSpec) (found []*fault) {
	spec := kube.PodSpec(hook.Ref, hook.Body)
	if account := rel.Manifests.Get(kube.ServiceAccountOf(rel.Manifests.InstalledRef(hook).Namespace, spec)); account != nil {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, kube.Decode[corev1.ServiceAccount](account.Body).ImagePullSecrets...)
	}
	report := func(code, field, harm string, rendered []byte) {
		f := portabilityFault(rel, hook, code, "It lacks the %s that the chart's workloads have, so %s.", field, harm)
		f.state("%s has %s: %s", workload.Ref, field, prose.Brief(string(rendered)))
		var model edit.Template
		if chartOf(hook) == chartOf(workload) { // another chart's values are out of reach
			model = template(rel, workload)
		}
		f.remedy(template(rel, hook).CopyField(model, field, string(rendered)), "Give it the same %s.", field)
		found = append(found, f)
	}
	// One with a time limit only delays an eviction.
	if slices.ContainsFunc(common.Tolerations, func(t corev1.Toleration) bool { return t.TolerationSeconds == nil && !tolerates(spec, t) }) {
		report("tolerations", "tolerations", "it is never scheduled where all nodes have that taint", marshal(common.Tolerations))
	}
	if !labels.SelectorFromSet(common.NodeSelector).Matches(labels.Set(spec.NodeSelector)) && spec.Affinity == nil {
		report("node-selector", "nodeSelector", "it may land on a node that cannot run it", marshal(common.NodeSelector))
	}
	if len(common.ImagePullSecrets) > 0 && len(spec.ImagePullSecrets) == 0 {
		report("pull-secrets", "imagePullSecrets", "it cannot pull from a private registry", marshal(common.ImagePullSecrets))
	}
	if i := slices.IndexFunc(spec.Containers, asksNothing); i >= 0 && len(common.Containers) > 0 {
		f := portabilityFault(rel, hook, "resources", "It lacks the requests and limits that the chart's workloads have, so a namespace with a quota refuses its pod.")
		f.state("its container %s has no resources, and each one of %s has", spec.Containers[i].Name, workload.Ref)
		t := template(rel, hook)
		f.remedy(t.Place(t.Find("name: "+spec.Containers[i].Name)), "Give its containers `resources`, from the values.")
		found = append(found, f)
	}
	return found
}

// meets reports whether a hook runs while another of the release's objects is there, in its namespace.
func meets(rel *index.Release, hook, other *record.Manifest) bool {
	return rel.Manifests.InstalledRef(hook).Namespace == rel.Manifests.InstalledRef(other).Namespace && !other.Superseded &&
		(other.Hook == nil && len(ordered.Without(hook.Hook.Events, []string{"pre-install", "post-delete", "test"})) > 0 || other.Hook.On(hook.Hook.Events...))
}

func overQuota(rel *index.Release, hook *record.Manifest) []*fault {
	quotas := rel.Manifests.OfKind(kube.ResourceQuota)
	if len(quotas) == 0 || len(rel.Manifests.OfKind(schema.GroupKind{Kind: "LimitRange"})) > 0 { // that fills in what a pod lacks
		return nil
	}
	spec := kube.PodSpec(hook.Ref, hook.Body)
	for _, m := range quotas {
		quota := kube.Decode[corev1.ResourceQuota](m.Body).Spec
		for _, name := range slices.Sorted(maps.Keys(quota.Hard)) {
			resource := corev1.ResourceName(string(name)[strings.Index(string(name), ".")+1:])
			if !meets(rel, hook, m) || len(quota.Scopes) > 0 || quota.ScopeSelector != nil || resource != corev1.ResourceCPU && resource != corev1.ResourceMemory {
				continue
			}
			for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
				_, limited := c.Resources.Limits[resource]
				if _, requested := c.Resources.Requests[resource]; limited || requested && !strings.HasPrefix(string(name), "limits.") {
					continue
				}
				f := portabilityFault(rel, hook, "quota", "The chart's own %s refuses its pod, which does not state %s.", m.Ref, name)
				f.state("its container %s has no %s", c.Name, name)
				f.suspect(f.Object, hookFailed)
				f.remedy(template(rel, hook).Place(-1), "Give its containers `resources` with all that the quota counts.")
				return []*fault{f}
			}
		}
	}
	return nil
}
