// Package guard is the one place that decides what a run may do to an existing cluster. The rule is that the
// run changes and deletes only what it created. On a disposable cluster, everything is allowed.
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
	// DisposableCluster is needed by an action that could affect what is not the run's, or that would leave harm
	// behind if the run were killed. It is the zero value, so an action that states no need is refused.
	DisposableCluster Need = iota
	// AnyCluster is enough for an action that only reads, or only creates objects in the run's own namespaces.
	AnyCluster
)

// Allows reports whether a cluster with the given capabilities meets a need.
func Allows(capabilities record.Capabilities, need Need) bool {
	return capabilities.Disposable || need == AnyCluster
}

// IsExisting reports whether a cluster is the user's own, and so outlives the run.
func IsExisting(c cluster.Cluster) bool {
	return !Allows(c.Info().Capabilities, DisposableCluster)
}

// Guard applies the rule to one lifecycle.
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

// Permit reports whether an action may go ahead. If it may not, Permit records the given gaps, which say what
// the run therefore does not check.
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
	if IsExisting(g.Cluster) && !o.FromLifecycle() {
		return fmt.Errorf("%s was not created by this run, so it is left alone", o)
	}
	return nil
}

// isOurs reports whether the lifecycle created the object with a UID. The recorder lags behind the cluster, so
// isOurs lets it catch up before it answers no.
func (g *Guard) isOurs(ctx context.Context, uid string) (bool, error) {
	if o := g.Session.View().ByUID(uid); o != nil && (o.FromLifecycle() || o.Baseline) {
		return o.FromLifecycle(), nil
	}
	if err := g.Session.Sync(ctx); err != nil {
		return false, err
	}
	o := g.Session.View().ByUID(uid)
	return o != nil && o.FromLifecycle(), nil
}
