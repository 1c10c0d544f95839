package controlplane

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// finalizeEmptyNamespaces completes the deletion of each terminating namespace that is empty, and that the namespace controller
// keeps only because an APIService is unavailable. That is safe on the embedded cluster, where an aggregated API holds no
// objects and its server will never start. The function returns when ctx ends.
func (p *Plane) finalizeEmptyNamespaces(ctx context.Context) {
	onChange := func(object any) {
		if namespace, ok := object.(*corev1.Namespace); ok && waitsOnlyForDiscovery(namespace) {
			go p.finalizeNamespace(ctx, namespace.Name)
		}
	}
	informer := informers.NewSharedInformerFactory(p.client, 0).Core().V1().Namespaces().Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    onChange,
		UpdateFunc: func(_, object any) { onChange(object) },
	})
	if err != nil {
		p.fail(err)
		return
	}
	informer.RunWithContext(ctx)
}

// finalizeNamespace clears a namespace's spec.finalizers, if it still waits only for discovery. It retries for a minute.
func (p *Plane) finalizeNamespace(ctx context.Context, name string) {
	namespaces := p.client.CoreV1().Namespaces()
	_ = wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
		current, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if err != nil || !waitsOnlyForDiscovery(current) {
			return true, nil
		}
		current.Spec.Finalizers = nil
		_, err = namespaces.Finalize(ctx, current, metav1.UpdateOptions{})
		return err == nil, nil
	})
}

// waitsOnlyForDiscovery reports whether a failed API discovery is the only thing that blocks a namespace's deletion.
func waitsOnlyForDiscovery(namespace *corev1.Namespace) bool {
	discoveryFailed := false
	for _, condition := range namespace.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		if condition.Type != corev1.NamespaceDeletionDiscoveryFailure {
			return false
		}
		discoveryFailed = true
	}
	return discoveryFailed && len(namespace.Spec.Finalizers) > 0
}
