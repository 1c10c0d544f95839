package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// roleFor picks the chart's role that should get a rule: one that already has the resource, else one that has its
// API group, else the narrowest. If no role will do, the result has no name, and only the namespace for a new role.
func (g granter) roleFor(rule *missingRule) record.Ref {
	best := record.Ref{Namespace: rule.Namespace}
	bestScore := 0
	for _, grant := range g.rel.RBAC().ByServiceAccount[g.serviceAccount] {
		role := roleWithWrittenRules(g.rel, g.rel.Manifests.Get(grant.Role))
		if role == nil {
			continue
		}
		if score := g.suitability(grant, role, rule); score > bestScore {
			best = g.rel.Manifests.InstalledRef(role)
			bestScore = score
		}
	}
	return best
}

// suitability scores how well the role of a grant suits a rule. It is 0 if the rule must not go there.
func (g granter) suitability(grant *index.Grant, role *record.Manifest, rule *missingRule) int {
	resource, _, _ := strings.Cut(rule.Resource, "/")
	if !grant.AppliesIn(rule.Namespace) || isForLeaderElection(grant) && resource != "leases" || g.isBoundToOthers(grant.Role) {
		return 0
	}
	hasResource := slices.ContainsFunc(grant.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, resource) })
	hasGroup := slices.ContainsFunc(grant.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.APIGroups, rule.Group) })
	clusterWide := grant.Binding.Namespace == ""
	// A controller that was denied in one namespace will need the same in all. A hook needs it only there.
	onlyForHooks := role.Hook != nil && g.rel.WorkloadUsing(g.serviceAccount) == nil
	if onlyForHooks && clusterWide && rule.Namespace != "" && !hasResource {
		return 0
	}
	score := 1
	if hasResource {
		score += 4
	}
	if hasGroup {
		score += 2
	}
	if !clusterWide {
		score++
	}
	return score
}

// isBoundToOthers reports whether a role is bound to anyone but the ServiceAccount, who would gain its new rules too.
func (g granter) isBoundToOthers(role record.Ref) bool {
	isOther := func(subject rbacv1.Subject) bool {
		return subject.Kind != rbacv1.ServiceAccountKind || subject.Name != g.serviceAccount.Name
	}
	return slices.ContainsFunc(g.rel.RBAC().Grants, func(grant *index.Grant) bool {
		return grant.Role == role && slices.ContainsFunc(grant.Subjects, isOther)
	})
}

// isForLeaderElection reports whether the role of a grant serves leader election, and so is no place for other rules.
func isForLeaderElection(grant *index.Grant) bool {
	var resources []string
	for _, rule := range grant.Rules {
		resources = append(resources, rule.Resources...)
	}
	others := ordered.Without(resources, []string{"leases", "configmaps", "configmaps/status", "endpoints", "events"})
	return prose.Mentions(grant.Role.Name, "leader", "election") || slices.Contains(resources, "leases") && len(others) == 0
}

// roleWithWrittenRules returns the manifest in which the rules of a role are written. The role may be nil. Kubernetes
// overwrites the rules of an aggregated ClusterRole, so for such a role it returns the first ClusterRole that is aggregated
// into it, or nil.
func roleWithWrittenRules(rel *index.Release, role *record.Manifest) *record.Manifest {
	if role == nil {
		return nil
	}
	aggregation := kube.Decode[rbacv1.ClusterRole](role.Body).AggregationRule
	if aggregation == nil {
		return role
	}
	for _, written := range aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		if err != nil {
			continue
		}
		for _, source := range rel.Manifests.OfKind(kube.ClusterRole) {
			if source != role && selector.Matches(labels.Set(kube.Metadata(source.Body).Labels)) {
				return source
			}
		}
	}
	return nil
}
