package observe

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/internal/record/logbuffer"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Object is a Kubernetes object in a View. Its content is in Live; State, Before and Initial of the embedded record.Object
// are not set.
type Object struct {
	record.Object
	Resource *Resource
	// Live is the last state that the watch showed. It must not be changed.
	Live *unstructured.Unstructured
	// Preexisting is set if the object already existed when the session began.
	Preexisting bool
	// Changed is when the watch last showed a change of the object.
	Changed time.Time
	// Attempts has, for a pod, one entry for each start or restart of each container.
	Attempts []Attempt

	watched watchedObject
	earlierStates
	// writes are the successful requests that created, changed or deleted it, in order of time.
	writes []*apirequest.Request
	// originKnown is set once Party, Release, Parent and Link have been worked out.
	originKnown bool
}

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return o.Resource.GroupKind() == kind }

// Terminating reports whether the object has been deleted and still exists.
func (o *Object) Terminating() bool { return o.Survived() && !o.watched.deletionSeen.IsZero() }

// FromLifecycle reports whether the lifecycle created the object, directly or through controllers and pods.
func (o *Object) FromLifecycle() bool { return o.Party != record.PartyCluster }

// ChangedByLifecycle reports whether an installer or a pod of the lifecycle changed the object, or whether one of them or
// the harness deleted it.
func (o *Object) ChangedByLifecycle() bool { return len(o.Changes) > 0 || o.Deleted.By.Party != "" }

// IsFixture reports whether the harness created the object only to see what the release does to it.
func (o *Object) IsFixture() bool {
	return o.Party == record.PartyBystander || o.Party == record.PartyPlanted
}

// Owners returns every UID that the object ever had in its ownerReferences.
func (o *Object) Owners() []types.UID { return o.watched.owners }

// Simulated reports whether the object is a pod whose containers are all simulated, so that none of its programs runs. A
// container that the cluster has given up on is simulated after its real attempts. Finished init containers do not count.
func (o *Object) Simulated() bool {
	simulated := map[string]bool{}
	for _, attempt := range o.Attempts {
		simulated[attempt.Name] = simulated[attempt.Name] || attempt.Mode == record.ModeSimulated
	}
	hasStarted := slices.ContainsFunc(o.Attempts, func(attempt Attempt) bool { return !attempt.Init })
	runs := func(attempt Attempt) bool {
		isDone := attempt.Init && hasStarted && !attempt.Finished.IsZero()
		return !simulated[attempt.Name] && !isDone
	}
	return len(o.Attempts) > 0 && !slices.ContainsFunc(o.Attempts, runs)
}

// Attempt is one run of a container, whose log may still be growing.
type Attempt struct {
	record.Container
	// Read is set once the log has been read to its end, or if it is not being kept.
	Read bool
	log  *logbuffer.Buffer
}

// LastLine returns the last line of the log so far.
func (a Attempt) LastLine() string {
	if a.log != nil {
		return a.log.LastLine().Text
	}
	if len(a.Log) > 0 {
		return a.Log[len(a.Log)-1].Text
	}
	return ""
}
