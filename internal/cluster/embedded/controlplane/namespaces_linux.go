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

// releaseNamespaces finishes the deletion of namespaces that are empty, and
// wait only for the discovery of an unavailable APIService. Here such a group
// can hold no objects, and its server will never come.
func (p *Plane) releaseNamespaces(ctx context.Context) {
	release := func(object any) {
		namespace, ok := object.(*corev1.Namespace)
		if !ok || !waitsOnlyForDiscovery(namespace) {
			return
		}
		go func() {
			_ = wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
				current, err := p.client.CoreV1().Namespaces().Get(ctx, namespace.Name, metav1.GetOptions{})
				if err != nil || !waitsOnlyForDiscovery(current) {
					return true, nil
				}
				current.Spec.Finalizers = nil
				_, err = p.client.CoreV1().Namespaces().Finalize(ctx, current, metav1.UpdateOptions{})
				return err == nil, nil
			})
		}()
	}
	informer := informers.NewSharedInformerFactory(p.client, 0).Core().V1().Namespaces().Informer()
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: release, UpdateFunc: func(_, object any) { release(object) },
	}); err != nil {
		p.fail(err)
		return
	}
	informer.RunWithContext(ctx)
}

func waitsOnlyForDiscovery(namespace *corev1.Namespace) bool {
	waits := false
	for _, c := range namespace.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			if c.Type != corev1.NamespaceDeletionDiscoveryFailure {
				return false
			}
			waits = true
		}
	}
	return waits && len(namespace.Spec.Finalizers) > 0
}
