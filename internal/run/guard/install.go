package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// Release is what the guard must know of a release that is about to be installed or upgraded.
type Release struct {
	Name, Namespace string
	// DefaultNamespace is where the objects that name no namespace go.
	DefaultNamespace string
	// StorageNamespace is where Helm keeps its record of the release. It is "" if the installer keeps none.
	StorageNamespace string
	// Application is the name of its Argo CD Application, or "".
	Application string
	// Objects are all that the installer may create or overwrite, hooks included.
	Objects []*unstructured.Unstructured
}

// ConflictError says that a release would take over an object or a release that the lifecycle did not create.
type ConflictError struct {
	// What names that object or release, and Why, if set, says how it would be taken over.
	What, Why string
}

func (e ConflictError) Error() string {
	message := e.What + " is already on the cluster, and the run would change or delete it"
	if e.Why != "" {
		message += ": " + e.Why
	}
	return message
}

// CheckInstall returns a ConflictError if a release could overwrite, adopt or delete an object that the lifecycle did not
// create. On a disposable cluster it checks nothing.
func (g *Guard) CheckInstall(ctx context.Context, r Release) error {
	if !IsUserOwned(g.Cluster) {
		return nil
	}
	if err := g.Session.Sync(ctx); err != nil {
		return err
	}
	if err := g.checkHelmRecords(ctx, r); err != nil {
		return err
	}
	lists := listCache{}
	for _, object := range r.Objects {
		resource := g.Observer.Resource(kube.ObjectKind(object))
		if resource == nil {
			continue // the cluster has no objects of a kind that it does not serve
		}
		object = object.DeepCopy()
		if resource.Namespaced {
			object.SetNamespace(cmp.Or(object.GetNamespace(), r.DefaultNamespace))
		} else {
			object.SetNamespace("")
		}
		if _, err := g.getOwnObject(ctx, resource.GVR(), object.GetNamespace(), object.GetName()); err != nil {
			return err
		}
		if err := g.checkAdoptions(ctx, object, lists); err != nil {
			return err
		}
	}
	return g.checkOwnershipAnnotations(r)
}

// checkHelmRecords returns a ConflictError if Helm already stores a release of the same name, unless this lifecycle
// installed that release, as it has before an upgrade or a reinstall.
func (g *Guard) checkHelmRecords(ctx context.Context, r Release) error {
	if r.StorageNamespace == "" {
		return nil
	}
	what := fmt.Sprintf("the release %s in the namespace %s", r.Name, r.Namespace)
	records, err := g.list(ctx, kube.Secret, r.StorageNamespace, labels.Set{"owner": "helm", "name": r.Name})
	if err != nil {
		return fmt.Errorf("cannot tell whether %s is already there: %w", what, err)
	}
	for _, stored := range records {
		if err := g.checkCreatedByLifecycle(ctx, &stored, ConflictError{What: what}); err != nil {
			return err
		}
	}
	return nil
}

// getOwnObject fetches the object with a name, and returns nil if there is none. It returns a ConflictError if the object
// exists and the lifecycle did not create it.
func (g *Guard) getOwnObject(
	ctx context.Context, resource schema.GroupVersionResource, namespace, name string,
) (*unstructured.Unstructured, error) {
	if name == "" {
		return nil, nil
	}
	found, err := g.Client.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether %s/%s is already there: %w", resource.GroupResource(), name, err)
	}
	return found, g.checkCreatedByLifecycle(ctx, found, ConflictError{What: kube.RefOf(found).String()})
}

// checkCreatedByLifecycle returns the given conflict as an error, unless the lifecycle created the object.
func (g *Guard) checkCreatedByLifecycle(ctx context.Context, found *unstructured.Unstructured, conflict ConflictError) error {
	ours, err := g.createdByLifecycle(ctx, string(found.GetUID()))
	if ours || err != nil {
		return err
	}
	return conflict
}

type listKey struct {
	kind      schema.GroupKind
	namespace string
}

// listCache holds the results of list requests during one check. Many of a release's objects need the same list, which is
// then requested only once.
type listCache map[listKey][]unstructured.Unstructured

// checkAdoptions returns a ConflictError if creating an object could make it take over an existing one that the lifecycle
// did not create. For example, a Deployment adopts ownerless ReplicaSets, and a PVC binds a free PV.
func (g *Guard) checkAdoptions(ctx context.Context, object *unstructured.Unstructured, lists listCache) error {
	if len(adoptionsBy(object, "")) == 0 {
		return nil // most kinds adopt nothing, and cost no request
	}
	classes, err := g.cachedList(ctx, lists, listKey{kind: kube.StorageClass})
	if err != nil {
		return fmt.Errorf("cannot tell what %s would adopt: %w", kube.RefOf(object), err)
	}
	for _, a := range adoptionsBy(object, defaultClassAmong(classes)) {
		candidates, err := g.cachedList(ctx, lists, listKey{a.kind, object.GetNamespace()})
		if err != nil {
			return fmt.Errorf("cannot tell what %s would adopt: %w", kube.RefOf(object), err)
		}
		for _, found := range candidates {
			if !a.matches(&found) {
				continue
			}
			conflict := ConflictError{What: kube.RefOf(&found).String(), Why: kube.RefOf(object).String() + " could adopt it"}
			if err := g.checkCreatedByLifecycle(ctx, &found, conflict); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOwnershipAnnotations returns a ConflictError if the annotations of an object that the lifecycle did not create say
// that it belongs to the release. Helm would adopt such an object, and Argo CD would prune it.
func (g *Guard) checkOwnershipAnnotations(r Release) error {
	for _, o := range g.Session.View().Objects {
		if !o.FromLifecycle() && o.Survived() && !o.Terminating() && r.Name != "" && hasOwnershipAnnotations(o.Live, r) {
			return ConflictError{What: o.String(), Why: "its annotations say that it belongs to the release " + r.Name}
		}
	}
	return nil
}

// list returns the objects of a kind that have the given labels. It asks the API server and not the session, whose view
// simply lacks the objects of a kind that the credentials may not watch.
func (g *Guard) list(
	ctx context.Context, kind schema.GroupKind, namespace string, with labels.Set,
) ([]unstructured.Unstructured, error) {
	resource := g.Observer.Resource(kind)
	if resource == nil {
		return nil, nil
	}
	if !resource.Namespaced {
		namespace = ""
	}
	list, err := g.Client.Resource(resource.GVR()).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: with.String()})
	if apierrors.IsNotFound(err) {
		return nil, nil // its CRD has just been deleted
	}
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (g *Guard) cachedList(ctx context.Context, lists listCache, key listKey) ([]unstructured.Unstructured, error) {
	if items, listed := lists[key]; listed {
		return items, nil
	}
	items, err := g.list(ctx, key.kind, key.namespace, nil)
	// A user with access to only one namespace cannot list PVs or StorageClasses, and must still be able to test a chart.
	optional := key.kind == kube.PV || key.kind == kube.StorageClass
	if err != nil && (!optional || !apierrors.IsForbidden(err)) {
		return nil, err
	}
	lists[key] = items
	return items, nil
}

// defaultClassAmong returns the name of the default StorageClass, or "". Like Kubernetes, it accepts the beta annotation
// too, and takes the newest of several defaults.
func defaultClassAmong(classes []unstructured.Unstructured) string {
	defaults := slices.DeleteFunc(slices.Clone(classes), func(class unstructured.Unstructured) bool {
		annotations := class.GetAnnotations()
		return annotations["storageclass.kubernetes.io/is-default-class"] != "true" &&
			annotations["storageclass.beta.kubernetes.io/is-default-class"] != "true"
	})
	if len(defaults) == 0 {
		return ""
	}
	newest := slices.MaxFunc(defaults, func(a, b unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	return newest.GetName()
}
