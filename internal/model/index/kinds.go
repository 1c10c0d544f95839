package index

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Kinds maps between the kinds and the resources that the API server served.
type Kinds struct {
	byResource map[schema.GroupResource]record.Kind
	resources  map[schema.GroupKind]string
}

func indexKinds(served []record.Kind) *Kinds {
	x := &Kinds{byResource: map[schema.GroupResource]record.Kind{}, resources: map[schema.GroupKind]string{}}
	for _, k := range served {
		x.byResource[schema.GroupResource{Group: k.Group, Resource: k.Resource}] = k
		x.resources[schema.GroupKind{Group: k.Group, Kind: k.Kind}] = k.Resource
	}
	return x
}

// Served returns the kind of a resource, or false if the API server did not serve it.
func (x *Kinds) Served(group, resource string) (kind record.Kind, known bool) {
	kind, known = x.byResource[schema.GroupResource{Group: group, Resource: resource}]
	return kind, known
}

// Resource returns the resource of an object's kind, such as "pods". For a kind that was not served, it is a guess.
func (x *Kinds) Resource(ref record.Ref) string {
	if resource, ok := x.resources[kube.KindOf(ref)]; ok {
		return resource
	}
	return kube.GuessResource(kube.KindOf(ref))
}

// Target returns the object that a request is about.
func (x *Kinds) Target(r *record.Request) record.Ref {
	kind, _ := x.Served(r.Group, r.Resource)
	return record.Ref{Group: r.Group, Kind: kind.Kind, Namespace: r.Namespace, Name: r.Name}
}

// CRDOf returns a reference to the CRD that would define an object's kind.
func (x *Kinds) CRDOf(ref record.Ref) record.Ref {
	return kube.RefTo(kube.CRD, "", x.Resource(ref)+"."+ref.Group)
}
