package provoke

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// bystanderName is the name of every bystander: an object that is not the release's, and that the release must leave alone.
const bystanderName = "lifecycle-bystander"

// UsualBystanders creates a Secret, a ConfigMap and a PVC that seem to belong to another release. They go into the namespace
// of the release under test that was opened last.
var UsualBystanders = Provocation{
	Name:  "usual bystanders",
	Needs: guard.AnyCluster,
	Step:  createUsualBystanders,
}

// BystandersForHooks creates a bystander of each kind that a hook may delete or change, just before the hook is created.
var BystandersForHooks = Provocation{
	Name:      "bystanders for hooks",
	Needs:     guard.AnyCluster,
	Intercept: createBystandersForHook,
}

// UserData creates a user's object for each CRD and in each Namespace that the uninstall would delete.
var UserData = Provocation{
	Name:  "user data",
	Needs: guard.DisposableCluster,
	Step:  createUserData,
}

// labelAsAnotherRelease makes a bystander look as if Helm had installed it from another chart.
func labelAsAnotherRelease(u *unstructured.Unstructured) {
	set := map[string]string{
		"app.kubernetes.io/managed-by": "Helm",
		"app.kubernetes.io/instance":   bystanderName,
		"app.kubernetes.io/name":       bystanderName,
		"helm.sh/chart":                bystanderName + "-1.0.0",
		"heritage":                     "Helm",
		"release":                      bystanderName,
	}
	if kube.ObjectKind(u) == kube.Secret {
		set["owner"] = "helm" // as on Helm's own record of a release
	}
	u.SetLabels(set)
}

// createBystanders creates bystanders in parallel. It reports whether it created any, and why some could not be created.
func createBystanders(ctx context.Context, l Lifecycle, refs []record.Ref) (createdAny bool, failures []error) {
	errs := make([]error, len(refs))
	var created atomic.Bool
	var group errgroup.Group
	group.SetLimit(8)
	for i, ref := range refs {
		group.Go(func() error {
			fixture, err := CreateFixture(ctx, l, record.PartyBystander, ref, labelAsAnotherRelease)
			if err != nil {
				errs[i] = fmt.Errorf("%s: %w", ref.Kind, err)
			}
			if fixture != nil {
				created.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait() // errs has all errors
	return created.Load(), slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// createNeededBystanders is like createBystanders, but records each failure as a gap.
func createNeededBystanders(ctx context.Context, l Lifecycle, refs []record.Ref) (createdAny bool) {
	createdAny, failures := createBystanders(ctx, l, refs)
	for _, err := range failures {
		l.Session().Log.Unchecked(record.GapNotProvoked, "bystanders could not be planted, so a loose selector may go unseen: %v", err)
	}
	return createdAny
}

func createUsualBystanders(ctx context.Context, l Lifecycle) error {
	opened := l.Releases().UnderTest()
	r := opened[len(opened)-1]
	if plan.CreatesNamespace(r.Rendered(), r.Namespace) {
		return nil // the namespace may not exist yet
	}
	var refs []record.Ref
	for _, kind := range []schema.GroupKind{kube.Secret, kube.ConfigMap, kube.PVC} {
		// If a quota is in the way, that is recorded as a gap only when a hook may delete the kind.
		resource := l.Session().Observer.Resource(kind)
		if resource != nil && !countsAgainstQuota(l, resource, r.Namespace) {
			refs = append(refs, kube.RefTo(kind, r.Namespace, bystanderName))
		}
	}
	createNeededBystanders(ctx, l, refs)
	return nil
}

func createBystandersForHook(ctx context.Context, l Lifecycle, r *release.Release, call proxy.Call) error {
	if r.Party != record.PartyRelease || !release.CreatesHook(call) {
		return nil
	}
	named, wildcard := bystandersFor(l, r, call.Object)
	if kube.HookOf(call.Object).On("pre-delete", "post-delete") {
		wildcard = append(wildcard, siblingBystanders(l, r, call.Object)...)
	}
	createdNamed := createNeededBystanders(ctx, l, named)
	// A wildcard covers many kinds that the hook never touches, so a failure is no gap.
	createdWildcard, _ := createBystanders(ctx, l, wildcard)
	if !createdNamed && !createdWildcard {
		return nil
	}
	return l.Session().Sync(ctx) // the watch of a new CRD could otherwise miss a bystander's whole life
}

// bystandersFor returns the bystanders that a hook has the permission to delete or change. named are those of the resources
// that its RBAC rules name, and wildcard those that only a "*" covers.
func bystandersFor(l Lifecycle, r *release.Release, hook *unstructured.Unstructured) (named, wildcard []record.Ref) {
	view, set := l.Session().View(), r.Rendered()
	reach := hookReach{script: set.Script(hook), ownKinds: standin.DefinedKinds(set.Docs)}
	reach.types = reach.script.ResourceTypes()
	for _, grant := range set.GrantsTo(release.ServiceAccountOf(hook), r.Namespace) {
		for _, resource := range l.Session().Observer.Resources() {
			ref, inScope := bystanderUnder(l, grant, resource, r.Namespace)
			switch {
			case !inScope || !reach.mayHarm(grant, resource) || !canCreateBystander(l, view, resource, ref, r.Namespace):
			case namesResource(grant, resource):
				named = ordered.Add(named, ref)
			default:
				wildcard = ordered.Add(wildcard, ref)
			}
		}
	}
	slices.SortFunc(named, kube.CompareRefs)
	return named, wildcard
}

// siblingBystanders returns bystanders for a script that filters names by the release's name. They are named as those of a
// second release would be, whose name begins with this one's. A filter that is not anchored takes them too.
func siblingBystanders(l Lifecycle, r *release.Release, hook *unstructured.Unstructured) []record.Ref {
	script := r.Rendered().Script(hook)
	if !script.Says("delete") {
		return nil
	}
	types := script.ResourceTypes()
	var refs []record.Ref
	for _, name := range plant.SiblingNames(script.Patterns, r.Name) {
		for kind, resource := range l.Session().Observer.Resources() {
			ref := kube.RefTo(kind, r.Namespace, name)
			isSearched := resource.Namespaced && slices.ContainsFunc(types, resource.IsCalled)
			if isSearched && !r.Renders(ref) && canCreateBystander(l, l.Session().View(), resource, ref, r.Namespace) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// hookReach holds what shows which kinds of other people's objects a hook might harm.
type hookReach struct {
	script *shell.Script
	// types are the script's ResourceTypes.
	types []string
	// ownKinds has the kinds that the release's CRDs define as its keys.
	ownKinds map[schema.GroupKind]bool
}

// mayHarm reports whether a grant lets the hook delete or change any object of a resource, and whether it is likely enough to
// do so. A rule with resourceNames does not count, since it cannot apply to a bystander.
func (h hookReach) mayHarm(grant *index.Grant, resource *observe.Resource) bool {
	kind := resource.GroupKind()
	if grant.AllowsOnAll(resource.GroupResource(), "delete", "deletecollection") {
		costly := kube.IsCustomGroup(kind.Group) || kind == kube.CRD || kind == kube.Namespace
		return !costly || namesResource(grant, resource) || h.mentions(resource)
	}
	if _, isOwn := h.ownKinds[kind]; isOwn {
		return false // to migrate all objects of its own CRD is a hook's job
	}
	scale := schema.GroupResource{Group: resource.Group, Resource: resource.Resource + "/scale"}
	mayChange := grant.AllowsOnAll(resource.GroupResource(), "patch", "update") || grant.AllowsOnAll(scale, "patch", "update")
	// Only its permissions say what a hook with a program of its own does.
	return mayChange && (h.mentions(resource) || len(h.types) == 0 && namesResource(grant, resource))
}

// mentions reports whether the script has any of the words by which kubectl knows a resource. The word may be the argument
// of one of its functions.
func (h hookReach) mentions(resource *observe.Resource) bool {
	callsIt := func(command []string) bool { return slices.ContainsFunc(command, resource.IsCalled) }
	return callsIt(h.types) || slices.ContainsFunc(h.script.Commands, callsIt)
}

// bystanderUnder returns the reference for a bystander of a resource, and reports whether the grant's scope can include it.
func bystanderUnder(l Lifecycle, grant *index.Grant, resource *observe.Resource, namespace string) (record.Ref, bool) {
	kind := resource.GroupKind()
	if resource.Namespaced {
		return kube.RefTo(kind, cmp.Or(grant.Binding.Namespace, namespace), bystanderName), true
	}
	name := bystanderName
	if kind == kube.Namespace { // an earlier lifecycle's bystander may still be terminating
		spare := l.Namespaces().Spare
		name = spare[:min(len(spare), 50)] + "-bystander"
	}
	return kube.RefTo(kind, "", name), grant.Binding.Namespace == ""
}

func canCreateBystander(
	l Lifecycle, view *observe.View, resource *observe.Resource, ref record.Ref, releaseNamespace string,
) bool {
	if !kube.IsCustomGroup(ref.Group) && !plant.Known(resource.GroupKind().WithVersion(resource.Version)) {
		return false
	}
	if ref.Namespace != releaseNamespace && !l.Session().Guard.Permit(guard.DisposableCluster) {
		return false
	}
	namespaceExists := ref.Namespace == "" || view.Exists(kube.RefTo(kube.Namespace, "", ref.Namespace))
	return namespaceExists && view.Last(ref) == nil
}

// namesResource reports whether a rule that is not limited by resourceNames lists a resource by name.
func namesResource(grant *index.Grant, resource *observe.Resource) bool {
	return slices.ContainsFunc(grant.Rules, func(rule rbacv1.PolicyRule) bool {
		return len(rule.ResourceNames) == 0 && slices.Contains(rule.Resources, resource.Resource)
	})
}

// createUserData is the step of UserData. It only demonstrates a deletion that Kubernetes is sure to make, so an object that
// cannot be created is not recorded as a gap.
func createUserData(ctx context.Context, l Lifecycle) error {
	if !l.Releases().Get(release.Main).Traits.HonoursKeep {
		return nil
	}
	view := l.Session().View()
	var refs []record.Ref
	for _, o := range view.Objects {
		switch {
		case !o.Is(kube.Namespace) && !o.Is(kube.CRD), !isRemovedByInstaller(o):
		case o.Is(kube.Namespace):
			refs = append(refs, kube.RefTo(kube.ConfigMap, o.Name, bystanderName))
		default:
			if ref, ok := userResourceOf(l, view, o); ok {
				refs = append(refs, ref)
			}
		}
	}
	_, failures := createBystanders(ctx, l, refs)
	l.Session().Log.Debugf("planting users' objects: %v", failures)
	return nil
}

// isRemovedByInstaller reports whether an object is one of the release's that Helm or Argo CD manages and does not keep.
func isRemovedByInstaller(o *observe.Object) bool {
	if o.Party != record.PartyRelease || !o.Survived() {
		return false
	}
	annotations := o.Live.GetAnnotations()
	ownershipKeys := []string{"meta.helm.sh/release-name", kube.HookAnnotation, kube.TrackingAnnotation}
	managed := slices.ContainsFunc(ownershipKeys, func(key string) bool { return annotations[key] != "" })
	return managed && !kube.Kept(annotations)
}

// userResourceOf returns the reference for a user's custom resource of a CRD. It returns false if an operator or a
// conversion webhook might act on such an object.
func userResourceOf(l Lifecycle, view *observe.View, crd *observe.Object) (record.Ref, bool) {
	kind := schema.GroupKind{Group: kube.Field(crd.Live, "spec", "group"), Kind: kube.Field(crd.Live, "spec", "names", "kind")}
	resource := l.Session().Observer.Resource(kind)
	if resource == nil || kube.Field(crd.Live, "spec", "conversion", "strategy") == "Webhook" || stall.AnyPodRunning(view) {
		return record.Ref{}, false
	}
	if resource.Namespaced {
		return kube.RefTo(kind, l.Namespaces().Main, bystanderName), true
	}
	return kube.RefTo(kind, "", bystanderName), true
}
