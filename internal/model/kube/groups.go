package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// builtInGroups are the API groups with a dot in their name that Kubernetes or a metrics server provides.
// The suffix "k8s.io" does not identify them: Gateways and VolumeSnapshots have it too, and come from CRDs.
var builtInGroups = []string{
	"admissionregistration.k8s.io",
	"apiextensions.k8s.io",
	"apiregistration.k8s.io",
	"authentication.k8s.io",
	"authorization.k8s.io",
	"certificates.k8s.io",
	"coordination.k8s.io",
	"custom.metrics.k8s.io",
	"discovery.k8s.io",
	"events.k8s.io",
	"external.metrics.k8s.io",
	"flowcontrol.apiserver.k8s.io",
	"internal.apiserver.k8s.io",
	"lifecycle.k8s.io",
	"metrics.k8s.io",
	"networking.k8s.io",
	"node.k8s.io",
	"rbac.authorization.k8s.io",
	"resource.k8s.io",
	"scheduling.k8s.io",
	"storage.k8s.io",
	"storagemigration.k8s.io",
}

// IsCustomGroup reports whether the objects of an API group are custom resources, which a CRD defines.
func IsCustomGroup(group string) bool {
	return strings.Contains(group, ".") && !slices.Contains(builtInGroups, group)
}

// GuessResource returns the likely plural resource name of a kind that the API server does not serve.
func GuessResource(kind schema.GroupKind) string {
	singular := strings.ToLower(kind.Kind)
	for _, ending := range []string{"ay", "ey", "oy", "uy"} {
		if strings.HasSuffix(singular, ending) {
			return singular + "s" // apimachinery would say "gatewaies"
		}
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return plural.Resource
}
