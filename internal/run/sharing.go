package run

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// footprint is what a lifecycle takes of a cluster beyond its own random namespaces.
// Two lifecycles share a cluster only if theirs do not clash.
type footprint struct {
	// whole is set where it could affect any other, or be affected.
	whole bool
	// objects are the ClusterRoles and ClusterRoleBindings that it makes or binds.
	objects []record.Ref
	// groups are the custom API groups that it defines or has objects of, and asked those whose presence it may notice.
	groups, asked []string
}

var wholeCluster = footprint{whole: true}

func (f footprint) with(other footprint) footprint {
	return footprint{
		f.whole || other.whole, ordered.Add(slices.Clone(f.objects), other.objects...),
		ordered.Add(slices.Clone(f.groups), other.groups...), ordered.Add(slices.Clone(f.asked), other.asked...),
	}
}

func (f footprint) size() int { return len(f.objects) + len(f.groups) + len(f.asked) }

func overlap[T comparable](a, b []T) bool { return len(ordered.Without(a, b)) < len(a) }

func (f footprint) clashes(other footprint) bool {
	return f.whole || other.whole || overlap(f.objects, other.objects) || overlap(f.groups, slices.Concat(other.groups, other.asked)) || overlap(f.asked, other.groups)
}

// crampedError ends a lifecycle that turns out to need more of its cluster than it can have now.
type crampedError struct{ needs footprint }

func (crampedError) Error() string { return "the scenario cannot share this cluster" }

var errNotAlone = crampedError{wholeCluster}

// footprint returns what a plan is known to need before it is rendered on a cluster.
func (p *Plan) footprint(c *testCluster) (f footprint) {
	if p.BeforeUninstall != nil || !isRandom(p.main.pattern) {
		return wholeCluster
	}
	for _, b := range slices.Concat(p.requires, p.stack, []*bundle{p.main, p.older}) {
		if b.objects == nil || b.pattern != "" && b.pattern != p.main.pattern {
			return wholeCluster
		}
		if f = f.with(p.footprintOf(b.objects, b.Namespace, c)); b.Chart != nil {
			f = f.with(footprint{groups: groupsOf(b.wanted), asked: slices.DeleteFunc(b.Groups(), func(group string) bool { return !kube.IsCustomGroup(group) })})
		}
	}
	for _, set := range p.steps {
		f = f.with(p.footprintOf(set, "", c))
	}
	return f
}

func groupsOf(types []schema.GroupVersionKind) (groups []string) {
	for _, gvk := range types {
		groups = ordered.Add(groups, gvk.Group)
	}
	return groups
}

// footprintOf returns what some objects need, where those without a namespace go to one of the lifecycle's own.
func (p *Plan) footprintOf(set *manifest.Set, namespace string, c *testCluster) (f footprint) {
	served := c.observer.Resources()
	for _, doc := range set.Docs {
		kind, ref := kube.ObjectKind(doc.Unstructured), kube.RefOf(doc.Unstructured)
		switch resource := served[kind]; {
		case doc.Hook.On("test"):
		case kind == kube.HelmRelease: // there is no telling what its chart has
			return wholeCluster
		case kind == kube.CRD:
			f.groups = ordered.Add(f.groups, kube.Field(doc.Unstructured, "spec", "group"))
			f.whole = f.whole || kube.Field(doc.Unstructured, "spec", "conversion", "strategy") == "Webhook"
		case kind == kube.ClusterRole || kind == kube.ClusterRoleBinding:
			f.objects = ordered.Add(f.objects, kube.RefTo(kind, "", ref.Name))
			f = f.with(reachOfRBAC(doc.Unstructured, namespace))
		case cmp.Or(ref.Namespace, namespace) != namespace, !kube.IsCustomGroup(kind.Group) && (resource == nil || !resource.Namespaced):
			return wholeCluster
		case kube.IsCustomGroup(kind.Group) && (resource == nil || !resource.CRDCreated.IsZero() || !resource.Namespaced):
			f.groups = ordered.Add(f.groups, kind.Group)
		}
	}
	for _, doc := range set.Docs {
		if kube.PodTemplate(doc.Unstructured) != nil && !doc.Hook.On("test") {
			f = f.with(p.reachOfPods(doc.Unstructured, set, f.groups, c))
		}
	}
	// Without an audit log, nothing tells whose a cluster-scoped object is.
	if f.whole || !c.disposable() && len(f.objects)+len(f.groups) > 0 {
		return wholeCluster
	}
	return f
}

// reachOfRBAC returns what a ClusterRole or its binding does to accounts other than the lifecycle's own.
func reachOfRBAC(u *unstructured.Unstructured, namespace string) (f footprint) {
	for _, subject := range kube.As[rbacv1.ClusterRoleBinding](u).Subjects {
		f.whole = f.whole || subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != namespace
	}
	role := kube.As[rbacv1.ClusterRole](u)
	if f.whole = f.whole || role.AggregationRule != nil; strings.Contains(fmt.Sprint(role.Labels), "aggregate-to-") {
		for _, rule := range role.Rules {
			f.groups = ordered.Add(f.groups, rule.APIGroups...)
		}
		f.whole = f.whole || slices.ContainsFunc(f.groups, func(group string) bool { return !kube.IsCustomGroup(group) })
	}
	return f
}

// reachOfPods returns what the pods of a workload could reach, if they really run. Own are the groups of the lifecycle's.
// A Job that may only read elsewhere can harm no other; sawOthers tells afterwards whether it did read.
func (p *Plan) reachOfPods(workload *unstructured.Unstructured, set *manifest.Set, own []string, c *testCluster) (f footprint) {
	finite := kube.IsJobOrPod(kube.RefOf(workload)) || kube.ObjectKind(workload) == kube.CronJob
	if s := p.scenario; !finite && c.Info().Simulates && s.Workloads != "real" && len(s.LoadImages) == 0 {
		return f
	}
	for _, resource := range standin.CustomResourcesGrantedTo(accountOf(workload), set) {
		if kube.IsAwaitedHook(workload) { // it gets a stand-in
			f.groups = ordered.Add(f.groups, resource.Group)
		} else {
			f.asked = ordered.Add(f.asked, resource.Group)
		}
	}
	for _, grant := range set.GrantsTo(accountOf(workload), "own") {
		// A role that is not among the objects has no rules here.
		f.whole = f.whole || grant.Binding.Namespace == "" && (len(grant.Rules) == 0 || slices.ContainsFunc(grant.Rules, func(rule rbacv1.PolicyRule) bool {
			onlyReads := len(ordered.Without(rule.Verbs, []string{"get", "list", "watch"})) == 0
			return len(ordered.Without(rule.APIGroups, slices.Concat(own, f.groups))) > 0 && (!finite || !onlyReads)
		}))
	}
	return f
}

// take adds to what a lifecycle has of its cluster, or ends it if another has that.
func (l *lifecycle) take(ctx context.Context, more footprint) error {
	if l.alone {
		return nil
	} else if grown, ok := l.runner.pool.widen(l.turn, more); !ok {
		return crampedError{more}
	} else if grown && l.cluster.tidy(ctx) != nil { // a lifecycle that has ended may have had it
		return errNotAlone
	}
	if l.session.ExtendScope(more.objects, more.groups) { // the cluster's own, which others rely on
		return errNotAlone
	}
	return nil
}

// scarce matches a failure for want of what another scenario may be using.
var scarce = regexp.MustCompile(`Insufficient |Too many pods|free ports|is already allocated`)

// crowdedOut reports whether a lifecycle might have fared better alone.
func crowdedOut(r *record.Recording) bool {
	return slices.ContainsFunc(r.Phases, func(p record.Phase) bool {
		return scarce.MatchString(p.Error) || p.Stop != nil && scarce.MatchString(p.Stop.Cause)
	})
}

// sawOthers reports whether a pod got an answer that may have depended on another lifecycle.
func (l *lifecycle) sawOthers(r *record.Recording) bool {
	own, namespaces := l.runner.pool.footprintOf(l.turn), l.namespaces()
	return slices.ContainsFunc(r.Requests, func(request record.Request) bool {
		switch {
		case request.By.Pod == "" || slices.Contains(own.groups, request.Group) || slices.Contains(own.asked, request.Group):
			return false
		case kube.IsCustomGroup(request.Group) && request.Code != http.StatusNotFound: // it was served, and may be by another's CRD
			crd := slices.IndexFunc(r.Kinds, func(k record.Kind) bool { return k.Group == request.Group && k.Resource == request.Resource })
			if crd < 0 {
				return true
			}
			resource := l.cluster.observer.Resource(schema.GroupKind{Group: request.Group, Kind: r.Kinds[crd].Kind})
			return resource == nil || !resource.CRDCreated.IsZero()
		case request.Code == http.StatusForbidden || request.Code == http.StatusUnauthorized || strings.HasPrefix(request.Resource, "selfsubject"):
			return false
		case request.Resource == "namespaces":
			return !slices.Contains(namespaces, request.Name)
		}
		// Those who change a node or a class have the cluster to themselves.
		return !slices.Contains(namespaces, request.Namespace) && !slices.Contains([]string{"nodes", "storageclasses"}, request.Resource)
	})
}
