package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ArgoCD syncs and deletes a release as Argo CD does an Application. It applies Target.Rendered, which Track must have prepared.
type ArgoCD struct {
	// Application is the Application's name. It goes into each object's tracking annotation.
	Application string
	// NoPrune keeps a sync from deleting the objects that the new version no longer has.
	NoPrune bool
	// Options are the Application's syncOptions.
	Options []string

	// lastApplied holds each object as it was last sent, for the three-way merge of the next sync.
	lastApplied map[string][]byte
}

// Track implements Tracker. It adds the tracking annotation to all objects but CRDs, reads their hooks by
// Argo CD's rules, and drops the hooks that Argo CD never runs. Of an object that is given twice, it keeps the last.
func (a *ArgoCD) Track(rendered *manifest.Set, namespace string) *manifest.Set {
	set := *rendered
	set.Docs = nil
	for _, doc := range rendered.Docs {
		if kind := kube.ObjectKind(doc.Unstructured); kind != kube.CRD {
			id := fmt.Sprintf("%s:%s/%s:%s/%s", a.Application, kind.Group, kind.Kind, cmp.Or(doc.GetNamespace(), namespace), doc.GetName())
			doc.Unstructured = doc.DeepCopy()
			doc.SetAnnotations(labels.Merge(doc.GetAnnotations(), map[string]string{kube.TrackingAnnotation: id}))
			doc.Hook = kube.HookOf(doc.Unstructured)
		}
		if !doc.Hook.On(kube.NeverEvent, "test") {
			set.Docs = append(set.Docs, doc)
		}
	}
	set.Docs = withoutRepeats(set.Docs, namespace)
	return &set
}

// withoutRepeats drops each ordinary object that a later one of the same kind, namespace and name replaces.
func withoutRepeats(docs []manifest.Doc, defaultNamespace string) []manifest.Doc {
	last := map[record.Ref]*unstructured.Unstructured{}
	refOf := func(doc manifest.Doc) record.Ref {
		return kube.RefTo(kube.ObjectKind(doc.Unstructured), cmp.Or(doc.GetNamespace(), defaultNamespace), doc.GetName())
	}
	for _, doc := range docs {
		if doc.Hook == nil {
			last[refOf(doc)] = doc.Unstructured
		}
	}
	return slices.DeleteFunc(docs, func(doc manifest.Doc) bool {
		return doc.Hook == nil && doc.GetName() != "" && last[refOf(doc)] != doc.Unstructured
	})
}

// Install implements Installer.
func (a *ArgoCD) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	op, err := a.newOperation(ctx, t)
	if err != nil {
		return nil, err
	}
	err = op.sync(ctx)
	if err == nil {
		return t.Rendered, op.deleteHooksWithPolicy(kube.HookSucceeded)
	}
	if ctx.Err() == nil {
		err = errors.Join(err, op.applyInWaves(ctx, op.hooks(kube.SyncFailEvent), nil))
	}
	return t.Rendered, errors.Join(err, op.deleteHooksWithPolicy(kube.HookFailed))
}

// Upgrade implements Installer. To Argo CD, an upgrade is just another sync.
func (a *ArgoCD) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	return a.Install(ctx, t)
}

// operation is one sync or deletion of the Application.
type operation struct {
	*ArgoCD
	client pollingClient
	target Target
	// applied holds all objects that the operation has sent so far, and appliedHooks the hooks among them.
	applied      helmkube.ResourceList
	appliedHooks []appliedHook
	// unserved holds the kinds that the sync needed from its start, and that the cluster did not serve then.
	unserved map[schema.GroupKind]bool
}

type appliedHook struct {
	*record.Hook
	object *resource.Info
}

func (a *ArgoCD) newOperation(ctx context.Context, t Target) (*operation, error) {
	client, err := newClient(ctx, t)
	if err != nil {
		return nil, err
	}
	return &operation{ArgoCD: a, client: client, target: t}, nil
}

// hooks returns the hooks of an event, or none if the scenario has turned them off.
func (op *operation) hooks(event string) []manifest.Doc {
	turnedOff := op.target.Install.NoHooks
	if strings.HasSuffix(event, "-delete") {
		turnedOff = op.target.Uninstall.NoHooks
	}
	if turnedOff {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(op.target.Rendered.Docs), func(doc manifest.Doc) bool { return !doc.Hook.On(event) })
}

// hasOption reports whether an object or the Application has a sync option.
func (op *operation) hasOption(u *unstructured.Unstructured, option string) bool {
	return annotates(u, option) || slices.Contains(op.Options, option)
}

// asResource returns an object in the form that the client takes. The list is empty if the object has no name
// yet or its kind is not served, since it then cannot exist.
func (op *operation) asResource(u *unstructured.Unstructured) helmkube.ResourceList {
	body, err := u.MarshalJSON()
	if err != nil || u.GetName() == "" {
		return nil
	}
	list, _ := op.client.Build(bytes.NewReader(body), false)
	return list
}

// deleteAndWait deletes objects one straight after the other, and waits until all are gone.
func (op *operation) deleteAndWait(objects helmkube.ResourceList, how metav1.DeletionPropagation) error {
	for _, object := range objects {
		if err := deleteOne(object, how); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return op.client.WaitForDelete(objects, op.target.Timeout)
}

// deleteHooksWithPolicy deletes the applied hooks that have the given delete policy. It does not wait for them to be gone.
func (op *operation) deleteHooksWithPolicy(policy string) error {
	var errs []error
	for _, hook := range op.appliedHooks {
		if slices.Contains(hook.DeletePolicies, policy) {
			errs = append(errs, deleteOne(hook.object, metav1.DeletePropagationBackground))
		}
	}
	return errors.Join(errs...)
}

// trackedObjects returns the live objects that have the Application's tracking annotation and no owner.
func (op *operation) trackedObjects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	live, err := op.target.Live(ctx)
	return slices.DeleteFunc(live, func(u *unstructured.Unstructured) bool {
		return !strings.HasPrefix(trackingID(u), op.Application+":") || len(u.GetOwnerReferences()) > 0
	}), err
}

func trackingID(u *unstructured.Unstructured) string {
	return kube.Field(u, "metadata", "annotations", kube.TrackingAnnotation)
}

// compareKinds compares two kinds by one of Helm's orders. Kinds that the order lacks come last.
func compareKinds(order releaseutil.KindSortOrder, a, b string) int {
	position := func(kind string) int {
		if i := slices.Index(order, kind); i >= 0 {
			return i
		}
		return len(order)
	}
	return cmp.Compare(position(a), position(b))
}
