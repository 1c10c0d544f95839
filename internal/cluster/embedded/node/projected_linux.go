package node

import (
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// asProjected returns a ConfigMap, Secret, downward API or projected volume in
// the form of a projected volume, which can express all four. It returns nil for other volumes.
func asProjected(v corev1.Volume) *corev1.ProjectedVolumeSource {
	var source corev1.VolumeProjection
	var defaultMode *int32
	switch {
	case v.Projected != nil:
		return v.Projected
	case v.ConfigMap != nil:
		defaultMode = v.ConfigMap.DefaultMode
		source.ConfigMap = &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference,
			Items:                v.ConfigMap.Items,
			Optional:             v.ConfigMap.Optional,
		}
	case v.Secret != nil:
		defaultMode = v.Secret.DefaultMode
		source.Secret = &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName},
			Items:                v.Secret.Items,
			Optional:             v.Secret.Optional,
		}
	case v.DownwardAPI != nil:
		defaultMode = v.DownwardAPI.DefaultMode
		source.DownwardAPI = &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}
	default:
		return nil
	}
	return &corev1.ProjectedVolumeSource{DefaultMode: defaultMode, Sources: []corev1.VolumeProjection{source}}
}

// projectedFiles returns the files of all sources of a projected volume.
func (p *pod) projectedFiles(volume *corev1.ProjectedVolumeSource) (volumeFiles, error) {
	files := volumeFiles{}
	for _, source := range volume.Sources {
		if err := p.addProjectedFiles(files, source); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// addProjectedFiles adds the files of one source of a projected volume. Its errors have a kubelet's wording.
func (p *pod) addProjectedFiles(files volumeFiles, source corev1.VolumeProjection) error {
	switch {
	case source.ConfigMap != nil:
		ref := source.ConfigMap
		data, err := p.configMapData(p.untilStop, ref.Name, ref.Optional)
		if err != nil {
			return err
		}
		return files.addKeys(data, ref.Items, ref.Optional, "configmap references non-existent config key")
	case source.Secret != nil:
		ref := source.Secret
		data, err := p.secretData(p.untilStop, ref.Name, ref.Optional)
		if err != nil {
			return err
		}
		return files.addKeys(data, ref.Items, ref.Optional, "references non-existent secret key")
	case source.DownwardAPI != nil:
		for _, item := range source.DownwardAPI.Items {
			if item.FieldRef != nil {
				files[item.Path] = volumeFile{content: []byte(p.fieldValue(item.FieldRef.FieldPath)), mode: item.Mode}
			} else if item.ResourceFieldRef != nil {
				files[item.Path] = volumeFile{content: []byte(p.resourceValue(item.ResourceFieldRef, "")), mode: item.Mode}
			}
		}
	case source.ServiceAccountToken != nil:
		token, err := p.requestToken(source.ServiceAccountToken)
		if err != nil {
			return fmt.Errorf("failed to fetch token: %w", err)
		}
		files[source.ServiceAccountToken.Path] = volumeFile{content: []byte(token)}
	}
	return nil
}

// addKeys adds a file for each of the items of a ConfigMap's or a Secret's data, or for each key if there are no items.
// Unless the source is optional, an item whose key is missing gives an error that begins with errorPrefix.
func (files volumeFiles) addKeys(data map[string][]byte, items []corev1.KeyToPath, optional *bool, errorPrefix string) error {
	if len(items) == 0 {
		for key, content := range data {
			files[key] = volumeFile{content: content}
		}
	}
	for _, item := range items {
		if content, ok := data[item.Key]; ok {
			files[item.Path] = volumeFile{content: content, mode: item.Mode}
		} else if !ptr.Deref(optional, false) {
			return fmt.Errorf("%s: %s", errorPrefix, item.Key)
		}
	}
	return nil
}

// requestToken returns a token for the pod's ServiceAccount. It is bound to the pod, and so stops working when that is gone.
func (p *pod) requestToken(source *corev1.ServiceAccountTokenProjection) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: p.Name, UID: p.UID},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	serviceAccounts := p.nodes.client.CoreV1().ServiceAccounts(p.Namespace)
	reply, err := serviceAccounts.CreateToken(p.untilStop, p.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return reply.Status.Token, nil
}
