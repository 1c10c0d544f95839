package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// stubCertificate returns a serving certificate for stubHandler that the API server will trust. A conversion webhook or
// an APIService that sets caBundle trusts only the chart's own certificate, so that is preferred. Without caBundle, and
// for admission webhooks, one signed by the cluster's CA is enough.
func (p *Plane) stubCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := hello.ServerName
	// A client that calls an IP address sends no server name.
	if conn, ok := hello.Conn.(tunnelConn); ok && name == "" {
		name = conn.host
	}
	if service, ok := serviceOfHost(name); ok {
		certificate, err := p.chartCertificate(hello.Context(), service, name)
		if certificate != nil || err != nil {
			return certificate, err
		}
	}
	pair, err := p.ca.issueServerCert(name)
	if err != nil {
		return nil, err
	}
	return pair.parse()
}

// chartCertificate looks for a Service's serving certificate in the Secrets of its namespace, and returns nil if there
// is none. A TLS handshake does not show which webhook is being called, so the certificate must also be trusted by every
// admission webhook that uses the Service.
func (p *Plane) chartCertificate(ctx context.Context, service types.NamespacedName, host string) (*tls.Certificate, error) {
	secrets, err := p.client.CoreV1().Secrets(service.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets.Items {
		for _, certificate := range certificatesFor(host, secret.Data) {
			if trusted, err := p.webhooksTrust(ctx, service, certificate); trusted || err != nil {
				return certificate, err
			}
		}
	}
	return nil, nil
}

// certificatesFor returns the certificates in a Secret's data that are valid for the host and whose key is there too.
// It tries every pair of entries, because charts name them as they please.
func certificatesFor(host string, data map[string][]byte) []*tls.Certificate {
	var found []*tls.Certificate
	for _, cert := range data {
		if !strings.HasPrefix(string(cert), "-----BEGIN CERTIFICATE") {
			continue
		}
		for _, key := range data {
			certificate, err := keyPair{cert: cert, key: key}.parse()
			if err == nil && certificate.Leaf.VerifyHostname(host) == nil {
				found = append(found, certificate)
			}
		}
	}
	return found
}

// webhooksTrust reports whether every fail-closed admission webhook that calls the Service would trust the certificate.
func (p *Plane) webhooksTrust(ctx context.Context, service types.NamespacedName, c *tls.Certificate) (bool, error) {
	api := p.client.AdmissionregistrationV1()
	validating, validatingErr := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, mutatingErr := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := errors.Join(validatingErr, mutatingErr); err != nil {
		return false, err
	}
	var webhooks []webhook
	for i := range validating.Items {
		webhooks = append(webhooks, failClosedWebhooks(&validating.Items[i])...)
	}
	for i := range mutating.Items {
		webhooks = append(webhooks, failClosedWebhooks(&mutating.Items[i])...)
	}
	for _, w := range webhooks {
		target := w.client.Service
		callsService := target != nil && target.Namespace == service.Namespace && target.Name == service.Name
		if callsService && !isTrustedBy(w.client.CABundle, c) {
			return false, nil
		}
	}
	return true, nil
}

// isTrustedBy reports whether a CA in the PEM bundle has signed the certificate.
func isTrustedBy(bundle []byte, c *tls.Certificate) bool {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(bundle)
	for _, der := range c.Certificate[1:] {
		options.Intermediates.AppendCertsFromPEM(encodeCertificate(der))
	}
	_, err := c.Leaf.Verify(options)
	return err == nil
}
