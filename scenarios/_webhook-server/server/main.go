// Command server is the scenario's admission webhook, conversion webhook and APIService. It needs only the standard library.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
)

func main() {
	http.HandleFunc("POST /mutate", answerReview(addFinalizer))
	http.HandleFunc("POST /convert", answerReview(convert))
	http.HandleFunc("GET /apis/prices.example.com/v1", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"kind":"APIResourceList","apiVersion":"v1","groupVersion":"prices.example.com/v1","resources":[]}`)
	})
	http.HandleFunc("GET /apis/prices.example.com/v1/currency", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "euro")
	})
	log.Fatal(http.ListenAndServeTLS(":9443", "/certs/tls.crt", "/certs/tls.key", nil))
}

// review is an AdmissionReview or a ConversionReview.
type review struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Request    *request  `json:"request,omitempty"`
	Response   *response `json:"response"`
}

type request struct {
	UID               string   `json:"uid"`
	DesiredAPIVersion string   `json:"desiredAPIVersion"`
	Objects           []widget `json:"objects"`
}

type response struct {
	UID              string   `json:"uid"`
	Allowed          bool     `json:"allowed,omitempty"`
	PatchType        string   `json:"patchType,omitempty"`
	Patch            []byte   `json:"patch,omitempty"`
	Result           status   `json:"result,omitzero"`
	ConvertedObjects []widget `json:"convertedObjects,omitempty"`
}

type status struct {
	Status string `json:"status"`
}

type widget struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   json.RawMessage   `json:"metadata"`
	Spec       map[string]string `json:"spec"`
}

func answerReview(answer func(*request) *response) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body review
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		body.Response = answer(body.Request)
		body.Response.UID = body.Request.UID
		body.Request = nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // If this fails, the API server reports the broken response.
	}
}

func addFinalizer(*request) *response {
	patch := `[{"op":"add","path":"/metadata/finalizers","value":["example.com/tidy"]}]`
	return &response{Allowed: true, PatchType: "JSONPatch", Patch: []byte(patch)}
}

// convert renames a Widget's only field, which is "colour" in v1 and "shade" in v2.
func convert(r *request) *response {
	field := map[string]string{"example.com/v1": "colour", "example.com/v2": "shade"}
	for i, w := range r.Objects {
		r.Objects[i].APIVersion = r.DesiredAPIVersion
		r.Objects[i].Spec = map[string]string{field[r.DesiredAPIVersion]: w.Spec[field[w.APIVersion]]}
	}
	return &response{Result: status{Status: "Success"}, ConvertedObjects: r.Objects}
}
