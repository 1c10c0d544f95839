package standin

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// CAKey is the key of a Certificate's Secret that holds the certificate of its CA.
const CAKey = "ca.crt"

type certificate struct {
	Spec certificateSpec `json:"spec"`
}

// certificateSpec has the fields of a cert-manager Certificate that decide what is issued.
type certificateSpec struct {
	CommonName     string   `json:"commonName"`
	DNSNames       []string `json:"dnsNames"`
	IPAddresses    []string `json:"ipAddresses"`
	URIs           []string `json:"uris"`
	EmailAddresses []string `json:"emailAddresses"`
	IsCA           bool     `json:"isCA"`
	Subject        struct {
		Organizations []string `json:"organizations"`
	} `json:"subject"`
	PrivateKey struct {
		Algorithm string `json:"algorithm"`
		Encoding  string `json:"encoding"`
	} `json:"privateKey"`
	AdditionalOutputFormats []struct {
		Type string `json:"type"`
	} `json:"additionalOutputFormats"`
}

// authority stands in for every issuer. Its key exists only in memory.
type authority struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

var sharedAuthority = sync.OnceValues(func() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	own, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "lifecycle", NotBefore: time.Now().Add(-time.Hour)}, key)
	return &authority{certificate: own, key: key}, err
})

// sharedRSAKey is the key of all RSA certificates, since making one is slow.
var sharedRSAKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// issue returns the data of the Secret that cert-manager would write for a Certificate. It serves a server and a client alike.
func issue(spec *certificateSpec) (map[string][]byte, error) {
	ca, err := sharedAuthority()
	if err != nil {
		return nil, err
	}
	key, err := newKey(spec.PrivateKey.Algorithm)
	if err != nil {
		return nil, err
	}
	template := spec.template()
	template.NotBefore = ca.certificate.NotBefore
	template.NotAfter = ca.certificate.NotAfter
	der, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := encodeKey(key, spec.PrivateKey.Encoding)
	if err != nil {
		return nil, err
	}
	data := map[string][]byte{
		corev1.TLSCertKey:       pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}),
		corev1.TLSPrivateKeyKey: keyPEM,
		CAKey:                   pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: ca.certificate.Raw}),
	}
	for _, format := range spec.AdditionalOutputFormats {
		switch format.Type {
		case "CombinedPEM":
			data["tls-combined.pem"] = slices.Concat(keyPEM, data[corev1.TLSCertKey])
		case "DER":
			block, _ := pem.Decode(keyPEM)
			data["key.der"] = block.Bytes
		}
	}
	return data, nil
}

func (spec *certificateSpec) template() *x509.Certificate {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: cmp.Or(spec.CommonName, "stand-in"), Organization: spec.Subject.Organizations},
		DNSNames:              spec.DNSNames,
		EmailAddresses:        spec.EmailAddresses,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  spec.IsCA,
	}
	if spec.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, address := range spec.IPAddresses {
		if ip := net.ParseIP(address); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		}
	}
	for _, text := range spec.URIs {
		if uri, err := url.Parse(text); err == nil {
			template.URIs = append(template.URIs, uri)
		}
	}
	return template
}

// newKey returns a key for one of cert-manager's algorithms, of which RSA is the default.
func newKey(algorithm string) (crypto.Signer, error) {
	switch algorithm {
	case "ECDSA":
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "Ed25519":
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}
	return sharedRSAKey()
}

func encodeKey(key crypto.Signer, encoding string) ([]byte, error) {
	_, hasOnlyPKCS8 := key.(ed25519.PrivateKey)
	if encoding != "PKCS8" && !hasOnlyPKCS8 {
		return keyutil.MarshalPrivateKeyToPEM(key)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}), err
}
