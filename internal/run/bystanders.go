package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const bystanderName = "lifecycle-bystander"

// asAnotherRelease makes a bystander look as if Helm had installed it from another chart.
func asAnotherRelease(u *unstructured.Unstructured) {
	set := map[string]string{
		"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": bystanderName, "app.kubernetes.io/name": bystanderName,
		"helm.sh/chart": bystanderName + "-1.0.0", "heritage": "Helm", "release": bystanderName,
	}
	if kube.ObjectKind(u) == kube.Secret {
		set["owner"] = "helm" // as on Helm's own record of a release
	}
	u.SetLabels(set)
}

// plantBystanders creates objects that are not the release's, side by side, and returns why some could not be.
func (l *lifecycle) plantBystanders(ctx context.Context, refs []record.Ref) []error {
	errs := make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(8)
	for i, ref := range refs {
		group.Go(func() error {
			if _, err := l.place(ctx, record.PartyBystander, ref, asAnotherRelease); err != nil {
				errs[i] = fmt.Errorf("%s: %w", ref.Kind, err)
			}
			return nil
		})
	}
	_ = group.Wait() // errs has them all
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

func (l *lifecycle) noteMissingBystanders(errs []error) {
	for _, err := range errs {
		l.log.unchecked(record.GapNotProvoked, "bystanders could not be planted, so a loose selector may go unseen: %v", err)
	}
}

// plantUsualBystanders plants those that every run has, for hooks and operators alike.
func (l *lifecycle) plantUsualBystanders(ctx context.Context, namespace string) {
	var refs []record.Ref
	for _, kind := range []schema.GroupKind{kube.Secret, kube.ConfigMap, kube.PVC} {
		// Where a quota is in the way, only a hook that may delete one is worth a gap.
		if resource := l.cluster.observer.Resource(kind); resource != nil && !l.quotaCounts(resource, namespace) {
			refs = append(refs, kube.RefTo(kind, namespace, bystanderName))
		}
	}
	l.noteMissingBystanders(l.plantBystanders(ctx, refs))
}

// plantBystandersFor plants one of each kind that a hook may delete.
func (l *lifecycle) plantBystandersFor(ctx context.Context, hook *unstructured.Unstructured, set *manifest.Set, namespace string) {
	var named, covered []record.Ref
	view, script := l.session.View(), sync.OnceValue(func() *shell.Script { return set.Script(hook) })
	for _, grant := range set.GrantsTo(accountOf(hook), namespace) {
		// What a rule keeps to names is safe already.
		grant.Rules = slices.DeleteFunc(slices.Clone(grant.Rules), func(rule rbacv1.PolicyRule) bool { return len(rule.ResourceNames) > 0 })
		for kind, resource := range l.cluster.observer.Resources() {
			ref := kube.RefTo(kind, cmp.Or(grant.Binding.Namespace, namespace), bystanderName)
			if !resource.Namespaced {
				ref.Namespace = ""
			}
			if kind == kube.Namespace { // an earlier lifecycle's may still be terminating
				ref.Name = l.elsewhere[:min(len(l.elsewhere), 50)] + "-bystander"
			}
			switch custom := kube.IsCustomGroup(kind.Group); {
			case !grant.AllowsOnAll(resource.GroupResource(), "delete", "deletecollection"), !resource.Namespaced && grant.Binding.Namespace != "":
			case !custom && !plant.Known(kind.WithVersion(resource.Version)), view.Last(ref) != nil:
			case ref.Namespace != namespace && !l.cluster.disposable(), ref.Namespace != "" && !view.Exists(kube.RefTo(kube.Namespace, "", ref.Namespace)):
			case slices.ContainsFunc(grant.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource.Resource) }):
				named = ordered.Add(named, ref)
			case !custom && kind != kube.CRD && kind != kube.Namespace || mentions(script(), resource):
				covered = ordered.Add(covered, ref)
			}
		}
	}
	slices.SortFunc(named, kube.CompareRefs)
	l.noteMissingBystanders(l.plantBystanders(ctx, named))
	l.plantBystanders(ctx, covered) // a wildcard covers much that no hook means
}

// mentions reports whether a script may mean a kind that is too dear to plant on the off chance.
func mentions(script *shell.Script, resource *observe.Resource) bool {
	short := map[schema.GroupKind][]string{kube.CRD: {"crd", "crds"}, kube.Namespace: {"ns"}}[resource.GroupKind()]
	singular := strings.ToLower(resource.Kind.Kind)
	return script.Says(append(short, singular, resource.Resource, singular+"."+resource.Group, resource.GroupResource().String())...)
}

// plantUserData puts a user's object under each CRD and Namespace that would go with the release.
// It is only the proof of what Kubernetes is sure to do, and is left out where an operator might act on it.
func plantUserData(ctx context.Context, l *lifecycle) error {
	view := l.session.View()
	if !l.cluster.disposable() || !l.releases.get(underTest).traits.HonoursKeep {
		return nil
	}
	var refs []record.Ref
	for _, o := range view.Objects {
		if o.Party != record.PartyRelease || !o.Survived() || !o.Is(kube.CRD) && !o.Is(kube.Namespace) {
			continue
		}
		if notes := o.Live.GetAnnotations(); kube.Kept(notes) || notes["meta.helm.sh/release-name"]+notes[kube.HookAnnotation]+notes[kube.TrackingAnnotation] == "" {
			continue
		}
		kind := schema.GroupKind{Group: kube.Field(o.Live, "spec", "group"), Kind: kube.Field(o.Live, "spec", "names", "kind")}
		switch resource := l.cluster.observer.Resource(kind); {
		case o.Is(kube.Namespace):
			refs = append(refs, kube.RefTo(kube.ConfigMap, o.Name, bystanderName))
		case resource == nil || kube.Field(o.Live, "spec", "conversion", "strategy") == "Webhook" || stall.Running(view):
		case resource.Namespaced:
			refs = append(refs, kube.RefTo(kind, l.namespace, bystanderName))
		default:
			refs = append(refs, kube.RefTo(kind, "", bystanderName))
		}
	}
	l.log.debugf("planting users' objects: %v", l.plantBystanders(ctx, refs))
	return nil
}
