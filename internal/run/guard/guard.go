// Package guard alone decides what may be done to an existing cluster, that is, to a cluster that the user supplied. The
// rule is that a lifecycle (one install and uninstall of a scenario) changes and deletes only the objects that it created.
// On a disposable cluster, which this program started, everything is allowed.
package guard

import (
	"context"
	"fmt"

	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Need is what an action of the harness requires of the cluster.
type Need int

const (
	// DisposableCluster is needed by an action that could affect objects which the lifecycle did not create, or that would
	// leave harm behind if the process were killed. It is the zero value, so an action that states no need is refused on the
	// user's cluster.
	DisposableCluster Need = iota
	// AnyCluster is enough for an action that only reads, or only creates objects in the lifecycle's own namespaces.
	AnyCluster
)

// Allows reports whether a cluster with the given capabilities meets a need.
func Allows(capabilities record.Capabilities, need Need) bool {
	return capabilities.Disposable || need == AnyCluster
}

// IsUserOwned reports whether the user supplied the cluster ("--cluster existing"), so that it outlives this process and
// must not be damaged.
func IsUserOwned(c cluster.Cluster) bool {
	return !Allows(c.Info().Capabilities, DisposableCluster)
}

// Guard keeps one lifecycle from changing or deleting objects that it did not create.
type Guard struct {
	Cluster  cluster.Cluster
	Observer *observe.Observer
	// Session tells which objects the lifecycle created.
	Session *observe.Session
	// Client is used only to read.
	Client dynamic.Interface
	// RecordGap adds a gap to the lifecycle's recording.
	RecordGap func(record.Gap)
}

// Permit reports whether the cluster meets an action's need. If it does not, Permit records the given gaps, which say what
// is left unchecked without the action.
func (g *Guard) Permit(need Need, ifRefused ...record.Gap) bool {
	if Allows(g.Cluster.Info().Capabilities, need) {
		return true
	}
	for _, gap := range ifRefused {
		g.RecordGap(gap)
	}
	return false
}

// CheckChange returns an error if the harness may not change an object.
func (g *Guard) CheckChange(o *observe.Object) error {
	if IsUserOwned(g.Cluster) && !o.FromLifecycle() {
		return fmt.Errorf("%s was not created by this run, so it is left alone", o)
	}
	return nil
}

// createdByLifecycle reports whether the lifecycle created the object with a UID. The session's watches lag behind the
// cluster, so it waits for them to catch up before it answers no.
func (g *Guard) createdByLifecycle(ctx context.Context, uid string) (bool, error) {
	if o := g.Session.View().ByUID(uid); o != nil && (o.FromLifecycle() || o.Preexisting) {
		return o.FromLifecycle(), nil
	}
	if err := g.Session.Sync(ctx); err != nil {
		return false, err
	}
	o := g.Session.View().ByUID(uid)
	return o != nil && o.FromLifecycle(), nil
}
