package pool

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Footprint lists what a lifecycle (one install and uninstall of a scenario) uses in a cluster outside its own randomly named
// namespaces. Two lifecycles run on the same cluster at once only if their footprints do not clash.
type Footprint struct {
	// Exclusive is set if the lifecycle could affect any other lifecycle, or be affected by
	// one, and so needs a cluster to itself.
	Exclusive bool
	// Objects are the ClusterRoles and ClusterRoleBindings that the lifecycle creates.
	Objects []record.Ref
	// Groups are the custom API groups in which the lifecycle creates CRDs or custom resources.
	Groups []string
	// QueriedGroups are the custom API groups whose presence or absence could change what the lifecycle does.
	QueriedGroups []string
}

// WholeCluster is the footprint of a lifecycle that needs a cluster to itself.
var WholeCluster = Footprint{Exclusive: true}

// With returns the union of two footprints.
func (f Footprint) With(other Footprint) Footprint {
	return Footprint{
		Exclusive:     f.Exclusive || other.Exclusive,
		Objects:       ordered.Add(slices.Clone(f.Objects), other.Objects...),
		Groups:        ordered.Add(slices.Clone(f.Groups), other.Groups...),
		QueriedGroups: ordered.Add(slices.Clone(f.QueriedGroups), other.QueriedGroups...),
	}
}

// Clashes reports whether two lifecycles could affect each other. Having an API group in both QueriedGroups is not a clash.
func (f Footprint) Clashes(other Footprint) bool {
	if f.Exclusive || other.Exclusive {
		return true
	}
	return overlap(f.Objects, other.Objects) ||
		overlap(f.Groups, other.Groups) ||
		overlap(f.Groups, other.QueriedGroups) ||
		overlap(f.QueriedGroups, other.Groups)
}

func (f Footprint) size() int { return len(f.Objects) + len(f.Groups) + len(f.QueriedGroups) }

func overlap[T comparable](a, b []T) bool { return len(ordered.Without(a, b)) < len(a) }

// ClashError aborts a lifecycle that turns out to need a larger footprint than its current cluster can grant. The lifecycle is
// then run again with Needs added to its footprint.
type ClashError struct{ Needs Footprint }

func (ClashError) Error() string { return "the scenario cannot share this cluster" }

// ErrNeedsExclusiveCluster is the ClashError of a lifecycle that must have a cluster to itself.
var ErrNeedsExclusiveCluster = ClashError{WholeCluster}
