package controlplane

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// ErrSimulated is what a PodDialer returns if the container that would listen on the port is simulated.
var ErrSimulated = errors.New("the pod is simulated")

// PodDialer connects to a port inside a pod's own network, from which nothing else can be reached.
type PodDialer func(pod types.UID, port int32) (net.Conn, error)

// CallPodsWith makes the API server's calls to a Service go to the pods that really run behind it.
func (p *Plane) CallPodsWith(dial PodDialer) { p.dialPod.Store(&dial) }

// backendState says what the stub stands in for on one connection.
type backendState int

const (
	// backendSimulated is a Ready pod that is simulated, or an address that no pod is behind.
	backendSimulated backendState = iota
	// backendNotReady is a Service without a Ready pod, none of whose pods has really run.
	backendNotReady
	// backendDown is a Service without a Ready pod, although a real one serves it or did.
	backendDown
)

// dialBackend connects to a real pod behind the Service that has a cluster IP. If it returns neither a connection nor an
// error, the stub is to answer. Like checkReachable, it reads from the API server and not from a cache.
func (p *Plane) dialBackend(ctx context.Context, ip, port string) (net.Conn, backendState, error) {
	dial := p.dialPod.Load()
	service, err := p.serviceWithIP(ctx, ip)
	if err != nil || dial == nil || service == nil || len(service.Spec.Selector) == 0 {
		return nil, backendSimulated, err
	}
	pods, err := p.selectedPods(ctx, service)
	if err != nil {
		return nil, backendSimulated, err
	}
	if slices.ContainsFunc(pods, reallyRuns) {
		p.realServices.Store(service.UID, true)
	}
	pod := chooseEndpoint(service, pods)
	if pod == nil {
		if _, isReal := p.realServices.Load(service.UID); isReal {
			return nil, backendDown, nil
		}
		return nil, backendNotReady, nil
	}
	conn, err := (*dial)(pod.UID, targetPort(service, port, pod))
	if errors.Is(err, ErrSimulated) {
		p.realServices.Delete(service.UID)
		return nil, backendSimulated, nil
	}
	return conn, backendSimulated, err
}

// serviceWithIP returns the Service that has a cluster IP, or nil.
func (p *Plane) serviceWithIP(ctx context.Context, ip string) (*corev1.Service, error) {
	if net.ParseIP(ip) == nil {
		return nil, nil
	}
	services, err := p.client.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, service := range services.Items {
		if service.Spec.ClusterIP == ip {
			return &service, nil
		}
	}
	return nil, nil
}

// selectedPods returns the pods that a Service's selector matches. The EndpointSlices may still be out of date when Helm's
// wait ends.
func (p *Plane) selectedPods(ctx context.Context, service *corev1.Service) ([]corev1.Pod, error) {
	options := metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)}
	pods, err := p.client.CoreV1().Pods(service.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// chooseEndpoint returns a Ready pod, or nil. As with kube-proxy, a terminating one serves only if there is no other.
func chooseEndpoint(service *corev1.Service, pods []corev1.Pod) *corev1.Pod {
	var terminating *corev1.Pod
	for _, pod := range pods {
		isPublished := kube.PodReady(&pod) || service.Spec.PublishNotReadyAddresses && pod.Status.Phase == corev1.PodRunning
		switch {
		case !isPublished:
		case pod.DeletionTimestamp == nil:
			return &pod
		default:
			terminating = &pod
		}
	}
	return terminating
}

// reallyRuns reports whether a pod has started, and none of its main containers is simulated.
func reallyRuns(pod corev1.Pod) bool {
	isNotReal := func(status corev1.ContainerStatus) bool {
		return status.ContainerID == "" || strings.HasPrefix(status.ContainerID, cluster.SimulatedIDPrefix)
	}
	return len(pod.Status.ContainerStatuses) > 0 && !slices.ContainsFunc(pod.Status.ContainerStatuses, isNotReal)
}

// targetPort returns the port of a pod to which a port of a Service leads. It is 0, on which nothing listens, if there is none.
func targetPort(service *corev1.Service, port string, pod *corev1.Pod) int32 {
	isCalled := func(p corev1.ServicePort) bool {
		return strconv.Itoa(int(p.Port)) == port && p.Protocol == corev1.ProtocolTCP
	}
	i := slices.IndexFunc(service.Spec.Ports, isCalled)
	if i < 0 {
		return 0
	}
	target := service.Spec.Ports[i].TargetPort
	if target.Type == intstr.Int {
		return target.IntVal
	}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, declared := range container.Ports {
			if declared.Name == target.StrVal {
				return declared.ContainerPort
			}
		}
	}
	return 0
}
