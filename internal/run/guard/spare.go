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

// ReasonToSpare says why one of the run's own objects must not be deleted, or returns "". Deleting a CRD or a
// Namespace deletes all that is in it, and that may include what others have made since the run created it.
//
// Without an audit log, an object that a pod created with no owner looks like someone else's. So all in a
// namespace with a random name counts as the run's: nobody else is expected to use such a namespace.
func (g *Guard) ReasonToSpare(ctx context.Context, object *unstructured.Unstructured) (string, error) {
	if !IsExisting(g.Cluster) {
		return "", nil
	}
	var others []*observe.Object
	var err error
	switch kube.ObjectKind(object) {
	case kube.CRD:
		others, err = g.othersOfCRD(ctx, object)
	case kube.Namespace:
		others, err = g.othersInNamespace(ctx, object.GetName())
	}
	switch {
	case apierrors.IsForbidden(err):
		return "the credentials may not list what others have made with it", nil
	case err != nil || len(others) == 0:
		return "", err
	}
	return "others have come to use it: " + observe.Names(others), nil
}

func (g *Guard) isRandom(namespace string) bool {
	return slices.Contains(g.Session.Scope().Random, namespace)
}

// othersOfCRD returns the custom resources of a CRD that the run did not create, in all namespaces.
func (g *Guard) othersOfCRD(ctx context.Context, crd *unstructured.Unstructured) ([]*observe.Object, error) {
	kind := schema.GroupKind{Group: kube.Field(crd, "spec", "group"), Kind: kube.Field(crd, "spec", "names", "kind")}
	if g.Observer.Resource(kind) == nil { // the CRD may be newer than what the recorder has seen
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
		if g.isRandom(item.GetNamespace()) || item.GetDeletionTimestamp() != nil {
			continue
		}
		ours, err := g.isOurs(ctx, string(item.GetUID()))
		if err != nil {
			return nil, err
		}
		if !ours {
			others = append(others, &observe.Object{Object: record.Object{Ref: kube.RefOf(&item)}})
		}
	}
	return others, nil
}

// othersInNamespace returns the objects in a namespace that the run did not create, and that would be missed.
func (g *Guard) othersInNamespace(ctx context.Context, namespace string) ([]*observe.Object, error) {
	if g.isRandom(namespace) {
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
		// What has an owner is made again by that owner, and a Lease holds no data.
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
	const builtInNamespaces = 4 // with no more than these, the recorder sees only part of the cluster
	return seen > builtInNamespaces
}
