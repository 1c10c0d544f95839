package hooks

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// blockedTraffic is a connection of a hook's pod that a NetworkPolicy does not allow.
type blockedTraffic struct {
	policy *record.Manifest
	// destination is "the API server", or the kind and name of a Service.
	destination string
}

// findBlockedTraffic finds a NetworkPolicy of the chart that keeps a hook from the API server, or from a Service that
// the hook names. It returns nil if there is none. A rule that might allow the traffic is taken to allow it.
func findBlockedTraffic(rel *index.Release, hook *record.Manifest) *blockedTraffic {
	policies := slices.DeleteFunc(slices.Clone(rel.Manifests.OfKind(kube.NetworkPolicy)), func(policy *record.Manifest) bool {
		return !analysis.ExistsDuringHook(rel, hook, policy)
	})
	if len(policies) == 0 {
		return nil
	}
	pod := kube.PodOf(hook.Ref, hook.Body)
	serviceAccount := kube.ServiceAccountOf(rel.Manifests.InstalledRef(hook).Namespace, &pod.Spec)
	if usesAPIServer := len(rel.RBAC().ByServiceAccount[serviceAccount]) > 0; usesAPIServer {
		if policy := blockingPolicy(policies, networkingv1.PolicyTypeEgress, pod.Labels, mayAllowAPIServer); policy != nil {
			return &blockedTraffic{policy: policy, destination: "the API server"}
		}
	}
	script := analysis.ScriptAndEnvironment(rel, hook)
	for _, service := range rel.Manifests.OfKind(kube.Service) {
		selector := kube.Decode[corev1.Service](service.Body).Spec.Selector
		if len(selector) == 0 || !namesHost(script, service.Name) {
			continue
		}
		backend := labelsOfSelectedPods(rel, selector)
		policy := cmp.Or(
			blockingPolicy(policies, networkingv1.PolicyTypeIngress, backend, mayAllowPod(pod.Labels)),
			blockingPolicy(policies, networkingv1.PolicyTypeEgress, pod.Labels, mayAllowPod(backend)),
		)
		if policy != nil {
			return &blockedTraffic{policy: policy, destination: service.String()}
		}
	}
	return nil
}

// namesHost reports whether a script has a host name in a URL, after a flag for a host, or at the start of a line.
func namesHost(script, host string) bool {
	return regexp.MustCompile(`(?m)(//|@|-h |--host[ =]|^)` + regexp.QuoteMeta(host) + `($|[.:/ "'])`).MatchString(script)
}

// labelsOfSelectedPods returns all the labels of the pods that a Service's selector matches.
func labelsOfSelectedPods(rel *index.Release, selector map[string]string) map[string]string {
	for _, m := range rel.Manifests.All {
		pod := kube.PodOf(m.Ref, m.Body)
		if pod != nil && m.Hook == nil && labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
			return pod.Labels
		}
	}
	return selector
}

// trafficRule is an ingress or an egress rule of a NetworkPolicy. An empty list allows everything.
type trafficRule struct {
	peers []networkingv1.NetworkPolicyPeer
	ports []networkingv1.NetworkPolicyPort
}

// blockingPolicy returns a policy that restricts a pod's traffic in one direction, if no rule of any such
// policy allows the traffic.
func blockingPolicy(
	policies []*record.Manifest, direction networkingv1.PolicyType, podLabels map[string]string, allows func(trafficRule) bool,
) *record.Manifest {
	var blocking *record.Manifest
	for _, policy := range policies {
		spec := kube.Decode[networkingv1.NetworkPolicy](policy.Body).Spec
		if !selects(&spec.PodSelector, podLabels) || !restricts(spec, direction) {
			continue
		}
		if slices.ContainsFunc(rulesFor(spec, direction), allows) {
			return nil
		}
		blocking = policy
	}
	return blocking
}

// restricts reports whether a policy applies to a direction. Without policyTypes,
// it always applies to ingress, and to egress only if it has egress rules.
func restricts(spec networkingv1.NetworkPolicySpec, direction networkingv1.PolicyType) bool {
	if len(spec.PolicyTypes) > 0 {
		return slices.Contains(spec.PolicyTypes, direction)
	}
	return direction == networkingv1.PolicyTypeIngress || len(spec.Egress) > 0
}

func rulesFor(spec networkingv1.NetworkPolicySpec, direction networkingv1.PolicyType) []trafficRule {
	var rules []trafficRule
	if direction == networkingv1.PolicyTypeIngress {
		for _, rule := range spec.Ingress {
			rules = append(rules, trafficRule{peers: rule.From, ports: rule.Ports})
		}
		return rules
	}
	for _, rule := range spec.Egress {
		rules = append(rules, trafficRule{peers: rule.To, ports: rule.Ports})
	}
	return rules
}

func mayAllowAPIServer(rule trafficRule) bool {
	leavesNamespace := func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.IPBlock != nil || peer.NamespaceSelector != nil
	}
	mayBeHTTPS := func(port networkingv1.NetworkPolicyPort) bool {
		return port.Port == nil || port.EndPort != nil || strings.HasSuffix(port.Port.String(), "443") || port.Port.String() == "https"
	}
	allowsPeer := len(rule.peers) == 0 || slices.ContainsFunc(rule.peers, leavesNamespace)
	allowsPort := len(rule.ports) == 0 || slices.ContainsFunc(rule.ports, mayBeHTTPS)
	return allowsPeer && allowsPort
}

// mayAllowPod returns a test of whether a rule may allow traffic to or from a pod with some labels.
func mayAllowPod(podLabels map[string]string) func(trafficRule) bool {
	return func(rule trafficRule) bool {
		return len(rule.peers) == 0 || slices.ContainsFunc(rule.peers, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.PodSelector == nil || selects(peer.PodSelector, podLabels)
		})
	}
}

func selects(selector *metav1.LabelSelector, podLabels map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(podLabels))
}
