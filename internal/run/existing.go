package run

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/run/install"
)

// refuseExisting keeps a run on someone's cluster from touching what it didn't create.
func (r *release) refuseExisting(ctx context.Context) error {
	l := r.lifecycle
	if l.cluster.disposable() {
		return nil
	}
	refuse := func(what string) error {
		return inputError{fmt.Errorf("%s: %s is already on the cluster, and the run would change or delete it", l.plan.scenario.File, what)}
	}
	if r.traits.StoresRelease && r.superseded == nil {
		if exists, err := install.Exists(ctx, r.target); err != nil {
			return err
		} else if exists {
			return refuse(fmt.Sprintf("the release %s in the namespace %s", r.target.Release.Release, r.target.Namespace))
		}
	}
	view := l.session.View()
	for _, doc := range r.target.Rendered.Docs {
		resource := l.cluster.observer.Resource(kube.ObjectKind(doc.Unstructured))
		if resource == nil || doc.GetName() == "" || doc.FromCRDs && r.traits.StoresRelease { // Helm leaves a CRD that is there alone
			continue
		}
		namespace := ""
		if resource.Namespaced {
			namespace = cmp.Or(doc.GetNamespace(), r.target.ContextNamespace)
		}
		found, err := l.session.dynamic.Resource(resource.GVR()).Namespace(namespace).Get(ctx, doc.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("cannot tell whether %s is already there: %w", kube.RefOf(doc.Unstructured), err)
		}
		if o := view.ByUID(string(found.GetUID())); o == nil || !o.FromLifecycle() {
			return refuse(kube.RefOf(found).String())
		}
	}
	return nil
}
