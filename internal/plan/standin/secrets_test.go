package standin_test

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/standin"
)

func secretFor(t *testing.T, apiVersion, kind, spec string) *corev1.Secret {
	t.Helper()
	source := &unstructured.Unstructured{}
	text := "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: source}, spec: " + spec + "}"
	if err := yaml.Unmarshal([]byte(text), source); err != nil {
		t.Fatal(err)
	}
	secret, err := standin.Secret(source, nil)
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func TestCertificateIsReal(t *testing.T) {
	for privateKey, header := range map[string]string{
		"{}":                   "BEGIN RSA PRIVATE KEY",
		"{encoding: PKCS8}":    "BEGIN PRIVATE KEY",
		"{algorithm: ECDSA}":   "BEGIN EC PRIVATE KEY",
		"{algorithm: Ed25519}": "BEGIN PRIVATE KEY",
	} {
		spec := "{secretName: tls, dnsNames: [shop.tenant.svc], ipAddresses: [127.0.0.1], privateKey: " + privateKey + "}"
		data := secretFor(t, "cert-manager.io/v1", "Certificate", spec).Data
		pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
		if err != nil || !strings.Contains(string(data["tls.key"]), header) {
			t.Fatalf("%s: the key does not have %q, or does not fit: %v", privateKey, header, err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(data["ca.crt"])
		for host, isValid := range map[string]bool{"shop.tenant.svc": true, "127.0.0.1": true, "other.tenant.svc": false} {
			if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}); (err == nil) != isValid {
				t.Errorf("%s, for %s: %v", privateKey, host, err)
			}
		}
	}
}

func TestSecretHasTheKeysThatItsSourceNames(t *testing.T) {
	const external, sealed = "external-secrets.io/v1", "bitnami.com/v1alpha1"
	for _, c := range []struct{ apiVersion, kind, spec, want string }{
		{external, "ExternalSecret", "{data: [{secretKey: a}, {secretKey: b}]}", "source Opaque a b"},
		{external, "ExternalSecret", "{data: [{secretKey: a}], target: {name: db, template: {data: {url: x}}}}", "db Opaque url"},
		{external, "ExternalSecret", "{data: [{secretKey: a}], target: {template: {mergePolicy: Merge, data: {url: x}}}}",
			"source Opaque a url"},
		{external, "ExternalSecret", "{target: {template: {type: kubernetes.io/tls}}}",
			"source kubernetes.io/tls ca.crt tls.crt tls.key"},
		{"cert-manager.io/v1", "Certificate",
			"{secretName: tls, keystores: {jks: {create: true}}, additionalOutputFormats: [{type: DER}, {type: CombinedPEM}]}",
			"tls kubernetes.io/tls ca.crt key.der keystore.jks tls-combined.pem tls.crt tls.key truststore.jks"},
		{sealed, "SealedSecret", "{encryptedData: {token: x}}", "source Opaque token"},
		{sealed, "SealedSecret", "{template: {type: kubernetes.io/dockerconfigjson}}",
			"source kubernetes.io/dockerconfigjson .dockerconfigjson"},
	} {
		secret := secretFor(t, c.apiVersion, c.kind, c.spec)
		got := secret.Name + " " + string(secret.Type) + " " + strings.Join(slices.Sorted(maps.Keys(secret.Data)), " ")
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.spec, got, c.want)
		}
	}
}
