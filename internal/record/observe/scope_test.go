package observe

import (
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestObjectsAndRequestsHaveOneScope(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io"
	var (
		roles    = record.Kind{Group: rbac, Kind: "ClusterRole", Resource: "clusterroles"}
		bindings = record.Kind{Group: rbac, Kind: "ClusterRoleBinding", Resource: "clusterrolebindings"}
		crd      = record.Kind{Group: crds.Group, Kind: "CustomResourceDefinition", Resource: crds.Resource}
		widgets  = record.Kind{Group: "example.com", Kind: "Widget", Resource: "widgets", Namespaced: true}
		spaces   = record.Kind{Kind: "Namespace", Resource: "namespaces"}
	)
	for _, test := range []struct {
		kind            record.Kind
		namespace, name string
		want            bool
	}{
		{configMaps.Kind, "app", "settings", true},
		{configMaps.Kind, "far", "settings", false},
		{spaces, "", "app", true},
		{spaces, "", "far", false},
		{roles, "", "reader", true},
		{bindings, "", "reader", false},
		{crd, "", "widgets.example.com", true},
		{crd, "", "widgets.other.example.com", false},
		{widgets, "far", "one", true},
	} {
		f := newFeed(t, Scope{Namespaces: []string{"app"}}, true)
		f.ExtendScope([]record.Ref{{Group: rbac, Kind: "ClusterRole", Name: "reader"}}, []string{"example.com"})
		f.watcher = &watcher{Resource: &Resource{Kind: test.kind}, objects: map[types.UID]*watchedObject{}}
		f.observer.watchers = map[schema.GroupResource]*watcher{f.watcher.GroupResource(): f.watcher}
		f.show(configMap(test.namespace, test.name, ""), false)
		f.audit(record.Request{
			Verb: "update", Code: http.StatusOK, By: record.Actor{User: "someone"},
			Group: test.kind.Group, Resource: test.kind.Resource, Namespace: test.namespace, Name: test.name,
		})
		if (len(f.objects) == 1) != test.want || (len(f.requests) == 1) != test.want {
			t.Errorf("%+v: the session has %d objects and %d requests", test, len(f.objects), len(f.requests))
		}
	}
}
