package run

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// footprinter works out footprints: the cluster-scoped objects and API groups that a plan uses, or that it needs the whole
// cluster. Two lifecycles may share a cluster if their footprints do not clash.
type footprinter struct {
	plan    *plan.Plan
	cluster *testCluster
}

// ofPlan returns the footprint that a plan is known to have before it is rendered on a cluster.
func (f footprinter) ofPlan() pool.Footprint {
	p := f.plan
	if p.BeforeUninstall != nil || !plan.IsRandom(p.Main.NamespacePattern) {
		return pool.WholeCluster
	}
	var total pool.Footprint
	for _, b := range slices.Concat(p.Requires, p.UnderTest(), []*plan.Bundle{p.Older}) {
		hasOwnNamespace := b.NamespacePattern != "" && b.NamespacePattern != p.Main.NamespacePattern
		if b.Objects == nil || hasOwnNamespace {
			return pool.WholeCluster
		}
		total = total.With(f.ofObjects(b.Objects, b.Namespace))
		if b.Chart != nil {
			queried := slices.DeleteFunc(b.APIGroups(), func(group string) bool { return !kube.IsCustomGroup(group) })
			total = total.With(pool.Footprint{Groups: provoke.GroupsOf(b.QueriedTypes), QueriedGroups: queried})
		}
	}
	for _, set := range p.AfterInstallObjects {
		total = total.With(f.ofObjects(set, ""))
	}
	return total
}

// ofObjects returns the footprint of a release's objects. namespace is the lifecycle's namespace that they were rendered
// for.
func (f footprinter) ofObjects(set *manifest.Set, namespace string) pool.Footprint {
	served := f.cluster.observer.Resources()
	var total pool.Footprint
	for _, doc := range set.Docs {
		total = total.With(footprintOfObject(doc.Unstructured, served[kube.ObjectKind(doc.Unstructured)], namespace))
	}
	for _, doc := range set.Docs {
		if !total.Exclusive && kube.PodTemplate(doc.Unstructured) != nil {
			total = total.With(f.ofPods(doc.Unstructured, set, total.Groups))
		}
	}
	// Without an audit log, nothing tells which lifecycle a cluster-scoped object belongs to.
	reachesBeyondNamespaces := len(total.Objects) > 0 || len(total.Groups) > 0
	if total.Exclusive || reachesBeyondNamespaces && !f.cluster.observer.Audited() {
		return pool.WholeCluster
	}
	return total
}

// footprintOfObject returns the footprint of one object. resource is nil if the cluster does not serve its kind.
func footprintOfObject(u *unstructured.Unstructured, resource *observe.Resource, namespace string) pool.Footprint {
	kind := kube.ObjectKind(u)
	isNamespaced := resource != nil && resource.Namespaced
	switch {
	case kind == kube.HelmRelease: // the objects of its chart are not known yet
		return pool.WholeCluster
	case kind == kube.CRD:
		return pool.Footprint{
			Groups:    []string{kube.Field(u, "spec", "group")},
			Exclusive: kube.Field(u, "spec", "conversion", "strategy") == "Webhook",
		}
	case kind == kube.ClusterRole || kind == kube.ClusterRoleBinding:
		return footprintOfClusterRBAC(u, namespace)
	case cmp.Or(u.GetNamespace(), namespace) != namespace:
		return pool.WholeCluster
	case !kube.IsCustomGroup(kind.Group):
		return pool.Footprint{Exclusive: !isNamespaced}
	case isNamespaced && resource.CRDCreated.IsZero(): // its CRD is the cluster's own, and no lifecycle's
		return pool.Footprint{}
	}
	return pool.Footprint{Groups: []string{kind.Group}}
}

// footprintOfClusterRBAC returns the footprint of a ClusterRole or a ClusterRoleBinding. That includes its effect on the
// permissions of anyone besides the lifecycle's own ServiceAccounts.
func footprintOfClusterRBAC(u *unstructured.Unstructured, namespace string) pool.Footprint {
	for _, subject := range kube.As[rbacv1.ClusterRoleBinding](u).Subjects {
		if subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != namespace {
			return pool.WholeCluster
		}
	}
	role := kube.As[rbacv1.ClusterRole](u)
	footprint := pool.Footprint{
		Objects:   []record.Ref{kube.RefTo(kube.ObjectKind(u), "", kube.RefOf(u).Name)},
		Exclusive: role.AggregationRule != nil,
	}
	// An aggregated role adds its rules to "admin", "edit" or "view", which others may be bound to.
	if strings.Contains(fmt.Sprint(role.Labels), "aggregate-to-") {
		for _, rule := range role.Rules {
			footprint.Groups = ordered.Add(footprint.Groups, rule.APIGroups...)
		}
	}
	if slices.ContainsFunc(footprint.Groups, func(group string) bool { return !kube.IsCustomGroup(group) }) {
		return pool.WholeCluster
	}
	return footprint
}

// ofPods returns the footprint of a workload's pods, which is what their permissions let them reach. It is empty for
// simulated pods. ownGroups are the API groups that are already in the lifecycle's footprint.
func (f footprinter) ofPods(workload *unstructured.Unstructured, set *manifest.Set, ownGroups []string) pool.Footprint {
	runsToEnd := kube.IsJobOrPod(kube.RefOf(workload)) || kube.ObjectKind(workload) == kube.CronJob
	if !runsToEnd && f.willBeSimulated(workload, set) {
		return pool.Footprint{}
	}
	account := release.ServiceAccountOf(workload)
	var footprint pool.Footprint
	for _, resource := range standin.CustomResourcesGrantedTo(account, set) {
		if kube.IsAwaitedHook(workload) { // a hook gets a stand-in CRD for it
			footprint.Groups = ordered.Add(footprint.Groups, resource.Group)
		} else {
			footprint.QueriedGroups = ordered.Add(footprint.QueriedGroups, resource.Group)
		}
	}
	ownGroups = slices.Concat(ownGroups, footprint.Groups)
	reachesOthers := func(rule rbacv1.PolicyRule) bool {
		// A Job that may only read harms no other lifecycle. Afterwards, mayHaveSeenOthers tells whether it did read.
		onlyReads := len(ordered.Without(rule.Verbs, []string{"get", "list", "watch"})) == 0
		return len(ordered.Without(rule.APIGroups, ownGroups)) > 0 && (!runsToEnd || !onlyReads)
	}
	for _, grant := range set.GrantsTo(account, "any namespace") {
		// A grant has no rules if its role is not among the objects, and might then allow anything.
		if grant.Binding.Namespace == "" && (len(grant.Rules) == 0 || slices.ContainsFunc(grant.Rules, reachesOthers)) {
			return pool.WholeCluster
		}
	}
	return footprint
}

// willBeSimulated reports whether the cluster is going to run none of a long-running workload's containers.
func (f footprinter) willBeSimulated(workload *unstructured.Unstructured, set *manifest.Set) bool {
	given := f.plan.Scenario
	if !f.cluster.Info().Simulates || given.Workloads == "real" || len(given.LoadImages) > 0 {
		return false
	}
	// A grant has no rules if its role is not among the objects, and might then allow anything.
	mayWrite := func(grant *index.Grant) bool { return len(grant.Rules) == 0 || index.AllowsWrites(grant.Rules) }
	if given.Workloads == "simulated" || !slices.ContainsFunc(set.GrantsTo(release.ServiceAccountOf(workload), ""), mayWrite) {
		return true
	}
	mayRun := func(c corev1.Container) bool { return kube.UsesKubectl(c) || f.cluster.MayHaveImage(c.Image) }
	return len(given.Images) == 0 && !slices.ContainsFunc(kube.PodTemplate(workload).Spec.Containers, mayRun)
}

// scarcity matches the scheduler's and the API server's messages about resources that another lifecycle may be using.
var scarcity = regexp.MustCompile(`Insufficient |Too many pods|free ports|is already allocated`)

// lackedSharedResources reports whether a phase failed because no node had enough allocatable resources, or a port was
// taken.
func lackedSharedResources(r *record.Recording) bool {
	return slices.ContainsFunc(r.Phases, func(phase record.Phase) bool {
		return scarcity.MatchString(phase.Error) || phase.Stop != nil && scarcity.MatchString(phase.Stop.Cause)
	})
}

// mayHaveSeenOthers reports whether a pod got an answer that may have depended on another lifecycle on the cluster.
func (l *lifecycle) mayHaveSeenOthers(r *record.Recording) bool {
	footprint, namespaces := l.lease.Footprint(), l.session.Scope().Namespaces
	ownGroups := slices.Concat(footprint.Groups, footprint.QueriedGroups)
	return slices.ContainsFunc(r.Requests, func(request record.Request) bool {
		refused := request.Code == http.StatusForbidden || request.Code == http.StatusUnauthorized
		switch {
		case request.By.Pod == "" || slices.Contains(ownGroups, request.Group):
			return false
		case kube.IsCustomGroup(request.Group) && request.Code != http.StatusNotFound: // another lifecycle's CRD may have served it
			return !l.isClustersOwnCRD(r, request)
		case refused || strings.HasPrefix(request.Resource, "selfsubject"):
			return false
		case request.Resource == "namespaces":
			return !slices.Contains(namespaces, request.Name)
		case request.Resource == "nodes" || request.Resource == "storageclasses": // a lifecycle that changes one runs alone
			return false
		}
		return !slices.Contains(namespaces, request.Namespace)
	})
}

// isClustersOwnCRD reports whether a request's resource has been served since before any lifecycle began.
func (l *lifecycle) isClustersOwnCRD(r *record.Recording, request record.Request) bool {
	at := slices.IndexFunc(r.Kinds, func(k record.Kind) bool { return k.Group == request.Group && k.Resource == request.Resource })
	if at < 0 {
		return false
	}
	resource := l.cluster.observer.Resource(schema.GroupKind{Group: request.Group, Kind: r.Kinds[at].Kind})
	return resource != nil && resource.CRDCreated.IsZero()
}
