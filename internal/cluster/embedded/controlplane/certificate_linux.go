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

// standInCertificate finds one that the API server will trust. A conversion or
// an APIService that sets caBundle trusts only the chart's own. Without
// caBundle, and for admission, the cluster's authority will do.
func (p *Plane) standInCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := hello.ServerName
	if conn, ok := hello.Conn.(dialled); ok && name == "" {
		name = conn.host
	}
	if service, ok := serviceOf(name); ok {
		if own, err := p.chartCertificate(hello.Context(), service, name); own != nil || err != nil {
			return own, err
		}
	}
	pair, err := p.ca.server(name)
	if err != nil {
		return nil, err
	}
	return pair.tls()
}

// chartCertificate looks in the Secrets beside a Service. A handshake doesn't
// tell who calls, so every admission webhook on that Service must accept it too.
func (p *Plane) chartCertificate(ctx context.Context, service types.NamespacedName, host string) (*tls.Certificate, error) {
	secrets, err := p.client.CoreV1().Secrets(service.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets.Items {
		// Charts name the two keys as they please.
		for _, cert := range secret.Data {
			if !strings.HasPrefix(string(cert), "-----BEGIN CERTIFICATE") {
				continue
			}
			for _, key := range secret.Data {
				c, err := (keyPair{cert: cert, key: key}).tls()
				if err != nil || c.Leaf.VerifyHostname(host) != nil {
					continue
				}
				if ok, err := p.webhooksAccept(ctx, service, c); ok || err != nil {
					return c, err
				}
			}
		}
	}
	return nil, nil
}

func (p *Plane) webhooksAccept(ctx context.Context, service types.NamespacedName, c *tls.Certificate) (bool, error) {
	api := p.client.AdmissionregistrationV1()
	validating, validatingErr := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, mutatingErr := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := errors.Join(validatingErr, mutatingErr); err != nil {
		return false, err
	}
	var webhooks []webhook
	for i := range validating.Items {
		webhooks = append(webhooks, failClosed(&validating.Items[i])...)
	}
	for i := range mutating.Items {
		webhooks = append(webhooks, failClosed(&mutating.Items[i])...)
	}
	for _, w := range webhooks {
		if s := w.client.Service; s != nil && s.Namespace == service.Namespace && s.Name == service.Name && !trusts(w.client.CABundle, c) {
			return false, nil
		}
	}
	return true, nil
}

func trusts(bundle []byte, c *tls.Certificate) bool {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(bundle)
	for _, der := range c.Certificate[1:] {
		options.Intermediates.AppendCertsFromPEM(encodeCertificate(der))
	}
	_, err := c.Leaf.Verify(options)
	return err == nil
}
