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

// startFakeLoadBalancer gives each Service of type LoadBalancer an ingress address, as a cloud provider would. Without
// one, Helm would wait for the Service for ever. The address is the Service's own cluster IP, so that it is unique and,
// on kind, pods can reach it.
func startFakeLoadBalancer(config *rest.Config) (stop func(), err error) {
	config.UserAgent = "lifecycle-loadbalancer"
	config.QPS = -1
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())

	// A Service gets its address only once, so as not to fight a controller of the chart's that clears it.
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
		ResyncPeriod:  time.Second, // The resync retries an update that failed.
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    assign,
			UpdateFunc: func(_, object any) { assign(object) },
		},
	})
	var running sync.WaitGroup
	running.Go(func() { controller.RunWithContext(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	return stop, nil
}
