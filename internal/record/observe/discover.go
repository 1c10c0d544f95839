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

var (
	crds        = schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
	apiServices = schema.GroupResource{Group: "apiregistration.k8s.io", Resource: "apiservices"}
	events      = schema.GroupResource{Resource: "events"}
	pods        = schema.GroupResource{Resource: "pods"}
	secrets     = schema.GroupResource{Resource: "secrets"}
	namespaces  = schema.GroupResource{Resource: "namespaces"}
	volumes     = schema.GroupResource{Resource: "persistentvolumes"}
)

// discover starts a watcher for each resource that discovery lists.
func (o *Observer) discover(ctx context.Context) error {
	lists, err := interrupt.Await(ctx, o.typed.Discovery().ServerPreferredResources)
	var partial *discovery.ErrGroupDiscoveryFailed
	if err != nil && !errors.As(err, &partial) {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if partial != nil {
		o.undiscovered = partial.Groups
	}
	for _, list := range lists {
		o.watchListed(list, false)
	}
	return nil
}

func (o *Observer) watchListed(list *metav1.APIResourceList, aggregated bool) {
	version, err := schema.ParseGroupVersion(list.GroupVersion)
	if err != nil || version.Group == "events.k8s.io" { // the same Events under another name
		return
	}
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch") {
			kind := record.Kind{Group: version.Group, Kind: r.Kind, Resource: r.Name, Namespaced: r.Namespaced}
			o.watch(&Resource{Kind: kind, Version: version.Version, aggregated: aggregated})
		}
	}
}

// onCRD follows a custom resource from the moment it is served until its CRD is gone.
func (o *Observer) onCRD(l *life, baseline bool) {
	crd := kube.As[apiextensionsv1.CustomResourceDefinition](l.object)
	resource := &Resource{Kind: record.Kind{
		Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind, Resource: crd.Spec.Names.Plural,
		Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}}
	if !l.gone.IsZero() {
		o.unwatch(resource.GroupResource())
		return
	}
	if !baseline {
		resource.CRDCreated = l.seen
	}
	for _, version := range crd.Spec.Versions {
		// The stored version needs no conversion webhook.
		if version.Served && (version.Storage || resource.Version == "") {
			resource.Version = version.Name
		}
	}
	if resource.Version != "" && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		if w := o.watchers[resource.GroupResource()]; w != nil && !apihelpers.HasServedCRDVersion(crd, w.Version) {
			w.version = resource.Version
		}
		o.watch(resource)
	}
}

// onAPIService follows the resources of an aggregated API while it is registered.
func (o *Observer) onAPIService(l *life) {
	if kube.Field(l.object, "spec", "service", "name") == "" {
		return
	}
	version := schema.GroupVersion{Group: kube.Field(l.object, "spec", "group"), Version: kube.Field(l.object, "spec", "version")}
	if !l.gone.IsZero() {
		delete(o.undiscovered, version)
		for name, w := range o.watchers {
			if w.GVR().GroupVersion() == version {
				o.unwatch(name)
			}
		}
		return
	}
	o.undiscovered[version] = errors.New("its APIService has not answered")
	o.running.Go(func() {
		ctx, cancel := context.WithTimeout(o.ctx, 10*time.Second)
		defer cancel()
		var list metav1.APIResourceList
		err := o.typed.Discovery().RESTClient().Get().AbsPath("/apis", version.Group, version.Version).Do(ctx).Into(&list)
		o.mu.Lock()
		defer o.mu.Unlock()
		if err == nil && l.gone.IsZero() {
			delete(o.undiscovered, version)
			o.watchListed(&list, true)
		}
	})
}
