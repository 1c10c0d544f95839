package chart

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// lookupClients gives clients to Helm's template function lookup. If lookup asks for a type that the cluster does not
// serve, the type is noted and lookup finds no objects.
type lookupClients struct {
	client    dynamic.Interface
	discovery discovery.DiscoveryInterface
	unserved  []schema.GroupVersionKind
}

// GetClientFor implements engine.ClientProvider. It also reports whether the type is namespaced.
func (l *lookupClients) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	list, err := l.discovery.ServerResourcesForGroupVersion(apiVersion)
	if err != nil && !errors.Is(err, memory.ErrCacheNotFound) && !apierrors.IsNotFound(err) {
		return nil, false, err
	}
	for _, resource := range cmp.Or(list, &metav1.APIResourceList{}).APIResources {
		isSubresource := strings.Contains(resource.Name, "/")
		if resource.Kind == kind && !isSubresource {
			return l.client.Resource(gvk.GroupVersion().WithResource(resource.Name)), resource.Namespaced, nil
		}
	}
	l.unserved = ordered.Add(l.unserved, gvk)
	guess, _ := meta.UnsafeGuessKindToResource(gvk)
	return l.client.Resource(guess), false, nil
}

// CallsLookup reports whether any template of the chart or its subcharts calls lookup.
func (c *Chart) CallsLookup() bool { return anyCallsLookup(templateTexts(c.loaded)) }

// LooksUpWithoutNamespace reports whether a template looks up one object of a type by its name and with no namespace.
// That suggests that the type is cluster-scoped.
func (c *Chart) LooksUpWithoutNamespace(gvk schema.GroupVersionKind) bool {
	const empty = `""`
	typeAndNamespace := []string{strconv.Quote(gvk.GroupVersion().String()), strconv.Quote(gvk.Kind), empty}
	for _, text := range templateTexts(c.loaded) {
		for _, call := range gotemplate.FindCalls(text, "lookup") {
			// The arguments are the API version, the kind, the namespace and the name.
			if len(call.Arguments) == 4 && slices.Equal(call.Arguments[:3], typeAndNamespace) && call.Arguments[3] != empty {
				return true
			}
		}
	}
	return false
}
