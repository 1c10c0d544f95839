package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// apply sends one object in the way that its sync options ask for.
func (op *operation) apply(ctx context.Context, doc manifest.Doc) (*resource.Info, error) {
	body, err := doc.MarshalJSON()
	if err != nil {
		return nil, err
	}
	info, err := build(ctx, op.client, body, op.applied)
	if err != nil {
		return nil, err
	}
	if err := op.checkServedInTime(ctx, info); err != nil {
		return nil, err
	}
	live, err := liveCopyOf(info)
	if err != nil {
		return nil, err
	}
	// Argo CD reads Force and Replace from the live object too, and Force never from the Application.
	annotated := func(option string) bool { return annotates(doc.Unstructured, option) || annotates(live, option) }
	force := annotated("Force=true")
	switch {
	case annotated("Replace=true") || slices.Contains(op.Options, "Replace=true"):
		return info, op.replace(info, live != nil, force && !isPrerequisite(doc))
	case op.hasOption(doc.Unstructured, "ServerSideApply=true") && !annotates(doc.Unstructured, "ServerSideApply=false"):
		return applyOnServer(ctx, op.client, doc, op.applied)
	}
	return op.applyOnClient(ctx, doc.Unstructured, live, force)
}

// annotates reports whether an object, which may be nil, has a sync option in its own annotation.
func annotates(u *unstructured.Unstructured, option string) bool {
	if u == nil {
		return false
	}
	return slices.Contains(kube.SplitAnnotation(u.GetAnnotations()[kube.SyncOptionsAnnotation]), strings.ToLower(option))
}

// liveCopyOf returns an object as the cluster has it, or nil.
func liveCopyOf(info *resource.Info) (*unstructured.Unstructured, error) {
	if info.Name == "" {
		return nil, nil
	}
	object, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	live, _ := object.(*unstructured.Unstructured)
	return live, err
}

func create(info *resource.Info) error {
	object, err := resource.NewHelper(info.Client, info.Mapping).Create(info.Namespace, true, info.Object)
	if err != nil {
		return err
	}
	return info.Refresh(object, true)
}

// recreate deletes an object, waits until it is gone, and creates it.
func (op *operation) recreate(info *resource.Info) error {
	// The wait overwrites the object of what it is given with the live one.
	if err := op.deleteAndWait(helmkube.ResourceList{new(*info)}, metav1.DeletePropagationBackground); err != nil {
		return err
	}
	return create(info)
}

// replace does what "kubectl replace" does, or "kubectl create" if the object does not exist.
func (op *operation) replace(info *resource.Info, exists, force bool) error {
	switch {
	case !exists:
		return create(info)
	case force:
		return op.recreate(info)
	}
	object, err := resource.NewHelper(info.Client, info.Mapping).Replace(info.Namespace, info.Name, true, info.Object)
	if err != nil {
		return err
	}
	return info.Refresh(object, true)
}

// applyOnClient applies an object as "kubectl apply" does by default, with a three-way merge. live may be nil.
// With force, it deletes and creates an object whose change is invalid.
func (op *operation) applyOnClient(ctx context.Context, u, live *unstructured.Unstructured, force bool) (*resource.Info, error) {
	body, err := withLastAppliedAnnotation(u)
	if err != nil {
		return nil, err
	}
	info, err := build(ctx, op.client, body, op.applied)
	if err != nil {
		return nil, err
	}
	previous := op.swapLastApplied(u, body)
	switch {
	case live == nil:
		return info, create(info)
	case changesRoleRef(u, live): // Argo CD first runs "kubectl auth reconcile", which makes such a binding anew
		return info, op.recreate(info)
	}
	original, err := build(ctx, op.client, previous, op.applied)
	if err != nil {
		return nil, err
	}
	_, err = op.client.UpdateThreeWayMerge(helmkube.ResourceList{original}, helmkube.ResourceList{info}, false)
	// Helm keeps only the text of the API server's error.
	if err != nil && force && strings.Contains(err.Error(), " is invalid: ") {
		return info, op.recreate(info)
	}
	return info, err
}

// changesRoleRef reports whether an object is a binding that names another role than its live copy does.
func changesRoleRef(u, live *unstructured.Unstructured) bool {
	differs := func(key string) bool { return kube.Field(u, "roleRef", key) != kube.Field(live, "roleRef", key) }
	return kube.ObjectKind(u).Group == rbacv1.GroupName && (differs("kind") || differs("name"))
}

// withLastAppliedAnnotation returns an object as JSON, with the copy of itself that kubectl keeps in an annotation. The copy
// matters for two reasons: it can exceed the size limit of annotations, and a hook's own "kubectl apply" uses it to drop the
// tracking annotation.
func withLastAppliedAnnotation(object *unstructured.Unstructured) ([]byte, error) {
	body, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	object = object.DeepCopy()
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), map[string]string{corev1.LastAppliedConfigAnnotation: string(body)}))
	return object.MarshalJSON()
}

// swapLastApplied stores an object's new body and returns the previous one, or the new one if there is none.
func (a *ArgoCD) swapLastApplied(object *unstructured.Unstructured, body []byte) []byte {
	if a.lastApplied == nil {
		a.lastApplied = map[string][]byte{}
	}
	key := fmt.Sprint(kube.ObjectKind(object), "/", object.GetNamespace(), "/", object.GetName())
	previous, known := a.lastApplied[key]
	a.lastApplied[key] = body
	if !known {
		return body
	}
	return previous
}
