package judge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

// shutOut finds a NetworkPolicy of the chart's that keeps a hook from the API server, or from a Service that it names.
// Where a rule might admit it, that rule is taken to.
func shutOut(rel *index.Release, hook *record.Manifest) []*fault {
	policies := slices.DeleteFunc(slices.Clone(rel.Manifests.OfKind(kube.NetworkPolicy)), func(m *record.Manifest) bool { return !meets(rel, hook, m) })
	if len(policies) == 0 {
		return nil
	}
	pod := kube.PodOf(hook.Ref, hook.Body)
	report := func(policy *record.Manifest, from string) []*fault {
		f := portabilityFault(rel, hook, "network-policy", "The chart's own %s keeps it from %s, wherever policies are enforced.", policy.Ref, from)
		f.state("its pod has the labels {%s}, and no rule admits it", labels.Set(pod.Labels))
		f.remedy(template(rel, policy).Place(-1), "Add a rule that lets the hook's pod reach %s.", from)
		return []*fault{f}
	}
	account := kube.ServiceAccountOf(rel.Manifests.InstalledRef(hook).Namespace, &pod.Spec)
	if len(rel.RBAC().ByServiceAccount[account]) > 0 {
		if policy := isolating(policies, networkingv1.PolicyTypeEgress, pod.Labels, admitsAPIServer); policy != nil {
			return report(policy, "the API server")
		}
	}
	text := rel.Script(hook).Text
	for _, c := range pod.Spec.Containers {
		for _, env := range c.Env {
			text += env.Value + "\n"
		}
	}
	for _, m := range rel.Manifests.OfKind(kube.Service) {
		backends := kube.Decode[corev1.Service](m.Body).Spec.Selector
		if address := regexp.MustCompile(`(?m)(//|@|-h |--host[ =]|^)` + regexp.QuoteMeta(m.Name) + `($|[.:/ "'])`); len(backends) == 0 || !address.MatchString(text) {
			continue
		}
		policy := cmp.Or(
			isolating(policies, networkingv1.PolicyTypeIngress, podsBehind(rel, backends), admitsPod(pod.Labels)),
			isolating(policies, networkingv1.PolicyTypeEgress, pod.Labels, admitsPod(podsBehind(rel, backends))),
		)
		if policy != nil {
			return report(policy, m.String())
		}
	}
	return nil
}

// podsBehind returns all the labels of the pods that a Service selects.
func podsBehind(rel *index.Release, selector map[string]string) map[string]string {
	for _, m := range rel.Manifests.All {
		if pod := kube.PodOf(m.Ref, m.Body); pod != nil && m.Hook == nil && labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
			return pod.Labels
		}
	}
	return selector
}

// admission says whether a rule lets some traffic through.
type admission func([]networkingv1.NetworkPolicyPeer, []networkingv1.NetworkPolicyPort) bool

func admitsAPIServer(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) bool {
	return (len(peers) == 0 || slices.ContainsFunc(peers, func(p networkingv1.NetworkPolicyPeer) bool { return p.IPBlock != nil || p.NamespaceSelector != nil })) &&
		(len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
			return p.Port == nil || p.EndPort != nil || strings.HasSuffix(p.Port.String(), "443") || p.Port.String() == "https"
		}))
}

func admitsPod(set map[string]string) admission {
	return func(peers []networkingv1.NetworkPolicyPeer, _ []networkingv1.NetworkPolicyPort) bool {
		return len(peers) == 0 || slices.ContainsFunc(peers, func(p networkingv1.NetworkPolicyPeer) bool {
			return p.PodSelector == nil || selects(p.PodSelector, set)
		})
	}
}

// isolating returns a policy that restricts a pod's traffic in one direction, if none of those that do admits it.
func isolating(policies []*record.Manifest, direction networkingv1.PolicyType, pod map[string]string, admits admission) (found *record.Manifest) {
	for _, m := range policies {
		spec := kube.Decode[networkingv1.NetworkPolicy](m.Body).Spec
		ingress := direction == networkingv1.PolicyTypeIngress
		if !selects(&spec.PodSelector, pod) || !slices.Contains(spec.PolicyTypes, direction) && (len(spec.PolicyTypes) > 0 || !ingress && len(spec.Egress) == 0) {
			continue
		}
		if ingress && slices.ContainsFunc(spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) bool { return admits(r.From, r.Ports) }) ||
			!ingress && slices.ContainsFunc(spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) bool { return admits(r.To, r.Ports) }) {
			return nil
		}
		found = m
	}
	return found
}
