package controlplane

import (
	"encoding/json"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// standIn answers in place of a chart's servers, which are never called.
// Without an answer, the API server could not list a converted resource, every
// client's discovery would report an APIService's group as broken, and a
// webhook would refuse all that it matches.
func (p *Plane) standIn() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: r.PathValue("group") + "/" + r.PathValue("version"),
			APIResources: []metav1.APIResource{},
		})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// Of an admission's request only the UID matters, which both kinds have.
		var review apiextensionsv1.ConversionReview
		switch err := json.NewDecoder(r.Body).Decode(&review); {
		case err != nil || review.Request == nil:
			http.Error(w, "the embedded cluster does not call Services", http.StatusNotFound)
		case review.Kind == "AdmissionReview":
			p.admit(w, r, review.TypeMeta, review.Request.UID)
		default:
			convert(w, review)
		}
	})
	return mux
}

// convert changes only apiVersion, like the conversion strategy None.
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
	reply(w, http.StatusOK, apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // The API server notices a broken reply.
}
