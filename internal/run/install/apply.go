package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	helmkube "helm.sh/helm/v3/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// Apply does what "kubectl apply" and "kubectl delete" do with Target.Rendered. Since nothing runs
// hooks at their proper time, install hooks are applied as ordinary objects, and other hooks are left out.
type Apply struct {
	// applied is what Uninstall deletes, with the names that the API server generated.
	applied helmkube.ResourceList
}

func newClient(ctx context.Context, t Target) (pollingClient, error) {
	getter, err := newClientGetter(t)
	if err != nil {
		return pollingClient{}, err
	}
	return newPollingClient(ctx, helmkube.New(getter), getter), nil
}

// Install implements Installer.
func (a *Apply) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	client, err := newClient(ctx, t)
	if err != nil {
		return nil, err
	}
	docs := slices.DeleteFunc(slices.Clone(t.Rendered.Docs), func(doc manifest.Doc) bool {
		return doc.Hook != nil && (t.Install.NoHooks || !doc.Hook.On("pre-install", "post-install"))
	})
	prerequisites := slices.DeleteFunc(slices.Clone(docs), func(doc manifest.Doc) bool { return !isPrerequisite(doc) })
	docs = append(prerequisites, slices.DeleteFunc(docs, isPrerequisite)...)

	// Objects from an earlier call stay in a.applied if docs still name them, so that Uninstall deletes them even if this
	// call fails before it applies them again.
	var earlier helmkube.ResourceList
	for _, doc := range docs {
		earlier = append(earlier, a.applied.Filter(namedBy(doc, t.ContextNamespace))...)
	}
	a.applied = earlier

	var errs []error
	for _, doc := range docs {
		if ctx.Err() != nil {
			break
		}
		info, err := applyOnServer(ctx, client, doc, a.applied)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", kube.RefOf(doc.Unstructured), err))
			continue
		}
		a.applied = append(slices.DeleteFunc(a.applied, namedBy(doc, t.ContextNamespace)), info)
	}
	if ctx.Err() != nil {
		return t.Rendered, context.Cause(ctx)
	}
	if len(errs) == 0 && !t.Install.NoWait {
		errs = append(errs, client.Wait(a.applied, t.Timeout))
	}
	return t.Rendered, errors.Join(errs...)
}

// namedBy returns a function that reports whether an applied object is the one that doc names.
func namedBy(doc manifest.Doc, defaultNamespace string) func(*resource.Info) bool {
	namespace := cmp.Or(doc.GetNamespace(), defaultNamespace)
	return func(info *resource.Info) bool {
		inNamespace := !info.Namespaced() || info.Namespace == namespace
		hasKind := info.Mapping.GroupVersionKind.GroupKind() == kube.ObjectKind(doc.Unstructured)
		return inNamespace && hasKind && info.Name == doc.GetName()
	}
}

// isPrerequisite reports whether an object is a Namespace or a CRD, without which others cannot be created.
func isPrerequisite(doc manifest.Doc) bool {
	kind := kube.ObjectKind(doc.Unstructured)
	return kind == kube.Namespace || kind == kube.CRD
}

// discoveryLag bounds the time from a CRD's creation until it is served.
const discoveryLag = 20 * time.Second

// build returns an object in the form that the client takes. If the object's kind is unknown and earlier includes a CRD, it
// waits for the kind to be served.
func build(ctx context.Context, client pollingClient, body []byte, earlier helmkube.ResourceList) (_ *resource.Info, err error) {
	isCRD := func(info *resource.Info) bool { return info.Mapping.GroupVersionKind.GroupKind() == kube.CRD }
	var infos helmkube.ResourceList
	// On a timeout, the last error of Build says more than that of the poll.
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, discoveryLag, true, func(context.Context) (bool, error) {
		infos, err = client.Build(bytes.NewReader(body), false)
		return !meta.IsNoMatchError(err) || !slices.ContainsFunc(earlier, isCRD), nil
	})
	if err != nil {
		return nil, err
	}
	return infos[0], nil
}

// applyOnServer sends an object with server-side apply, or creates it if it has only a generateName.
func applyOnServer(
	ctx context.Context, client pollingClient, doc manifest.Doc, earlier helmkube.ResourceList,
) (*resource.Info, error) {
	body, err := doc.MarshalJSON()
	if err != nil {
		return nil, err
	}
	info, err := build(ctx, client, body, earlier)
	if err != nil {
		return nil, err
	}
	helper := resource.NewHelper(info.Client, info.Mapping).WithFieldManager("lifecycle")
	object := info.Object
	if info.Name == "" {
		object, err = helper.Create(info.Namespace, true, object)
	} else {
		object, err = helper.Patch(info.Namespace, info.Name, types.ApplyPatchType, body, &metav1.PatchOptions{Force: new(true)})
	}
	if err != nil {
		return nil, err
	}
	return info, info.Refresh(object, true)
}

// Upgrade implements Installer. As with kubectl, an object that the new manifests lack stays on the cluster.
func (a *Apply) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	return a.Install(ctx, t)
}

var propagation = map[string]metav1.DeletionPropagation{
	"background": metav1.DeletePropagationBackground,
	"foreground": metav1.DeletePropagationForeground,
	"orphan":     metav1.DeletePropagationOrphan,
}

// Uninstall implements Installer.
func (a *Apply) Uninstall(ctx context.Context, t Target) error {
	client, err := newClient(ctx, t)
	if err != nil {
		return err
	}
	var errs []error
	for _, info := range a.applied {
		if err := deleteOne(info, propagation[t.cascade()]); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) == 0 && t.Uninstall.Wait {
		return client.WaitForDelete(a.applied, t.Timeout)
	}
	return errors.Join(errs...)
}

// deleteOne deletes an object, unless it is gone.
func deleteOne(info *resource.Info, how metav1.DeletionPropagation) error {
	helper := resource.NewHelper(info.Client, info.Mapping)
	_, err := helper.DeleteWithOptions(info.Namespace, info.Name, &metav1.DeleteOptions{PropagationPolicy: &how})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
