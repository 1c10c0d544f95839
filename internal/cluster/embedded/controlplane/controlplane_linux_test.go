package controlplane

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A whole control plane needs a supervisor, so package embedded tests that.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCertificates(t *testing.T) {
	ca, err := newCertificateAuthority("test")
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.pem())
	leaf := func(pair keyPair, err error) *x509.Certificate {
		must(t, err)
		certificate, err := pair.parse()
		must(t, err)
		return certificate.Leaf
	}
	server := leaf(ca.issueServerCert("10.96.0.1", "kubernetes"))
	client := leaf(ca.issueClientCert("admin", "system:masters"))
	if got := client.Subject.String(); got != "CN=admin,O=system:masters" {
		t.Errorf("the client is %s", got)
	}
	for name, test := range map[string]struct {
		certificate *x509.Certificate
		usage       x509.ExtKeyUsage
		host        string
		valid       bool
	}{
		"a server by address":      {server, x509.ExtKeyUsageServerAuth, "10.96.0.1", true},
		"a server by name":         {server, x509.ExtKeyUsageServerAuth, "kubernetes", true},
		"a server by another name": {server, x509.ExtKeyUsageServerAuth, "other", false},
		"a server as a client":     {server, x509.ExtKeyUsageClientAuth, "", false},
		"a client":                 {client, x509.ExtKeyUsageClientAuth, "", true},
		"a client as a server":     {client, x509.ExtKeyUsageServerAuth, "", false},
	} {
		options := x509.VerifyOptions{Roots: roots, DNSName: test.host, KeyUsages: []x509.ExtKeyUsage{test.usage}}
		_, err := test.certificate.Verify(options)
		if (err == nil) != test.valid {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func TestEgressEndsAtAKubeletOrTheStandIn(t *testing.T) {
	ca, err := newCertificateAuthority("test")
	must(t, err)
	p := &Plane{ca: ca}
	p.egressProxy.stub = serveTLSOnTunnel(p.stubHandler(), &tls.Config{GetCertificate: p.stubCertificate})
	kubelet := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "kubelet") }
	must(t, p.ServeKubelet("node.test:10250", http.HandlerFunc(kubelet)))
	proxy := httptest.NewServer(http.HandlerFunc(p.connect))
	defer proxy.Close()
	proxyURL, err := url.Parse(proxy.URL)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(ca.cert)
	pair, err := ca.issueClientCert(kubeletClientUser)
	must(t, err)
	apiServer, err := pair.parse()
	must(t, err)

	get := func(address string, certificates ...tls.Certificate) (string, error) {
		client := http.Client{Transport: &http.Transport{
			Proxy:             http.ProxyURL(proxyURL),
			DisableKeepAlives: true,
			TLSClientConfig:   &tls.Config{RootCAs: roots, Certificates: certificates},
		}}
		response, err := client.Get("https://" + address)
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	const refusal = "no real pod is behind this address in the embedded cluster\n"
	for address, want := range map[string]string{"node.test:10250": "kubelet", "node.test:443": refusal, "webhook.test": refusal} {
		if got, err := get(address, *apiServer); err != nil || got != want {
			t.Errorf("%s answers %q, %v; want %q", address, got, err, want)
		}
	}
	if got, err := get("node.test:10250"); err == nil {
		t.Errorf("with no certificate, the kubelet answers %q", got)
	}
}

func TestStandIn(t *testing.T) {
	const review = `{"request": {"uid": "1", "desiredAPIVersion": "x.io/v2", "objects": [%s]}}`
	for name, test := range map[string]struct {
		method, path, body string
		status             int
		want               string
	}{
		"discovery": {"GET", "/apis/x.io/v1", "", http.StatusOK, `"groupVersion":"x.io/v1","resources":[]`},
		"a conversion": {
			"POST", "/convert", fmt.Sprintf(review, `{"apiVersion": "x.io/v1", "kind": "Widget", "spec": 1}`), http.StatusOK,
			`"uid":"1","convertedObjects":[{"apiVersion":"x.io/v2","kind":"Widget","spec":1}],"result":{"metadata":{},"status":"Success"}`,
		},
		"an object with no kind": {"POST", "/convert", fmt.Sprintf(review, "{}"), http.StatusBadRequest, "'Kind' is missing"},
		"anything else":          {"GET", "/apis/x.io/v1/widgets", "", http.StatusNotFound, "no real pod"},
	} {
		response := httptest.NewRecorder()
		(&Plane{}).stubHandler().ServeHTTP(response, httptest.NewRequest(test.method, test.path, strings.NewReader(test.body)))
		if response.Code != test.status || !strings.Contains(response.Body.String(), test.want) {
			t.Errorf("%s: %d %s", name, response.Code, response.Body)
		}
	}
}

func TestWaitsOnlyForDiscovery(t *testing.T) {
	type conditions = []corev1.NamespaceCondition
	var (
		discovery = corev1.NamespaceCondition{Type: corev1.NamespaceDeletionDiscoveryFailure, Status: corev1.ConditionTrue}
		content   = corev1.NamespaceCondition{Type: corev1.NamespaceContentRemaining, Status: corev1.ConditionTrue}
		empty     = corev1.NamespaceCondition{Type: corev1.NamespaceContentRemaining, Status: corev1.ConditionFalse}
		held      = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	)
	for name, test := range map[string]struct {
		conditions conditions
		finalizers []corev1.FinalizerName
		want       bool
	}{
		"active":           {nil, held, false},
		"empty":            {conditions{discovery, empty}, held, true},
		"not empty":        {conditions{discovery, content}, held, false},
		"already released": {conditions{discovery, empty}, nil, false},
	} {
		namespace := &corev1.Namespace{
			Spec:   corev1.NamespaceSpec{Finalizers: test.finalizers},
			Status: corev1.NamespaceStatus{Conditions: test.conditions},
		}
		if got := waitsOnlyForDiscovery(namespace); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	var log logTail
	for _, text := range []string{"first\n", strings.Repeat("x", 3000), "\nlast\n"} {
		if n, err := io.WriteString(&log, text); n != len(text) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(text), err)
		}
	}
	if got := log.String(); got != strings.Repeat("x", 2042)+"\nlast" {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}
