package observe

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Resource is an API resource that the cluster serves.
type Resource struct {
	record.Kind
	Version string
	// ShortNames are the abbreviations that kubectl takes for it.
	ShortNames []string
	// CRDCreated is when its CRD was created. It is zero for a resource that was served before the recorder started.
	CRDCreated time.Time
	// aggregated is set if it is served through an APIService.
	aggregated bool
}

// GVR returns the resource's group, version and name, as a dynamic client takes them.
func (r *Resource) GVR() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}
}

// GroupResource returns the resource's group and name.
func (r *Resource) GroupResource() schema.GroupResource { return r.GVR().GroupResource() }

// GroupKind returns the resource's group and kind.
func (r *Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Group, Kind: r.Kind.Kind}
}

// IsCalled reports whether kubectl takes a word in lower case, such as "deploy" or "jobs.batch", for the resource.
func (r *Resource) IsCalled(word string) bool {
	name, group, _ := strings.Cut(word, ".")
	hasName := name == r.Resource || name == strings.ToLower(r.Kind.Kind) || slices.Contains(r.ShortNames, name)
	return hasName && strings.HasPrefix(r.Group, strings.TrimPrefix(group, r.Version+"."))
}

// CRD returns a reference to the CustomResourceDefinition that defines the resource, if it is a custom one.
func (r *Resource) CRD() record.Ref { return kube.RefTo(kube.CRD, "", r.GroupResource().String()) }

// Resources returns the resources that the cluster serves now, by kind.
func (o *Observer) Resources() map[schema.GroupKind]*Resource {
	o.mu.Lock()
	defer o.mu.Unlock()
	resources := map[schema.GroupKind]*Resource{}
	for _, w := range o.watchers {
		resources[w.GroupKind()] = w.Resource
	}
	return resources
}

// Resource returns the resource that serves a kind now, or nil.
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

// garbageCollectorResync is how often the garbage collector looks for new resources, plus a margin.
const garbageCollectorResync = 35 * time.Second

// KnownToGarbageCollector reports whether the garbage collector watches a resource yet.
// Without an audit log, it assumes so once the garbage collector has had time to look.
func (o *Observer) KnownToGarbageCollector(r *Resource) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.audited {
		return time.Since(r.CRDCreated) > garbageCollectorResync
	}
	return r.CRDCreated.IsZero() || o.garbageCollectorWatches[r.GroupResource()].After(r.CRDCreated)
}
