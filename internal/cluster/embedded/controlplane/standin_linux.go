package controlplane

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// standIn answers in place of a chart's servers, which are never called.
// Without an answer, the API server could not list a converted resource, and
// every client's discovery would report an APIService's group as broken.
func standIn() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: r.PathValue("group") + "/" + r.PathValue("version"),
			APIResources: []metav1.APIResource{},
		})
	})
	mux.HandleFunc("/", convert)
	return mux
}

// convert changes only apiVersion, like the conversion strategy None.
func convert(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the embedded cluster does not call Services", http.StatusNotFound)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	reply(w, apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // The API server notices a broken reply.
}

// standInCertificate finds one that the API server will trust. A chart that
// sets caBundle keeps the matching certificate in a Secret beside its Service.
// Without caBundle, the API server trusts the cluster's own authority.
func (p *Plane) standInCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := hello.ServerName
	if conn, ok := hello.Conn.(dialled); ok && name == "" {
		name = conn.host
	}
	if parts := strings.Split(name, "."); len(parts) == 3 && parts[2] == "svc" {
		secrets, err := p.client.CoreV1().Secrets(parts[1]).List(hello.Context(), metav1.ListOptions{})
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
					if c, err := (keyPair{cert: cert, key: key}).tls(); err == nil && c.Leaf.VerifyHostname(name) == nil {
						return c, nil
					}
				}
			}
		}
	}
	pair, err := p.ca.server(name)
	if err != nil {
		return nil, err
	}
	return pair.tls()
}
