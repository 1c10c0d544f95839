package kube

import (
	"cmp"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Need is an object that a pod refers to.
type Dependency struct {
	record.Ref
	Optional bool
	// Pull is set for a pull secret, without which a pod still starts if its image is at hand.
	PullSecret bool
	// Key is set where one key is read rather than the whole object.
	Key string
}

// Needs lists the ConfigMaps, Secrets and claims of a pod.
func PodDependencies(namespace string, spec *corev1.PodSpec) []Dependency {
	var all []Dependency
	add := func(kind schema.GroupKind, name, key string, optional *bool) {
		all = append(all, Dependency{Ref: RefTo(kind, namespace, name), Key: key, Optional: optional != nil && *optional})
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			add(ConfigMap, volume.ConfigMap.Name, "", volume.ConfigMap.Optional)
		case volume.Secret != nil:
			add(Secret, volume.Secret.SecretName, "", volume.Secret.Optional)
		case volume.PersistentVolumeClaim != nil:
			add(PVC, volume.PersistentVolumeClaim.ClaimName, "", nil)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil && source.ConfigMap.Name != RootCA {
					add(ConfigMap, source.ConfigMap.Name, "", source.ConfigMap.Optional)
				}
				if source.Secret != nil {
					add(Secret, source.Secret.Name, "", source.Secret.Optional)
				}
			}
		}
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, from := range c.EnvFrom {
			if from.ConfigMapRef != nil {
				add(ConfigMap, from.ConfigMapRef.Name, "", from.ConfigMapRef.Optional)
			}
			if from.SecretRef != nil {
				add(Secret, from.SecretRef.Name, "", from.SecretRef.Optional)
			}
		}
		for _, env := range c.Env {
			if env.ValueFrom == nil {
				continue
			}
			if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
				add(ConfigMap, ref.Name, ref.Key, ref.Optional)
			}
			if ref := env.ValueFrom.SecretKeyRef; ref != nil {
				add(Secret, ref.Name, ref.Key, ref.Optional)
			}
		}
	}
	for _, secret := range spec.ImagePullSecrets {
		all = append(all, Dependency{Ref: RefTo(Secret, namespace, secret.Name), PullSecret: true})
	}
	return all
}

// Backends returns the Services that the API server calls on an object's behalf.
func BackendServices(ref record.Ref, raw json.RawMessage) []record.Ref {
	var services []*admissionv1.ServiceReference
	switch KindOf(ref) {
	case ValidatingWebhooks, MutatingWebhooks:
		for _, webhook := range Decode[admissionv1.ValidatingWebhookConfiguration](raw).Webhooks {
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
		}](raw).Spec
		services = append(services, spec.Service, spec.Conversion.Webhook.ClientConfig.Service)
	}
	var refs []record.Ref
	for _, service := range services {
		if service != nil && !slices.Contains(refs, RefTo(Service, service.Namespace, service.Name)) {
			refs = append(refs, RefTo(Service, service.Namespace, service.Name))
		}
	}
	return refs
}

// IsBinding reports whether an object is a RoleBinding or a ClusterRoleBinding.
func IsBinding(ref record.Ref) bool {
	return KindOf(ref) == RoleBinding || KindOf(ref) == ClusterRoleBinding
}

// RoleOf returns the role that a binding in a namespace refers to.
func RoleOf(namespace string, binding *rbacv1.RoleBinding) record.Ref {
	if binding.RoleRef.Kind == Role.Kind {
		return RefTo(Role, namespace, binding.RoleRef.Name)
	}
	return RefTo(ClusterRole, "", binding.RoleRef.Name)
}

// SubjectAccount returns the ServiceAccount that a subject of a binding in a namespace names.
func SubjectServiceAccount(namespace string, s rbacv1.Subject) (record.Ref, bool) {
	if s.Kind == rbacv1.UserKind {
		return ServiceAccountOfUser(s.Name)
	}
	return RefTo(ServiceAccount, cmp.Or(s.Namespace, namespace), s.Name), s.Kind == rbacv1.ServiceAccountKind
}
