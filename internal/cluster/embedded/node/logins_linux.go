package node

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// logins are the credentials in a pod's pull secrets, by registry.
type logins map[string]authn.AuthConfig

func (l logins) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	if login, ok := l[resource.RegistryStr()]; ok {
		return authn.FromConfig(login), nil
	}
	return authn.Anonymous, nil
}

// pullSecrets passes over the Secrets that it cannot use, as a kubelet does.
func (p *pod) pullSecrets(ctx context.Context) logins {
	found := logins{}
	for _, ref := range p.Spec.ImagePullSecrets {
		secret, err := p.nodes.client.CoreV1().Secrets(p.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			p.nodes.events.Eventf(p.Pod, corev1.EventTypeWarning, "FailedToRetrieveImagePullSecret",
				"Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.", ref.Name)
			continue
		}
		var config struct{ Auths logins }
		if json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config) != nil && json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths) != nil {
			continue
		}
		for address, login := range config.Auths {
			host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
			if registry, err := name.NewRegistry(host); err == nil {
				found[registry.RegistryStr()] = login
			}
		}
	}
	return found
}
