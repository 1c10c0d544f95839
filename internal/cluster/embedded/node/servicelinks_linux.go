package node

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
)

// serviceLinks returns the environment variables that describe Services, such as KUBERNETES_SERVICE_HOST. They always cover the
// API server. For a pod that really runs and has enableServiceLinks, they also cover the Services in the pod's namespace.
func (p *pod) serviceLinks(ctx context.Context) (map[string]string, error) {
	env := map[string]string{}
	if !p.simulated && ptr.Deref(p.Spec.EnableServiceLinks, false) {
		services, err := p.nodes.client.CoreV1().Services(p.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, s := range services.Items {
			if s.Spec.ClusterIP != "" && s.Spec.ClusterIP != corev1.ClusterIPNone {
				addServiceLink(env, s.Name, s.Spec.ClusterIP, s.Spec.Ports)
			}
		}
	}
	api := controlplane.ServiceAddress
	apiPorts := []corev1.ServicePort{{Name: "https", Protocol: corev1.ProtocolTCP, Port: int32(api.Port())}}
	addServiceLink(env, "kubernetes", api.Addr().String(), apiPorts)
	return env, nil
}

// addServiceLink adds the variables for one Service to env, under the names that a kubelet gives them.
func addServiceLink(env map[string]string, service, ip string, ports []corev1.ServicePort) {
	set := func(suffix, value string) {
		env[strings.ToUpper(strings.ReplaceAll(service+"_"+suffix, "-", "_"))] = value
	}
	set("SERVICE_HOST", ip)
	for i, port := range ports {
		protocol := strings.ToLower(string(port.Protocol))
		number := fmt.Sprint(port.Port)
		url := protocol + "://" + ip + ":" + number
		if i == 0 {
			set("SERVICE_PORT", number)
			set("PORT", url)
		}
		if port.Name != "" {
			set("SERVICE_PORT_"+port.Name, number)
		}
		prefix := "PORT_" + number + "_" + protocol
		set(prefix, url)
		set(prefix+"_PROTO", protocol)
		set(prefix+"_PORT", number)
		set(prefix+"_ADDR", ip)
	}
}
