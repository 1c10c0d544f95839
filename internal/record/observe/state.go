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

// Finalizer is the harness's own. No recording shows it.
const Finalizer = "lifecycle.test/linger"

func isHelmRelease(u *unstructured.Unstructured) bool {
	return kube.ObjectKind(u) == kube.Secret && kube.Field(u, "type") == "helm.sh/release.v1"
}

// trim removes from an object, in place, the bulk that nothing needs.
func trim(u *unstructured.Unstructured) *unstructured.Unstructured {
	unstructured.RemoveNestedField(u.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if isHelmRelease(u) {
		delete(u.Object, "data")
	}
	if kube.ObjectKind(u) == kube.CRD {
		versions, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "versions")
		list, _ := versions.([]any)
		for _, version := range list {
			if fields, ok := version.(map[string]any); ok {
				delete(fields, "schema")
			}
		}
	}
	return u
}

// state returns an object as a recording holds it.
func (o *Observer) state(u *unstructured.Unstructured) json.RawMessage {
	u = trim(u.DeepCopy())
	if finalizers := u.GetFinalizers(); slices.Contains(finalizers, Finalizer) {
		finalizers = slices.DeleteFunc(finalizers, func(name string) bool { return name == Finalizer })
		u.SetFinalizers(append([]string(nil), finalizers...))
	}
	if kube.ObjectKind(u) == kube.Secret {
		fingerprints := map[string]any{}
		for key, value := range redact.Values(u) {
			mac := hmac.New(sha256.New, o.key)
			mac.Write([]byte(value))
			fingerprints[key] = base64.StdEncoding.EncodeToString(mac.Sum(nil)[:9])
		}
		u.Object["data"] = fingerprints
		delete(u.Object, "stringData")
	}
	data, _ := json.Marshal(u.Object) // it was decoded from JSON
	return data
}
