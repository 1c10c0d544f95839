package observe

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/redact"
)

// Finalizer is the finalizer that the harness puts on objects to delay their deletion. No recording shows it.
const Finalizer = "lifecycle.test/linger"

// isHelmReleaseSecret reports whether an object is a Secret in which Helm stores a release.
func isHelmReleaseSecret(object *unstructured.Unstructured) bool {
	return kube.ObjectKind(object) == kube.Secret && kube.Field(object, "type") == "helm.sh/release.v1"
}

// dropBulkyFields removes from an object, in place, the large fields that nothing needs. It returns the object.
func dropBulkyFields(object *unstructured.Unstructured) *unstructured.Unstructured {
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if isHelmReleaseSecret(object) {
		delete(object.Object, "data")
	}
	if kube.ObjectKind(object) == kube.CRD {
		versions, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "versions")
		list, _ := versions.([]any)
		for _, version := range list {
			if fields, ok := version.(map[string]any); ok {
				delete(fields, "schema")
			}
		}
	}
	return object
}

// recordedState returns an object as a recording holds it. Each value of a Secret is replaced by its fingerprint.
func (o *Observer) recordedState(object *unstructured.Unstructured) json.RawMessage {
	object = dropBulkyFields(object.DeepCopy())
	if finalizers := object.GetFinalizers(); slices.Contains(finalizers, Finalizer) {
		others := slices.DeleteFunc(finalizers, func(name string) bool { return name == Finalizer })
		if len(others) == 0 {
			others = nil // which removes the field
		}
		object.SetFinalizers(others)
	}
	if kube.ObjectKind(object) == kube.Secret {
		fingerprints := map[string]any{}
		for key, value := range redact.Values(object) {
			fingerprints[key] = o.fingerprint(value)
		}
		object.Object["data"] = fingerprints
		delete(object.Object, "stringData")
	}
	data, _ := json.Marshal(object.Object) // it was decoded from JSON
	return data
}

// fingerprint returns a short text in base64 that is equal for equal values within this run.
func (o *Observer) fingerprint(value string) string {
	const size = 9
	mac := hmac.New(sha256.New, o.fingerprintKey)
	mac.Write([]byte(value))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)[:size])
}
