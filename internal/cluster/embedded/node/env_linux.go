package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
)

// environment returns what a kubelet would add to the image's.
func (c *container) environment(ctx context.Context) (map[string]string, error) {
	env, err := c.pod.serviceLinks(ctx)
	if err != nil {
		return nil, err
	}
	for _, from := range c.EnvFrom {
		var data map[string][]byte
		if ref := from.ConfigMapRef; ref != nil {
			data, err = c.pod.configMap(ctx, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = c.pod.secret(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env)
		} else if value, ok, err := c.valueFrom(ctx, variable.ValueFrom); err != nil {
			return nil, err
		} else if ok {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (c *container) valueFrom(ctx context.Context, from *corev1.EnvVarSource) (value string, ok bool, err error) {
	pick := func(data map[string][]byte, err error, kind, name, key string, optional *bool) (string, bool, error) {
		value, ok := data[key]
		if err == nil && !ok && !isTrue(optional) {
			err = fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, c.pod.Namespace, name)
		}
		return string(value), ok, err
	}
	switch {
	case from.FieldRef != nil:
		return c.pod.field(from.FieldRef.FieldPath), true, nil
	case from.ResourceFieldRef != nil:
		return c.pod.resourceField(from.ResourceFieldRef, c.Name), true, nil
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		data, err := c.pod.configMap(ctx, ref.Name, ref.Optional)
		return pick(data, err, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		data, err := c.pod.secret(ctx, ref.Name, ref.Optional)
		return pick(data, err, "Secret", ref.Name, ref.Key, ref.Optional)
	}
	return "", false, nil
}

func (p *pod) configMap(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	configMap, err := p.nodes.client.CoreV1().ConfigMaps(p.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, missing(err, "configmap", name, optional)
	}
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return data, nil
}

func (p *pod) secret(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	secret, err := p.nodes.client.CoreV1().Secrets(p.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, missing(err, "secret", name, optional)
	}
	return secret.Data, nil
}

// missing words an error as a kubelet does, which is not as the API server does.
func missing(err error, kind, name string, optional *bool) error {
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case isTrue(optional):
		return nil
	}
	return fmt.Errorf("%s %q not found", kind, name)
}

// serviceLinks returns the variables that name Services, the API server's among them.
func (p *pod) serviceLinks(ctx context.Context) (map[string]string, error) {
	env := map[string]string{}
	if p.real && isTrue(p.Spec.EnableServiceLinks) {
		services, err := p.nodes.client.CoreV1().Services(p.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, s := range services.Items {
			if s.Spec.ClusterIP != "" && s.Spec.ClusterIP != corev1.ClusterIPNone {
				link(env, s.Name, s.Spec.ClusterIP, s.Spec.Ports)
			}
		}
	}
	api := controlplane.ServiceAddress
	link(env, "kubernetes", api.Addr().String(), []corev1.ServicePort{{Name: "https", Protocol: corev1.ProtocolTCP, Port: int32(api.Port())}})
	return env, nil
}

func link(env map[string]string, service, ip string, ports []corev1.ServicePort) {
	set := func(suffix string, value any) {
		env[strings.ToUpper(strings.ReplaceAll(service+"_"+suffix, "-", "_"))] = fmt.Sprint(value)
	}
	set("SERVICE_HOST", ip)
	for i, port := range ports {
		protocol := strings.ToLower(string(port.Protocol))
		url, prefix := fmt.Sprintf("%s://%s:%d", protocol, ip, port.Port), fmt.Sprintf("PORT_%d_%s", port.Port, protocol)
		if i == 0 {
			set("SERVICE_PORT", port.Port)
			set("PORT", url)
		}
		if port.Name != "" {
			set("SERVICE_PORT_"+port.Name, port.Port)
		}
		set(prefix, url)
		set(prefix+"_PROTO", protocol)
		set(prefix+"_PORT", port.Port)
		set(prefix+"_ADDR", ip)
	}
}

// field is the downward API. The API server has checked the path.
func (p *pod) field(path string) string {
	for prefix, entries := range map[string]map[string]string{"metadata.labels": p.Labels, "metadata.annotations": p.Annotations} {
		if key, ok := strings.CutPrefix(path, prefix+"['"); ok {
			return entries[strings.TrimSuffix(key, "']")]
		}
		if path == prefix {
			var lines []string
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				lines = append(lines, fmt.Sprintf("%s=%q", key, entries[key]))
			}
			return strings.Join(lines, "\n")
		}
	}
	host := addresses[p.Spec.NodeName]
	return map[string]string{
		"metadata.name": p.Name, "metadata.namespace": p.Namespace, "metadata.uid": string(p.UID),
		"spec.nodeName": p.Spec.NodeName, "spec.serviceAccountName": p.Spec.ServiceAccountName,
		"status.hostIP": host, "status.hostIPs": host, "status.podIP": p.ip.String(), "status.podIPs": p.ip.String(),
	}[path]
}

func (p *pod) resourceField(ref *corev1.ResourceFieldSelector, defaultContainer string) string {
	kind, name, _ := strings.Cut(ref.Resource, ".")
	var amount float64
	for _, c := range p.containers() {
		if c.Name != cmp.Or(ref.ContainerName, defaultContainer) {
			continue
		}
		quantity := c.Resources.Requests[corev1.ResourceName(name)]
		if kind == "limits" {
			if quantity = c.Resources.Limits[corev1.ResourceName(name)]; quantity.IsZero() {
				quantity = machine()[corev1.ResourceName(name)]
			}
		}
		amount = float64(quantity.MilliValue())
	}
	return fmt.Sprintf("%.0f", math.Ceil(amount/float64(cmp.Or(ref.Divisor.MilliValue(), 1000))))
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) where NAME is set, and $$ with $.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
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
