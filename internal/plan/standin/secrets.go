package standin

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// secretTemplate is what a Certificate, an ExternalSecret or a SealedSecret says of its Secret, apart from the data.
type secretTemplate struct {
	Type     corev1.SecretType `json:"type"`
	Metadata metav1.ObjectMeta `json:"metadata"`
}

// secretSource has the template of each of the three kinds.
type secretSource struct {
	Spec struct {
		SecretTemplate metav1.ObjectMeta `json:"secretTemplate"`
		Template       secretTemplate    `json:"template"`
		Target         struct {
			Template secretTemplate `json:"template"`
		} `json:"target"`
	} `json:"spec"`
}

// Secret returns the Secret that an operator would make for an object for which kube.SecretMadeBy holds. A certificate in it
// is real, and any other value is random. moreKeys are added to the keys that the object names.
func Secret(source *unstructured.Unstructured, moreKeys []string) (*corev1.Secret, error) {
	spec := kube.As[secretSource](source).Spec
	template := spec.Template
	switch kube.ObjectKind(source) {
	case kube.Certificate:
		template = secretTemplate{Type: corev1.SecretTypeTLS, Metadata: spec.SecretTemplate}
	case kube.ExternalSecret:
		template = spec.Target.Template
	}
	name, _ := kube.SecretMadeBy(source)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Namespace:   source.GetNamespace(),
			Labels:      template.Metadata.Labels,
			Annotations: template.Metadata.Annotations,
		},
		Type: cmp.Or(template.Type, corev1.SecretTypeOpaque),
		Data: randomData(slices.Concat(kube.SecretKeysOf(source), moreKeys)...),
	}
	required, err := dataRequiredBy(secret, &kube.As[certificate](source).Spec)
	maps.Copy(secret.Data, required)
	return secret, err
}

func randomData(keys ...string) map[string][]byte {
	data := map[string][]byte{}
	for _, key := range keys {
		data[key] = []byte(rand.Text())
	}
	return data
}

// dataRequiredBy returns the entries that the API server, or a reader, expects in a Secret of its type.
func dataRequiredBy(secret *corev1.Secret, spec *certificateSpec) (map[string][]byte, error) {
	switch {
	case secret.Type == corev1.SecretTypeTLS || secret.Data[corev1.TLSCertKey] != nil:
		return issue(spec)
	case secret.Type == corev1.SecretTypeDockerConfigJson:
		return map[string][]byte{corev1.DockerConfigJsonKey: []byte(`{"auths":{}}`)}, nil
	case secret.Type == corev1.SecretTypeDockercfg:
		return map[string][]byte{corev1.DockerConfigKey: []byte(`{}`)}, nil
	case secret.Type == corev1.SecretTypeBasicAuth:
		return randomData(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey), nil
	case secret.Type == corev1.SecretTypeSSHAuth:
		return randomData(corev1.SSHAuthPrivateKey), nil
	}
	return nil, nil
}

// KeysReadBy returns the keys of a Secret that a pod names in its environment or its volumes.
func KeysReadBy(pod *corev1.PodSpec, secret string) []string {
	var keys []string
	for _, dependency := range kube.PodDependencies("", pod) {
		if dependency.Ref == kube.RefTo(kube.Secret, "", secret) && dependency.Key != "" {
			keys = append(keys, dependency.Key)
		}
	}
	for _, volume := range pod.Volumes {
		for _, item := range itemsOf(&volume, secret) {
			keys = append(keys, item.Key)
		}
	}
	return keys
}

func itemsOf(volume *corev1.Volume, secret string) []corev1.KeyToPath {
	var items []corev1.KeyToPath
	if volume.Secret != nil && volume.Secret.SecretName == secret {
		items = volume.Secret.Items
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil && source.Secret.Name == secret {
				items = append(items, source.Secret.Items...)
			}
		}
	}
	return items
}
