package addons

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The annotations that ask cert-manager for a caBundle. Their values are NAMESPACE/NAME.
const (
	injectFromCertificate = "cert-manager.io/inject-ca-from"
	injectFromSecret      = "cert-manager.io/inject-ca-from-secret"
)

// injectCA sets the caBundle of a webhook configuration, a CRD or an APIService that asks for the CA of a stand-in Secret.
func (s *StandIns) injectCA(ctx context.Context, view *observe.View, o *observe.Object) {
	if o.Namespace != "" || len(s.sources) == 0 {
		return
	}
	secret := secretToInject(view, o)
	if s.sources[secret] == "" {
		return
	}
	s.once(fmt.Sprint("inject ", o.UID, o.Live.GetResourceVersion()), func() error {
		stored, err := s.session.Typed.CoreV1().Secrets(secret.Namespace).Get(ctx, secret.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		operations := injections(o.Live, stored.Data[standin.CAKey])
		if len(operations) == 0 {
			return nil
		}
		patch, err := json.Marshal(operations)
		if err != nil {
			return err
		}
		// The field manager is cert-manager's, which a server-side apply of the chart then meets as it would in production.
		options := metav1.PatchOptions{FieldManager: "cert-manager-cainjector"}
		_, err = s.session.ClientFor(o).Patch(ctx, o.Name, types.JSONPatchType, patch, options)
		return err
	})
}

// secretToInject returns the Secret whose CA an object asks for, or the zero value.
func secretToInject(view *observe.View, o *observe.Object) record.Ref {
	annotations := o.Live.GetAnnotations()
	if namespace, name, found := strings.Cut(annotations[injectFromSecret], "/"); found {
		return kube.RefTo(kube.Secret, namespace, name)
	}
	namespace, name, _ := strings.Cut(annotations[injectFromCertificate], "/")
	certificate := view.Last(kube.RefTo(kube.Certificate, namespace, name))
	if certificate == nil {
		return record.Ref{}
	}
	secret, _ := kube.SecretMadeBy(certificate.Live)
	return kube.RefTo(kube.Secret, namespace, secret)
}

// injection is an operation of a JSON patch.
type injection struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value []byte `json:"value"`
}

// injections returns an operation for each caBundle of an object that lacks the CA.
func injections(u *unstructured.Unstructured, ca []byte) []injection {
	var operations []injection
	add := func(path string, holder map[string]any) {
		encoded, _ := holder["caBundle"].(string)
		bundle, _ := base64.StdEncoding.DecodeString(encoded) // The API server has validated it.
		if holder != nil && !bytes.Contains(bundle, ca) {
			operations = append(operations, injection{Op: "add", Path: path + "/caBundle", Value: ca})
		}
	}
	switch kube.ObjectKind(u) {
	case kube.ValidatingWebhooks, kube.MutatingWebhooks:
		webhooks, _, _ := unstructured.NestedSlice(u.Object, "webhooks")
		for i, webhook := range webhooks {
			fields, _ := webhook.(map[string]any)
			add(fmt.Sprintf("/webhooks/%d/clientConfig", i), mappingAt(fields, "clientConfig"))
		}
	case kube.CRD:
		add("/spec/conversion/webhook/clientConfig", mappingAt(u.Object, "spec", "conversion", "webhook", "clientConfig"))
	case kube.APIService:
		add("/spec", mappingAt(u.Object, "spec"))
	}
	return operations
}

func mappingAt(object map[string]any, path ...string) map[string]any {
	mapping, _, _ := unstructured.NestedMap(object, path...)
	return mapping
}
