package provide

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// assignAddresses stands in for a cloud's load balancer, without which Helm
// would wait for a LoadBalancer Service for ever. The address is the Service's
// own cluster IP, so that it is unique and, on kind, pods can reach it.
func assignAddresses(config *rest.Config) (stop func(), err error) {
	config.UserAgent = "lifecycle-loadbalancer"
	config.QPS = -1
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())

	// Only once, so as not to fight a chart's own controller that clears the address.
	assigned := map[types.UID]bool{}
	assign := func(object any) {
		service := object.(*corev1.Service)
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
			delete(assigned, service.UID)
			return
		}
		if assigned[service.UID] || len(service.Status.LoadBalancer.Ingress) > 0 {
			return
		}
		service = service.DeepCopy()
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: service.Spec.ClusterIP}}
		_, err := client.Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
		assigned[service.UID] = err == nil
	}
	_, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "services", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Service{},
		ResyncPeriod:  time.Second, // retries a failed update
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    assign,
			UpdateFunc: func(_, object any) { assign(object) },
		},
	})
	var running sync.WaitGroup
	running.Go(func() { controller.RunWithContext(ctx) })
	return func() { cancel(); running.Wait() }, nil
}
