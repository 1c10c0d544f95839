package install

import (
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kubectl/pkg/validation"
	"sigs.k8s.io/yaml"
)

// noOpenAPIFactory keeps Helm from downloading the OpenAPI documents of the built-in kinds, which would take a quarter of a
// run's processor time. Helm reads them only to learn that the API server validates those kinds, as it does from 1.27 on.
type noOpenAPIFactory struct {
	kube.Factory
	serverValidates func() bool
}

func newNoOpenAPIFactory(usual kube.Factory, server discovery.ServerVersionInterface) noOpenAPIFactory {
	return noOpenAPIFactory{usual, sync.OnceValue(func() bool {
		info, err := server.ServerVersion()
		if err != nil {
			return false
		}
		v, err := version.ParseGeneric(info.GitVersion)
		return err == nil && v.AtLeast(version.MajorMinor(1, 27))
	})}
}

func (f noOpenAPIFactory) Validator(directive string) (validation.Schema, error) {
	usual, err := f.Factory.Validator(directive)
	if directive != metav1.FieldValidationStrict || err != nil || !f.serverValidates() {
		return usual, err
	}
	return customKindsSchema{usual}, nil
}

// customKindsSchema leaves the built-in kinds to the API server, and validates other kinds as Helm does.
type customKindsSchema struct{ usual validation.Schema }

func (s customKindsSchema) ValidateBytes(data []byte) error {
	var t metav1.TypeMeta
	if yaml.Unmarshal(data, &t) == nil && scheme.Scheme.Recognizes(t.GroupVersionKind()) && !strings.HasSuffix(t.Kind, "List") {
		return nil
	}
	return s.usual.ValidateBytes(data)
}
