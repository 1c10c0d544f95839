package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// admit answers an AdmissionReview in place of the chart's webhook. It allows the request if the webhook's Service has a
// ready endpoint. Otherwise it answers with an error, as if the webhook were unreachable. The API server applies the
// webhook's rules and failure policy itself.
func (p *Plane) admit(w http.ResponseWriter, r *http.Request, reviewType metav1.TypeMeta, uid types.UID) {
	var err error
	service := serviceOf(r)
	if backendOf(r) == backendNotReady {
		err = noEndpoints(service.Name) // A pod that has turned Ready since may be real, and must not be passed over.
	} else if service.Name != "" {
		err = p.checkReachable(r.Context(), service)
	}
	if err != nil {
		refuse(w, r, err)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: uid, Allowed: true}
	writeJSON(w, http.StatusOK, admissionv1.AdmissionReview{TypeMeta: reviewType, Response: response})
}

// refuse answers with the message that an API server gives when its call to a real server fails.
func refuse(w http.ResponseWriter, r *http.Request, cause error) {
	status := apierrors.NewServiceUnavailable(fmt.Sprintf("Post %q: %v", "https://"+r.Host+r.RequestURI, cause)).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Connection", "close")
	writeJSON(w, http.StatusServiceUnavailable, status)
}

func noEndpoints(service string) error {
	return fmt.Errorf("no endpoints available for service %q", service)
}

// serviceOf returns the Service that a call is for, or the zero value if it is for a URL.
func serviceOf(r *http.Request) types.NamespacedName {
	service, _ := serviceOfHost(r.TLS.ServerName)
	return service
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
	return noEndpoints(name.Name)
}

// selectsReadyPod reports whether the Service's selector matches a Ready pod.
func (p *Plane) selectsReadyPod(ctx context.Context, service *corev1.Service) (bool, error) {
	pods, err := p.selectedPods(ctx, service)
	return chooseEndpoint(service, pods) != nil, err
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
