package session

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

// EnsureNamespace creates a namespace unless it exists, and waits until pods can run in it. namedByUser says that the name
// is from the scenario, and was not generated.
func (s *Session) EnsureNamespace(ctx context.Context, name string, namedByUser bool) error {
	if err := s.AwaitNamespaceNotTerminating(ctx, name); err != nil {
		return err
	}
	namespaces := s.Typed.CoreV1().Namespaces()
	_, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	// If the user named the namespace and may not read it, an administrator is assumed to have created it for them.
	if err == nil || apierrors.IsForbidden(err) && namedByUser {
		return nil
	}
	// With this label, a user can find what a killed run left on their cluster.
	metadata := metav1.ObjectMeta{Name: name, Labels: map[string]string{"lifecycle.test/temporary": "true"}}
	if _, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metadata}, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating the namespace: %w", err)
	}
	usable := s.Await(ctx, ControlPlaneTimeout, func(view *observe.View) bool {
		return view.Exists(kube.RefTo(kube.ServiceAccount, name, kube.DefaultServiceAccount)) &&
			view.Exists(kube.RefTo(kube.ConfigMap, name, kube.RootCA))
	})
	if !usable {
		return fmt.Errorf("the namespace %s did not get its default ServiceAccount", name)
	}
	return nil
}

// AwaitNamespaceNotTerminating waits while an earlier lifecycle's namespace of that name is terminating.
func (s *Session) AwaitNamespaceNotTerminating(ctx context.Context, name string) error {
	waitingFor := s.Log.WaitReporter()
	free := s.Await(ctx, ControlPlaneTimeout, func(view *observe.View) bool {
		waitingFor("an earlier namespace " + name + " to go")
		o := view.Last(kube.RefTo(kube.Namespace, "", name))
		return o == nil || !o.Terminating()
	})
	if !free {
		return fmt.Errorf("the namespace %s is still terminating", name)
	}
	return nil
}
