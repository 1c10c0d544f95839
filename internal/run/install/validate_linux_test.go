package install_test

import (
	"testing"

	"helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/run/install"
)

func TestValidationIsAsInHelm(t *testing.T) {
	usual, quick, err := install.Factories(t.Context(), newTarget(t))
	must(t, err)
	for doc, want := range map[string]string{
		`{"apiVersion": "v1", "kind": "ConfigMap", "slip": 1}`:                                            "",
		`{"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": "two"}}`:                    "",
		`{"apiVersion": "example.com/v1", "kind": "Unknown"}`:                                             "",
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "slip": 1}]}`: `unknown field "slip"`,
		`{"kind": "ConfigMap"}`: "apiVersion not set",
		`{"apiVersion": "v1"}`:  "kind not set",
	} {
		t.Run(doc, func(t *testing.T) {
			for _, factory := range []kube.Factory{usual, quick} {
				schema, err := factory.Validator(metav1.FieldValidationStrict)
				must(t, err)
				wantError(t, schema.ValidateBytes([]byte(doc)), want)
			}
		})
	}
}
