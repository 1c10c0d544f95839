package provoke

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// LingerTime is how long a deleted object stays after the last request of the pod that deleted it.
	LingerTime = 2 * time.Second
	// lingerLimit bounds how long the object stays if that pod keeps polling.
	lingerLimit = 6 * time.Second
)

// AlwaysLingering returns the kinds whose deletion is delayed in every lifecycle. See Linger.
func AlwaysLingering() []schema.GroupKind { return []schema.GroupKind{kube.PVC} }

// Linger returns a provocation that uses a finalizer to keep deleted objects of some kinds terminating, as PVCs are in
// production, until the pod that deleted them waits for them. Otherwise a hook's missing permission to watch would show only
// by chance.
func Linger(kinds []schema.GroupKind) Provocation {
	return Provocation{
		Name:  "linger",
		Needs: guard.DisposableCluster, // a killed run would leave its finalizers there for good
		IfRefused: func(l Lifecycle) []record.Gap {
			if len(objectsToLinger(l, kinds)) == 0 {
				return nil
			}
			const message = "deleted objects are not made to linger on an existing cluster, " +
				"so a hook that cannot wait for them may go unseen"
			return []record.Gap{{Kind: record.GapNotProvoked, Message: message}}
		},
		Step: func(ctx context.Context, l Lifecycle) error {
			if objects := objectsToLinger(l, kinds); len(objects) > 0 {
				l.Defer(linger(ctx, l.Session(), objects))
			}
			return nil
		},
	}
}

func objectsToLinger(l Lifecycle, kinds []schema.GroupKind) []*observe.Object {
	view := l.Session().View()
	hasDeleteHook := func(r *release.Release) bool { return len(r.Hooks("pre-delete", "post-delete")) > 0 }
	if !slices.ContainsFunc(l.Releases().UnderTest(), hasDeleteHook) && !stall.AnyPodRunning(view) {
		return nil // there will be no pod that could delete anything
	}
	var objects []*observe.Object
	for _, o := range view.Objects {
		judged := o.Party == record.PartyRelease || o.Party == record.PartyUser
		alive := o.Survived() && !o.Terminating()
		if judged && alive && slices.Contains(kinds, o.Resource.GroupKind()) && !session.HasFinalizer(o) {
			objects = append(objects, o)
		}
	}
	return objects
}

// linger puts our finalizer on the objects, and removes it from each deleted one that has stayed long enough. The returned
// function removes it from the rest.
func linger(ctx context.Context, s *session.Session, objects []*observe.Object) (stop func()) {
	var held []*observe.Object
	for _, o := range objects {
		if err := s.AddFinalizer(ctx, o); err != nil {
			message := fmt.Sprintf("%s could not be made to linger: %v", o, err)
			s.Log.AddGap(record.Gap{Kind: record.GapNotProvoked, Object: o.Ref, Message: message})
			continue
		}
		held = append(held, o)
	}
	stopWatching := session.Background(ctx, func(ctx context.Context) {
		s.Await(ctx, session.Forever, func(view *observe.View) bool {
			held = slices.DeleteFunc(held, func(o *observe.Object) bool { return removeFinalizerIfDue(ctx, s, view, view.ByUID(o.UID)) })
			return len(held) == 0
		})
	})
	return func() {
		stopWatching()
		// These objects were never deleted, but a later release or a person on a kept cluster may delete them. So their
		// finalizers are removed even after a signal.
		ctx, cancel := session.WithGracePeriod(ctx, time.Second)
		defer cancel()
		for _, o := range held {
			if err := s.RemoveFinalizer(ctx, o); err != nil {
				s.Log.Debugf("releasing %s: %v", o, err)
			}
		}
	}
}

// removeFinalizerIfDue removes our finalizer from an object that has stayed long enough. It returns true if the object is
// gone, or no longer has the finalizer.
func removeFinalizerIfDue(ctx context.Context, s *session.Session, view *observe.View, o *observe.Object) bool {
	if !o.Survived() {
		return true
	}
	return o.Terminating() && hasLingeredEnough(view, o) && s.RemoveFinalizer(ctx, o) == nil
}

// hasLingeredEnough reports whether a deleted object has stayed long enough to show if its deleter can wait for it.
func hasLingeredEnough(view *observe.View, o *observe.Object) bool {
	deleter := view.ByUID(o.Deleted.By.Pod)
	deleterRuns := deleter != nil && deleter.FromLifecycle() && !stall.Ended(deleter)
	if o.Deleted.By.User != "" && !deleterRuns {
		return true
	}
	var later []record.Request
	for _, r := range view.Requests {
		if deleter != nil && r.By.Pod == deleter.UID && !r.At.Before(o.Deleted.At) {
			later = append(later, r)
		}
	}
	lastActive := o.Deleted.At
	if len(later) > 0 {
		lastActive = later[len(later)-1].At
	}
	timeIsUp := view.Now.Sub(lastActive) > LingerTime || view.Now.Sub(o.Deleted.At) > lingerLimit
	return timeIsUp || hasTriedToWatch(later, o.Resource.Resource)
}

// hasTriedToWatch reports whether a pod's requests include a watch of a resource that either succeeded, or was denied in a
// way that the pod's log will show. From 1.35 on, kubectl begins with a watch whose denial it does not log. It then lists,
// and logs only the next denial.
func hasTriedToWatch(requests []record.Request, resource string) bool {
	var denied, listedAfterDenial bool
	for _, r := range requests {
		switch {
		case r.Resource != resource:
		case r.Verb == "watch" && (r.Code != http.StatusForbidden || listedAfterDenial):
			return true
		case r.Verb == "watch":
			denied = true
		case r.Verb == "list":
			listedAfterDenial = denied
		}
	}
	return false
}
