package node

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// fieldValue returns the value of a fieldRef of the downward API. The API server has already validated the path.
func (p *pod) fieldValue(path string) string {
	switch path {
	case "metadata.name":
		return p.Name
	case "metadata.namespace":
		return p.Namespace
	case "metadata.uid":
		return string(p.UID)
	case "metadata.labels":
		return formatEntries(p.Labels)
	case "metadata.annotations":
		return formatEntries(p.Annotations)
	case "spec.nodeName":
		return p.Spec.NodeName
	case "spec.serviceAccountName":
		return p.Spec.ServiceAccountName
	case "status.hostIP", "status.hostIPs":
		return nodeIPs[p.Spec.NodeName]
	case "status.podIP", "status.podIPs":
		return p.ip.String()
	}
	if key, ok := strings.CutPrefix(path, "metadata.labels['"); ok {
		return p.Labels[strings.TrimSuffix(key, "']")]
	}
	if key, ok := strings.CutPrefix(path, "metadata.annotations['"); ok {
		return p.Annotations[strings.TrimSuffix(key, "']")]
	}
	return ""
}

// formatEntries returns labels or annotations as sorted lines of the form key="value".
func formatEntries(entries map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, entries[key]))
	}
	return strings.Join(lines, "\n")
}

// resourceValue returns the value of a resourceFieldRef of the downward API: a request
// or a limit, divided by the divisor and rounded up. The reference may omit the container's name.
func (p *pod) resourceValue(ref *corev1.ResourceFieldSelector, defaultContainer string) string {
	var millis int64
	for _, c := range p.containers() {
		if c.Name == cmp.Or(ref.ContainerName, defaultContainer) {
			quantity := c.resourceQuantity(ref.Resource)
			millis = quantity.MilliValue()
		}
	}
	divisorMillis := cmp.Or(ref.Divisor.MilliValue(), 1000)
	return fmt.Sprintf("%.0f", math.Ceil(float64(millis)/float64(divisorMillis)))
}

// resourceQuantity returns a request or a limit of the container, named like "requests.cpu" or "limits.memory".
func (c *container) resourceQuantity(path string) resource.Quantity {
	list, suffix, _ := strings.Cut(path, ".")
	name := corev1.ResourceName(suffix)
	if list != "limits" {
		return c.Resources.Requests[name]
	}
	if limit := c.Resources.Limits[name]; !limit.IsZero() {
		return limit
	}
	return hostResources()[name]
}

// hostResources returns the limits that are reported to a container which sets none. They are this
// machine's real CPUs and memory, and not the node's capacity, because programs size themselves by them.
func hostResources() corev1.ResourceList {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad pointer.
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(runtime.NumCPU()), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(int64(info.Totalram)*int64(info.Unit), resource.BinarySI),
		corev1.ResourceEphemeralStorage: capacity[corev1.ResourceEphemeralStorage],
	}
}
