package node

import (
	"context"
	"fmt"
	"maps"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// environment returns the variables that a kubelet would give the container, in addition to those of its image.
func (c *container) environment(ctx context.Context) (map[string]string, error) {
	env, err := c.pod.serviceLinks(ctx)
	if err != nil {
		return nil, err
	}
	for _, source := range c.EnvFrom {
		data, err := c.pod.envFromData(ctx, source)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[source.Prefix+key] = string(value)
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env)
			continue
		}
		value, found, err := c.valueFrom(ctx, variable.ValueFrom)
		if err != nil {
			return nil, err
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

// envFromData returns the data of the ConfigMap or Secret that an entry of envFrom names.
func (p *pod) envFromData(ctx context.Context, source corev1.EnvFromSource) (map[string][]byte, error) {
	switch {
	case source.ConfigMapRef != nil:
		return p.configMapData(ctx, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
	case source.SecretRef != nil:
		return p.secretData(ctx, source.SecretRef.Name, source.SecretRef.Optional)
	}
	return nil, nil
}

// valueFrom resolves a variable's valueFrom. found is false if an optional source is missing.
func (c *container) valueFrom(ctx context.Context, source *corev1.EnvVarSource) (value string, found bool, err error) {
	lookUp := func(data map[string][]byte, kind, name, key string, optional *bool) (string, bool, error) {
		value, found := data[key]
		if !found && !ptr.Deref(optional, false) {
			return "", false, fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, c.pod.Namespace, name)
		}
		return string(value), found, nil
	}
	switch {
	case source.FieldRef != nil:
		return c.pod.fieldValue(source.FieldRef.FieldPath), true, nil
	case source.ResourceFieldRef != nil:
		return c.pod.resourceValue(source.ResourceFieldRef, c.Name), true, nil
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		data, err := c.pod.configMapData(ctx, ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return lookUp(data, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		data, err := c.pod.secretData(ctx, ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return lookUp(data, "Secret", ref.Name, ref.Key, ref.Optional)
	}
	return "", false, nil
}

// configMapData returns the data and binaryData of a ConfigMap in the pod's namespace. A missing optional one has none.
func (p *pod) configMapData(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	configMap, err := p.nodes.client.CoreV1().ConfigMaps(p.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, sourceError(err, "configmap", name, optional)
	}
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return data, nil
}

// secretData returns the data of a Secret in the pod's namespace. A missing optional one has none.
func (p *pod) secretData(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	secret, err := p.nodes.client.CoreV1().Secrets(p.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, sourceError(err, "secret", name, optional)
	}
	return secret.Data, nil
}

// sourceError converts the error from getting a ConfigMap or a Secret. "Not found" becomes nil
// for an optional one, and otherwise gets a kubelet's wording, which differs from the API server's.
func sourceError(err error, kind, name string, optional *bool) error {
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case ptr.Deref(optional, false):
		return nil
	}
	return fmt.Errorf("%s %q not found", kind, name)
}

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces each $(NAME) with the value of that variable if it is set, and each $$ with $, as Kubernetes does.
func expand(text string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func expandAll(words []string, env map[string]string) []string {
	var expanded []string
	for _, word := range words {
		expanded = append(expanded, expand(word, env))
	}
	return expanded
}
