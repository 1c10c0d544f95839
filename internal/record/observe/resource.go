package observe

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// Resource is a kind as the cluster serves it.
type Resource struct {
	record.Kind
	Version string
	// CRDCreated is when its CRD was created, and zero for a built-in resource.
	CRDCreated time.Time
	// aggregated is set if an APIService that came during the recording serves it.
	aggregated bool
}

// GVR names the resource for a dynamic client.
func (r *Resource) GVR() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}
}

// GroupResource names the resource in any version.
func (r *Resource) GroupResource() schema.GroupResource { return r.GVR().GroupResource() }

// GroupKind names the kind in any version.
func (r *Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Group, Kind: r.Kind.Kind}
}

// CRD names the CustomResourceDefinition that would define it.
func (r *Resource) CRD() record.Ref { return kube.RefTo(kube.CRD, "", r.GroupResource().String()) }

// Resources returns all that the cluster serves now, by kind.
func (o *Observer) Resources() map[schema.GroupKind]*Resource {
	o.mu.Lock()
	defer o.mu.Unlock()
	resources := map[schema.GroupKind]*Resource{}
	for _, w := range o.watchers {
		resources[w.GroupKind()] = w.Resource
	}
	return resources
}

// collectorPeriod is how often the garbage collector looks for new resources, and a margin.
const collectorPeriod = 35 * time.Second

// KnownToGarbageCollector reports whether the garbage collector knows of a resource yet.
func (o *Observer) KnownToGarbageCollector(r *Resource) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.audited {
		return time.Since(r.CRDCreated) > collectorPeriod
	}
	return r.CRDCreated.IsZero() || o.collected[r.GroupResource()].After(r.CRDCreated)
}

// Resource returns what serves a kind now, or nil.
func (o *Observer) Resource(kind schema.GroupKind) *Resource {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, w := range o.watchers {
		if w.GroupKind() == kind {
			return w.Resource
		}
	}
	return nil
}
