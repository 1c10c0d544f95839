// Package redact keeps the values of Secrets out of recordings.
package redact

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Secrets is a set of secret values. The zero value is empty.
type Secrets struct{ values map[string]bool }

// Values returns a Secret's data and stringData, decoded.
func Values(secret *unstructured.Unstructured) map[string]string {
	values := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		data, _ := secret.Object[field].(map[string]any)
		for key, value := range data {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			values[key] = text
		}
	}
	return values
}

// Learn adds a Secret's values.
func (s *Secrets) Learn(secret *unstructured.Unstructured) {
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, value := range Values(secret) {
		s.values[value] = true
	}
}

// Add adds the values of another set.
func (s *Secrets) Add(other *Secrets) {
	if s.values == nil {
		s.values = map[string]bool{}
	}
	maps.Copy(s.values, other.values)
}
