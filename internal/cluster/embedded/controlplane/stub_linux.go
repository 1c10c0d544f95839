package controlplane

import (
	"encoding/json"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// stubHandler answers the API server's calls to a chart's APIServices, conversion webhooks and admission webhooks,
// where no real pod does. Without an answer, every client's discovery would report an APIService's group as broken, the
// API server could not list a resource that needs conversion, and an admission webhook would refuse all that it matches.
func (p *Plane) stubHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: r.PathValue("group") + "/" + r.PathValue("version"),
			APIResources: []metav1.APIResource{},
		})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// An AdmissionReview is decoded as a ConversionReview too, since only its request's UID is needed.
		var review apiextensionsv1.ConversionReview
		err := json.NewDecoder(r.Body).Decode(&review)
		switch {
		case err != nil || review.Request == nil:
			http.Error(w, "no real pod is behind this address in the embedded cluster", http.StatusNotFound)
		case review.Kind == "AdmissionReview":
			p.admit(w, r, review.TypeMeta, review.Request.UID)
		default:
			convert(w, review)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if backendOf(r) != backendSimulated {
			// The API server must connect again for its next call, which a real pod may be ready for.
			w.Header().Set("Connection", "close")
		}
		if backendOf(r) == backendDown {
			refuse(w, r, noEndpoints(serviceOf(r).Name))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func backendOf(r *http.Request) backendState {
	state, _ := r.Context().Value(backendKey{}).(backendState)
	return state
}

// convert answers a ConversionReview. It changes only apiVersion, as the conversion strategy None does.
func convert(w http.ResponseWriter, review apiextensionsv1.ConversionReview) {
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
	writeJSON(w, http.StatusOK, apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // If this fails, the API server reports the broken response.
}
