package guard

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ReasonToSpare says why an object that the lifecycle created must not be deleted, or returns "". Deleting a CRD deletes its
// custom resources, and deleting a Namespace its contents. Those may include objects that others have created since.
//
// Without an audit log, an ownerless object that one of the lifecycle's pods created looks like someone else's. So every
// object in a namespace with a random name counts as the lifecycle's: nobody else is expected to use such a namespace.
func (g *Guard) ReasonToSpare(ctx context.Context, object *unstructured.Unstructured) (string, error) {
	if !IsUserOwned(g.Cluster) {
		return "", nil
	}
	var others []*observe.Object
	var err error
	switch kube.ObjectKind(object) {
	case kube.CRD:
		others, err = g.foreignCustomResources(ctx, object)
	case kube.Namespace:
		others, err = g.foreignObjectsIn(ctx, object.GetName())
	}
	switch {
	case apierrors.IsForbidden(err):
		return "the credentials may not list what others have made with it", nil
	case err != nil || len(others) == 0:
		return "", err
	}
	return "others have come to use it: " + observe.Names(others), nil
}

func (g *Guard) hasRandomName(namespace string) bool {
	return slices.Contains(g.Session.Scope().Random, namespace)
}

// foreignCustomResources returns the custom resources of a CRD that the lifecycle did not create, in all namespaces.
func (g *Guard) foreignCustomResources(ctx context.Context, crd *unstructured.Unstructured) ([]*observe.Object, error) {
	kind := schema.GroupKind{Group: kube.Field(crd, "spec", "group"), Kind: kube.Field(crd, "spec", "names", "kind")}
	if g.Observer.Resource(kind) == nil { // the watch of CRDs may not have shown this one yet
		if err := g.Session.Sync(ctx); err != nil {
			return nil, err
		}
	}
	items, err := g.list(ctx, kind, metav1.NamespaceAll, nil)
	if err != nil {
		return nil, err
	}
	var others []*observe.Object
	for _, item := range items {
		if g.hasRandomName(item.GetNamespace()) || item.GetDeletionTimestamp() != nil {
			continue
		}
		ours, err := g.createdByLifecycle(ctx, string(item.GetUID()))
		if err != nil {
			return nil, err
		}
		if !ours {
			others = append(others, &observe.Object{Object: record.Object{Ref: kube.RefOf(&item)}})
		}
	}
	return others, nil
}

// foreignObjectsIn returns the objects in a namespace that the lifecycle did not create, and whose deletion would be a loss.
func (g *Guard) foreignObjectsIn(ctx context.Context, namespace string) ([]*observe.Object, error) {
	if g.hasRandomName(namespace) {
		return nil, nil
	}
	if err := g.Session.Sync(ctx); err != nil {
		return nil, err
	}
	view := g.Session.View()
	var others []*observe.Object
	for _, o := range view.Objects {
		if o.Namespace != namespace || o.FromLifecycle() || !o.Survived() || o.Terminating() {
			continue
		}
		// An object with an owner is created again by that owner, and a Lease holds no data.
		if len(o.Owners()) == 0 && !o.Is(kube.Lease) && !isInEveryNamespace(view, o.Ref) {
			others = append(others, o)
		}
	}
	return others, nil
}

// isInEveryNamespace reports whether all namespaces have an object of that kind and name, as they do with
// the ServiceAccounts and RoleBindings that OpenShift adds to each.
func isInEveryNamespace(view *observe.View, ref record.Ref) bool {
	seen := 0
	for _, o := range view.Objects {
		if !o.Is(kube.Namespace) || !o.Survived() || o.Terminating() {
			continue
		}
		if !view.Exists(kube.RefTo(kube.KindOf(ref), o.Name, ref.Name)) {
			return false
		}
		seen++
	}
	const builtInNamespaces = 4 // a view with no more Namespaces than that shows only part of the cluster
	return seen > builtInNamespaces
}
