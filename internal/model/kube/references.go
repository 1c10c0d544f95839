package kube

import (
	"cmp"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Dependency is a ConfigMap, Secret or PVC that a pod refers to.
type Dependency struct {
	record.Ref
	// Optional is set if the pod's spec marks the reference as optional.
	Optional bool
	// PullSecret is set for an image pull secret. A pod starts without one if its image is already on the node.
	PullSecret bool
	// Key is set if the pod reads one key, and not the whole object.
	Key string
}

// PodDependencies returns the ConfigMaps, Secrets and PVCs that a pod in a namespace refers to.
// It leaves out the root CA that every pod gets with its ServiceAccount's token.
func PodDependencies(namespace string, spec *corev1.PodSpec) []Dependency {
	list := dependencyList{namespace: namespace}
	for i := range spec.Volumes {
		list.addVolume(&spec.Volumes[i])
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		list.addEnvironment(&container)
	}
	for _, secret := range spec.ImagePullSecrets {
		list.items = append(list.items, Dependency{Ref: RefTo(Secret, namespace, secret.Name), PullSecret: true})
	}
	return list.items
}

type dependencyList struct {
	namespace string
	items     []Dependency
}

func (l *dependencyList) add(kind schema.GroupKind, name, key string, optional *bool) {
	l.items = append(l.items, Dependency{Ref: RefTo(kind, l.namespace, name), Key: key, Optional: optional != nil && *optional})
}

func (l *dependencyList) addVolume(volume *corev1.Volume) {
	switch {
	case volume.ConfigMap != nil:
		l.add(ConfigMap, volume.ConfigMap.Name, "", volume.ConfigMap.Optional)
	case volume.Secret != nil:
		l.add(Secret, volume.Secret.SecretName, "", volume.Secret.Optional)
	case volume.PersistentVolumeClaim != nil:
		l.add(PVC, volume.PersistentVolumeClaim.ClaimName, "", nil)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil && source.ConfigMap.Name != RootCA {
				l.add(ConfigMap, source.ConfigMap.Name, "", source.ConfigMap.Optional)
			}
			if source.Secret != nil {
				l.add(Secret, source.Secret.Name, "", source.Secret.Optional)
			}
		}
	}
}

func (l *dependencyList) addEnvironment(container *corev1.Container) {
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			l.add(ConfigMap, source.ConfigMapRef.Name, "", source.ConfigMapRef.Optional)
		}
		if source.SecretRef != nil {
			l.add(Secret, source.SecretRef.Name, "", source.SecretRef.Optional)
		}
	}
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			l.add(ConfigMap, ref.Name, ref.Key, ref.Optional)
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			l.add(Secret, ref.Name, ref.Key, ref.Optional)
		}
	}
}

// BackendServices returns the Services that the API server calls because of a webhook configuration,
// an APIService or a CRD's conversion webhook. state is the object as JSON.
func BackendServices(ref record.Ref, state json.RawMessage) []record.Ref {
	var services []*admissionv1.ServiceReference
	switch KindOf(ref) {
	case ValidatingWebhooks, MutatingWebhooks: // Both kinds have the same clientConfig.
		for _, webhook := range Decode[admissionv1.ValidatingWebhookConfiguration](state).Webhooks {
			services = append(services, webhook.ClientConfig.Service)
		}
	case APIService, CRD:
		spec := Decode[struct {
			Spec struct {
				Service    *admissionv1.ServiceReference
				Conversion struct {
					Webhook struct {
						ClientConfig struct{ Service *admissionv1.ServiceReference }
					}
				}
			}
		}](state).Spec
		services = append(services, spec.Service, spec.Conversion.Webhook.ClientConfig.Service)
	}
	var refs []record.Ref
	for _, service := range services {
		if service != nil {
			refs = ordered.Add(refs, RefTo(Service, service.Namespace, service.Name))
		}
	}
	return refs
}

// IsBinding reports whether an object is a RoleBinding or a ClusterRoleBinding.
func IsBinding(ref record.Ref) bool {
	return KindOf(ref) == RoleBinding || KindOf(ref) == ClusterRoleBinding
}

// RoleOf returns the Role or ClusterRole that a binding in a namespace refers to.
func RoleOf(namespace string, binding *rbacv1.RoleBinding) record.Ref {
	if binding.RoleRef.Kind == Role.Kind {
		return RefTo(Role, namespace, binding.RoleRef.Name)
	}
	return RefTo(ClusterRole, "", binding.RoleRef.Name)
}

// SubjectServiceAccount returns the ServiceAccount that a subject of a binding in a namespace stands for.
// It returns false for a group, and for a user who is not a ServiceAccount.
func SubjectServiceAccount(namespace string, subject rbacv1.Subject) (record.Ref, bool) {
	if subject.Kind == rbacv1.UserKind {
		return ServiceAccountOfUser(subject.Name)
	}
	return RefTo(ServiceAccount, cmp.Or(subject.Namespace, namespace), subject.Name), subject.Kind == rbacv1.ServiceAccountKind
}
