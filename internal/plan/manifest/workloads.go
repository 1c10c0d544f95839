package manifest

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
)

// GrantsTo returns the set's bindings for the ServiceAccounts of a name, in any namespace.
// A RoleBinding without a namespace is taken to be in defaultNamespace.
func (s *Set) GrantsTo(serviceAccount, defaultNamespace string) []*index.Grant {
	objects := make([]*unstructured.Unstructured, len(s.Docs))
	for i, doc := range s.Docs {
		objects[i] = doc.Unstructured
	}
	return index.RenderedBindings(objects, defaultNamespace).ByName[serviceAccount]
}

// Script returns the shell commands of a workload's pod, including scripts that the pod mounts from one of the set's
// ConfigMaps.
func (s *Set) Script(workload *unstructured.Unstructured) *shell.Script {
	return shell.Of(&kube.PodTemplate(workload).Spec, func(name string) map[string]string {
		for _, doc := range s.Docs {
			if kube.ObjectKind(doc.Unstructured) == kube.ConfigMap && doc.GetName() == name {
				return kube.As[corev1.ConfigMap](doc.Unstructured).Data
			}
		}
		return nil
	})
}
