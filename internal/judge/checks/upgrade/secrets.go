package upgrade

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// isCertificate reports whether a key of a Secret holds a certificate or its private key.
// Those may be generated anew without harm.
func isCertificate(secret *corev1.Secret, key string) bool {
	return secret.Type == corev1.SecretTypeTLS || prose.Mentions(key, ".crt", ".key", ".pem", "tls")
}
