package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ClientFor returns the harness's client for an object's resource and namespace.
func (s *Session) ClientFor(o *observe.Object) dynamic.ResourceInterface {
	return s.Dynamic.Resource(o.Resource.GVR()).Namespace(o.Namespace)
}

// ClientAs returns a client whose requests are recorded as an actor's.
func (s *Session) ClientAs(actor record.Actor) (dynamic.Interface, error) {
	return dynamic.NewForConfig(s.Config(actor))
}

// AddFinalizer puts the harness's finalizer on an object, so that it stays after it is deleted.
func (s *Session) AddFinalizer(ctx context.Context, o *observe.Object) error {
	return s.editFinalizers(ctx, o, func(names []string) []string { return ordered.Add(names, observe.Finalizer) })
}

// RemoveFinalizer takes the harness's finalizer off an object.
func (s *Session) RemoveFinalizer(ctx context.Context, o *observe.Object) error {
	return s.RemoveFinalizers(ctx, o, func(name string) bool { return name == observe.Finalizer })
}

// RemoveFinalizers takes all finalizers that match off an object.
func (s *Session) RemoveFinalizers(ctx context.Context, o *observe.Object, matches func(name string) bool) error {
	return s.editFinalizers(ctx, o, func(names []string) []string { return slices.DeleteFunc(names, matches) })
}

// HasFinalizer reports whether an object has the harness's finalizer.
func HasFinalizer(o *observe.Object) bool {
	return slices.Contains(o.Live.GetFinalizers(), observe.Finalizer)
}

// editFinalizers changes the finalizers of an object. It does nothing if the object is gone.
func (s *Session) editFinalizers(ctx context.Context, o *observe.Object, edit func([]string) []string) error {
	client := s.ClientFor(o)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := client.Get(ctx, o.Name, metav1.GetOptions{})
		if err != nil || string(current.GetUID()) != o.UID {
			return err
		}
		var patch struct {
			Metadata struct {
				ResourceVersion string   `json:"resourceVersion"`
				Finalizers      []string `json:"finalizers"`
			} `json:"metadata"`
		}
		patch.Metadata.ResourceVersion = current.GetResourceVersion()
		patch.Metadata.Finalizers = edit(current.GetFinalizers())
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = client.Patch(ctx, o.Name, types.MergePatchType, body, metav1.PatchOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// SetStatus merges fields into an object's status, whether or not the status is a subresource.
func SetStatus[T any](ctx context.Context, client dynamic.ResourceInterface, name string, status T) error {
	patch, err := json.Marshal(map[string]T{"status": status})
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if apierrors.IsNotFound(err) {
		_, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// SetStatuses gives objects that were just created the status that their manifests have. A create would drop it.
func (s *Session) SetStatuses(ctx context.Context, set *manifest.Set, defaultNamespace string) error {
	var errs []error
	for _, doc := range set.Docs {
		resource := s.Observer.Resource(kube.ObjectKind(doc.Unstructured))
		status, hasStatus := doc.Object["status"]
		if !hasStatus || resource == nil {
			continue
		}
		namespace := ""
		if resource.Namespaced {
			namespace = cmp.Or(doc.GetNamespace(), defaultNamespace)
		}
		errs = append(errs, SetStatus(ctx, s.Dynamic.Resource(resource.GVR()).Namespace(namespace), doc.GetName(), status))
	}
	return errors.Join(errs...)
}
