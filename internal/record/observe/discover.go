package observe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The resources that the recorder treats specially.
var (
	crds              = schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
	apiServices       = schema.GroupResource{Group: "apiregistration.k8s.io", Resource: "apiservices"}
	events            = schema.GroupResource{Resource: "events"}
	pods              = schema.GroupResource{Resource: "pods"}
	secrets           = schema.GroupResource{Resource: "secrets"}
	namespaces        = schema.GroupResource{Resource: "namespaces"}
	persistentVolumes = schema.GroupResource{Resource: "persistentvolumes"}
)

// discover starts a watcher for each resource that discovery lists.
func (o *Observer) discover(ctx context.Context) error {
	lists, err := interrupt.Await(ctx, o.typed.Discovery().ServerPreferredResources)
	partialFailure, isPartial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err)
	if err != nil && !isPartial {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if isPartial {
		o.undiscovered = partialFailure.Groups
	}
	for _, list := range lists {
		o.watchResourceList(list, false)
	}
	return nil
}

// watchResourceList starts a watcher for each resource of an API version that can be listed and watched.
func (o *Observer) watchResourceList(list *metav1.APIResourceList, aggregated bool) {
	version, err := schema.ParseGroupVersion(list.GroupVersion)
	if err != nil || version.Group == "events.k8s.io" { // that group serves the core Events a second time
		return
	}
	for _, r := range list.APIResources {
		isSubresource := strings.Contains(r.Name, "/")
		if !isSubresource && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch") {
			kind := record.Kind{Group: version.Group, Kind: r.Kind, Resource: r.Name, Namespaced: r.Namespaced}
			o.startWatcher(&Resource{Kind: kind, Version: version.Version, ShortNames: r.ShortNames, aggregated: aggregated})
		}
	}
}

// handleCRD keeps a watcher on a custom resource from the moment that it is served until its CRD is gone.
func (o *Observer) handleCRD(watched *watchedObject, isPreexisting bool) {
	crd := kube.As[apiextensionsv1.CustomResourceDefinition](watched.object)
	resource := &Resource{ShortNames: crd.Spec.Names.ShortNames, Kind: record.Kind{
		Group:      crd.Spec.Group,
		Kind:       crd.Spec.Names.Kind,
		Resource:   crd.Spec.Names.Plural,
		Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}}
	if watched.isGone() {
		o.stopWatcher(resource.GroupResource())
		return
	}
	if !isPreexisting {
		resource.CRDCreated = watched.firstSeen
	}
	for _, version := range crd.Spec.Versions {
		// The storage version is best, because reading it needs no conversion webhook.
		if version.Served && (version.Storage || resource.Version == "") {
			resource.Version = version.Name
		}
	}
	if resource.Version == "" || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return
	}
	if w := o.watchers[resource.GroupResource()]; w != nil && !apihelpers.HasServedCRDVersion(crd, w.Version) {
		w.requestedVersion = resource.Version
	}
	o.startWatcher(resource)
}

// handleAPIService keeps watchers on the resources of an aggregated API while its APIService exists.
func (o *Observer) handleAPIService(watched *watchedObject) {
	if kube.Field(watched.object, "spec", "service", "name") == "" {
		return // the API is not aggregated: the API server serves it itself
	}
	version := schema.GroupVersion{
		Group:   kube.Field(watched.object, "spec", "group"),
		Version: kube.Field(watched.object, "spec", "version"),
	}
	if watched.isGone() {
		delete(o.undiscovered, version)
		for resource, w := range o.watchers {
			if w.GVR().GroupVersion() == version {
				o.stopWatcher(resource)
			}
		}
		return
	}
	o.undiscovered[version] = errors.New("its APIService has not answered")
	o.running.Go(func() { o.discoverAggregated(watched, version) })
}

func (o *Observer) discoverAggregated(apiService *watchedObject, version schema.GroupVersion) {
	ctx, cancel := context.WithTimeout(o.ctx, 10*time.Second)
	defer cancel()
	var list metav1.APIResourceList
	err := o.typed.Discovery().RESTClient().Get().AbsPath("/apis", version.Group, version.Version).Do(ctx).Into(&list)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && !apiService.isGone() {
		delete(o.undiscovered, version)
		o.watchResourceList(&list, true)
	}
}
