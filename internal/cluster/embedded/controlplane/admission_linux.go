package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	reviewv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// admit answers for an admission webhook. It allows everything, for as long as
// a real call would reach a pod. The API server has matched the request, and
// applies the failure policy.
func (p *Plane) admit(w http.ResponseWriter, r *http.Request, version metav1.TypeMeta, uid types.UID) {
	if service, ok := serviceOf((&url.URL{Host: r.Host}).Hostname()); ok {
		if err := p.reach(r.Context(), service); err != nil {
			// These are the words of an API server whose own call has failed.
			status := apierrors.NewServiceUnavailable(fmt.Sprintf("Post %q: %v", "https://"+r.Host+r.RequestURI, err)).Status()
			status.APIVersion, status.Kind = "v1", "Status"
			reply(w, http.StatusServiceUnavailable, status)
			return
		}
	}
	reply(w, http.StatusOK, reviewv1.AdmissionReview{TypeMeta: version, Response: &reviewv1.AdmissionResponse{UID: uid, Allowed: true}})
}

// serviceOf returns the Service that the API server calls by a host name.
func serviceOf(host string) (types.NamespacedName, bool) {
	parts := strings.Split(host, ".")
	if len(parts) != 3 || parts[2] != "svc" {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: parts[1], Name: parts[0]}, true
}

// reach says why a call to a Service would find nobody. It uses no cache, so
// that the answer to a request never depends on how soon it follows another.
func (p *Plane) reach(ctx context.Context, name types.NamespacedName) error {
	service, err := p.client.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("service %q not found", name.Name)
	}
	if err != nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return err
	}
	backed := p.selectsReadyPod
	if len(service.Spec.Selector) == 0 {
		backed = p.listsReadyEndpoint
	}
	if ok, err := backed(ctx, service); ok || err != nil {
		return err
	}
	return fmt.Errorf("no endpoints available for service %q", name.Name)
}

// selectsReadyPod asks the pods, since their EndpointSlices may lag behind the
// end of Helm's wait. One that is terminating counts, as it does for kube-proxy.
func (p *Plane) selectsReadyPod(ctx context.Context, service *corev1.Service) (bool, error) {
	pods, err := p.client.CoreV1().Pods(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		if service.Spec.PublishNotReadyAddresses && pod.Status.Phase == corev1.PodRunning {
			return true
		}
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	}), nil
}

// listsReadyEndpoint is for a Service whose endpoints somebody else writes.
func (p *Plane) listsReadyEndpoint(ctx context.Context, service *corev1.Service) (bool, error) {
	list, err := p.client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready })
	}), nil
}
