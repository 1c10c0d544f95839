package embedded_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	noService   = `service "guard" not found`
	noEndpoints = `no endpoints available for service "guard"`
)

// guard registers a webhook for the ConfigMaps whose label "guarded" is its policy, in lower case.
func (s space) guard(kind, policy, review string, bundle []byte) client.Object {
	s.Helper()
	return s.apply("webhook.yaml", "KIND", kind, "POLICYNAME", strings.ToLower(policy), "POLICY", policy,
		"REVIEW", review, "BUNDLE", base64.StdEncoding.EncodeToString(bundle))[0]
}

func guardService(selector map[string]string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "guard"},
		Spec:       corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 443}}},
	}
}

func (s space) guardPod(name string) *corev1.Pod {
	s.Helper()
	pod := script(name, "sleep infinity")
	pod.Labels, pod.Spec.RestartPolicy = map[string]string{"app": "guard"}, corev1.RestartPolicyAlways
	s.create(pod)
	return s.await(name, ready)
}

// offer creates a ConfigMap in a dry run, which webhooks see like any request.
func (s space) offer(name, guarded string) error {
	meta := metav1.ObjectMeta{Namespace: s.name, Name: name, Labels: map[string]string{"guarded": guarded}}
	return s.objects.Create(s.Context(), &corev1.ConfigMap{ObjectMeta: meta}, client.DryRunAll)
}

func (s space) refused(reason string) error {
	err := s.offer("a", "fail")
	want := `failed calling webhook "fail.test.example": failed to call webhook: ` +
		`Post "https://guard.` + s.name + `.svc:443/admit?timeout=10s": ` + reason
	if !apierrors.IsInternalError(err) || !strings.HasSuffix(err.Error(), want) {
		return fmt.Errorf("got %v, want %s", err, want)
	}
	return nil
}

// awaitRefusal is for when the API server has yet to learn of a webhook or a Service.
func (s space) awaitRefusal(reason string) {
	s.Helper()
	s.eventually("a refusal", func() error { return s.refused(reason) })
}

func TestWebhookRefusesOnlyWithNothingBehindIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, review string
		// bundle chooses the caBundle, given the certificate in the chart's Secret and an unrelated one.
		bundle func(own, other []byte) []byte
	}{
		"no bundle":       {"Validating", "v1", func(_, _ []byte) []byte { return nil }},
		"a placeholder":   {"Mutating", "v1", func(_, _ []byte) []byte { return []byte("\n") }},
		"the chart's own": {"Mutating", "v1beta1", func(own, _ []byte) []byte { return own }},
		"an unknown key":  {"Validating", "v1beta1", func(_, other []byte) []byte { return other }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shared.space(t)
			own, key, err := cert.GenerateSelfSignedCertKey("guard."+s.name+".svc", nil, nil)
			check(t, err)
			other, _, err := cert.GenerateSelfSignedCertKey("other.example", nil, nil)
			check(t, err)
			s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "serving"}, Data: map[string][]byte{"cert": own, "key": key}})
			configuration := s.guard(c.kind, "Fail", c.review, c.bundle(own, other))
			s.awaitRefusal(noService)

			service := guardService(map[string]string{"app": "guard"})
			s.create(service)
			s.awaitRefusal(noEndpoints)

			// From here on nothing is awaited: the very next request gets the new answer.
			first, last := s.guardPod("first"), s.guardPod("last")
			check(t, s.offer("a", "fail"))
			check(t, s.objects.Delete(t.Context(), first, client.GracePeriodSeconds(0)))
			check(t, s.offer("a", "fail"))
			check(t, s.objects.Delete(t.Context(), last, client.GracePeriodSeconds(0)))
			check(t, s.refused(noEndpoints))
			s.guardPod("again")
			check(t, s.offer("a", "fail"))
			check(t, s.objects.Delete(t.Context(), service))
			check(t, s.refused(noService))

			check(t, s.objects.Delete(t.Context(), configuration))
			s.eventually("the webhook to be forgotten", func() error { return s.offer("a", "fail") })
		})
	}
}

func TestDeadWebhookRefusesOnlyWhatItMatches(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	// In this order, the refusal shows that the API server knows of both.
	s.guard("Validating", "Ignore", "v1", []byte("\n"))
	s.guard("Validating", "Fail", "v1", nil)
	s.awaitRefusal(noService)

	check(t, s.offer("a", "ignore"))
	check(t, s.offer("a", "unselected"))
	check(t, s.offer("exempt", "fail"))
	check(t, shared.space(t).offer("a", "fail"))
	s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"guarded": "fail"}}})
}

func TestWebhookWithEndpointsOfItsOwn(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	s.create(guardService(nil))
	s.guard("Validating", "Fail", "v1", nil)
	s.guardPod("unselected")
	s.awaitRefusal(noEndpoints)

	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "guard", Labels: map[string]string{discoveryv1.LabelServiceName: "guard"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}}},
	}
	s.create(slice)
	check(t, s.offer("a", "fail"))
	slice.Endpoints[0].Conditions.Ready = new(false)
	check(t, s.objects.Update(t.Context(), slice))
	check(t, s.refused(noEndpoints))
}

func TestAnOperatorThatInsistsKeepsItsBundle(t *testing.T) {
	t.Parallel()
	s := shared.space(t)
	bundle := []byte("the operator's")
	key := client.ObjectKeyFromObject(s.guard("Validating", "Fail", "v1", bundle))
	for writes := range 20 {
		stored := &admissionv1.ValidatingWebhookConfiguration{}
		check(t, s.objects.Get(t.Context(), key, stored))
		got := &stored.Webhooks[0].ClientConfig.CABundle
		if !bytes.HasPrefix(*got, bundle) || writes == 0 && bytes.Equal(*got, bundle) {
			t.Fatalf("after %d writes the bundle is %q", writes, *got)
		}
		if bytes.Equal(*got, bundle) {
			return
		}
		*got = bundle
		check(t, s.objects.Update(t.Context(), stored))
	}
	t.Error("the operator would write for ever")
}
