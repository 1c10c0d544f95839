package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// admit answers an AdmissionReview in place of the chart's webhook. It allows the request if the webhook's Service has a
// ready endpoint. Otherwise it answers with an error, as if the webhook were unreachable. The API server applies the
// webhook's rules and failure policy itself.
func (p *Plane) admit(w http.ResponseWriter, r *http.Request, reviewType metav1.TypeMeta, uid types.UID) {
	if service, ok := serviceOfHost((&url.URL{Host: r.Host}).Hostname()); ok {
		if err := p.checkReachable(r.Context(), service); err != nil {
			// The message is the one that an API server gives when its call to a real webhook fails.
			status := apierrors.NewServiceUnavailable(fmt.Sprintf("Post %q: %v", "https://"+r.Host+r.RequestURI, err)).Status()
			status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			writeJSON(w, http.StatusServiceUnavailable, status)
			return
		}
	}
	response := &admissionv1.AdmissionResponse{UID: uid, Allowed: true}
	writeJSON(w, http.StatusOK, admissionv1.AdmissionReview{TypeMeta: reviewType, Response: response})
}

// serviceOfHost returns the Service that a host name of the form NAME.NAMESPACE.svc stands for.
func serviceOfHost(host string) (types.NamespacedName, bool) {
	parts := strings.Split(host, ".")
	if len(parts) != 3 || parts[2] != "svc" {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: parts[1], Name: parts[0]}, true
}

// checkReachable returns an error if a call to the Service would reach no pod. It reads from the API server and not from
// a cache, so that the answer never depends on how soon one request follows another.
func (p *Plane) checkReachable(ctx context.Context, name types.NamespacedName) error {
	service, err := p.client.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("service %q not found", name.Name)
	}
	if err != nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return err
	}
	hasBackend := p.selectsReadyPod
	if len(service.Spec.Selector) == 0 {
		hasBackend = p.listsReadyEndpoint
	}
	if ok, err := hasBackend(ctx, service); ok || err != nil {
		return err
	}
	return fmt.Errorf("no endpoints available for service %q", name.Name)
}

// selectsReadyPod reports whether the Service's selector matches a Ready pod. It looks at the pods, because the
// EndpointSlices may still be out of date when Helm's wait ends. A terminating pod counts, as it does for kube-proxy.
func (p *Plane) selectsReadyPod(ctx context.Context, service *corev1.Service) (bool, error) {
	options := metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)}
	pods, err := p.client.CoreV1().Pods(service.Namespace).List(ctx, options)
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

// listsReadyEndpoint reports whether a Service without a selector has a ready endpoint in its EndpointSlices.
func (p *Plane) listsReadyEndpoint(ctx context.Context, service *corev1.Service) (bool, error) {
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	list, err := p.client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, options)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	}), nil
}
