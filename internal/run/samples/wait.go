package samples

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// noticeTime bounds the wait until a controller watches a kind, or lists it again.
	noticeTime = 20 * time.Second
	// reactionTime bounds the wait for a controller's first write for a sample that it has seen.
	reactionTime = 5 * time.Second
	// requeueTime is how long a running controller may make no progress with a deleted object. Many look at it again only after
	// 30 s.
	requeueTime = 35 * time.Second
)

// await waits until the function missing returns "". Until then, missing describes what is awaited.
func (u *user) await(ctx context.Context, limit time.Duration, missing func(*observe.View) string) {
	waitingFor := u.session.Log.WaitReporter()
	u.session.Await(ctx, limit, func(view *observe.View) bool {
		what := missing(view)
		waitingFor(what)
		return what == ""
	})
}

// awaitEach waits until a condition holds for each of some slots. what, with the kind appended, says what is awaited.
func (u *user) awaitEach(
	ctx context.Context, limit time.Duration, slots []*slot, what string, holds func(*observe.View, *slot) bool,
) {
	u.await(ctx, limit, func(view *observe.View) string {
		for _, s := range slots {
			if !holds(view, s) {
				return what + s.Kind.Kind
			}
		}
		return ""
	})
}

func (u *user) awaitWatches(ctx context.Context, slots []*slot) {
	u.awaitEach(ctx, noticeTime, slots, "the operator to watch for a ", func(view *observe.View, s *slot) bool {
		return hasLookedSince(view, s, time.Time{})
	})
}

// hasLookedSince reports whether a pod watches a slot's resource, or has listed it since a time.
func hasLookedSince(view *observe.View, s *slot, since time.Time) bool {
	return slices.ContainsFunc(view.Requests, func(r record.Request) bool {
		isOfKind := r.Group == s.Group && r.Resource == s.resource.Resource
		return r.By.Pod != "" && isOfKind && readsAll(r) && (r.Verb == "watch" || r.At.After(since))
	})
}

// awaitNotice waits until the operator can know of what happened to the samples before now.
func (u *user) awaitNotice(ctx context.Context, slots []*slot) {
	now := time.Now()
	u.awaitEach(ctx, noticeTime, slots, "the operator to look again for a ", func(view *observe.View, s *slot) bool {
		return hasLookedSince(view, s, now)
	})
}

// awaitQuiet waits until the pods have made no new kind of request for a while.
func (u *user) awaitQuiet(ctx context.Context, since time.Time) {
	u.await(ctx, session.ControlPlaneTimeout, func(view *observe.View) string { return stall.AwaitedActivity(view, since) })
}

// awaitReaction waits until the operator has done what it does for the new samples.
func (u *user) awaitReaction(ctx context.Context) {
	now := time.Now()
	u.awaitEach(ctx, noticeTime, u.slots, "the operator to look again for a ", func(view *observe.View, s *slot) bool {
		return u.wasActedOn(view, s) || hasLookedSince(view, s, now)
	})
	// An operator may take one sample after another, so the time for the next begins with each.
	untouched := func(view *observe.View) []*slot {
		return slices.DeleteFunc(slices.Clone(u.slots), func(s *slot) bool { return u.wasActedOn(view, s) })
	}
	for left := untouched(u.session.View()); len(left) > 0; {
		if !u.session.Await(ctx, reactionTime, func(view *observe.View) bool { return len(untouched(view)) < len(left) }) {
			break
		}
		left = untouched(u.session.View())
	}
	u.awaitQuiet(ctx, now)
	// On a busy machine an operator may seem quiet after it has created a child, and only then add the sample's finalizer.
	// A deletion in between would leave the child behind, through no fault of the teardown.
	u.awaitEach(ctx, reactionTime, u.slots, "a finalizer on the ", func(view *observe.View, s *slot) bool {
		o := view.ByUID(s.uid())
		return o == nil || len(o.Live.GetFinalizers()) > 0 || !u.wasActedOn(view, s)
	})
	u.awaitQuiet(ctx, now)
}

// wasActedOn reports whether a sample has changed or owns an object, or a pod has tried to write something with its name.
func (u *user) wasActedOn(view *observe.View, s *slot) bool {
	if o := view.ByUID(s.uid()); o != nil && o.Live.GetResourceVersion() != s.created.GetResourceVersion() {
		return true
	}
	ownsObject := slices.ContainsFunc(view.Objects, func(o *observe.Object) bool { return o.Parent == s.uid() })
	return ownsObject || slices.ContainsFunc(view.Requests, func(r record.Request) bool {
		namesIt := strings.Contains(r.Name, s.created.GetName()) || slices.Contains(r.Owners, kube.RefOf(s.created))
		return r.By.Pod != "" && kube.IsWriteVerb(r.Verb) && r.At.After(u.began) && namesIt
	})
}

// awaitSameFinalizers waits until the samples that were created again have as many finalizers as the first ones had, and
// the operator has stopped writing.
func (u *user) awaitSameFinalizers(ctx context.Context, since time.Time) {
	const pause = time.Second
	u.awaitEach(ctx, requeueTime, u.slots, "the operator to put its finalizer on a ", func(view *observe.View, s *slot) bool {
		o := view.ByUID(s.uid())
		return o != nil && len(o.Live.GetFinalizers()) >= len(s.finalizers)
	})
	u.session.Await(ctx, reactionTime, func(view *observe.View) bool {
		last := since
		for _, r := range view.Requests {
			if isNonRoutineWrite(r) && r.At.After(last) {
				last = r.At
			}
		}
		return len(u.slots) == 0 || view.Now.Sub(last) > pause
	})
}

// isNonRoutineWrite reports whether a request is a pod's attempt to write something other than an Event, a Lease or a review.
func isNonRoutineWrite(r record.Request) bool {
	isRoutine := r.Resource == "events" || r.Resource == "leases" || strings.HasSuffix(r.Resource, "reviews")
	return r.By.Pod != "" && kube.IsWriteVerb(r.Verb) && !isRoutine
}

// awaitTeardown waits until some deleted objects are gone, or their controller has made no progress for long enough.
func (u *user) awaitTeardown(ctx context.Context, uids []string) {
	began := time.Now()
	u.await(ctx, u.session.Timeout+requeueTime, func(view *observe.View) string {
		i := slices.IndexFunc(uids, func(uid string) bool { return exists(view, uid) })
		if i < 0 {
			return ""
		}
		patience := max(stall.StuckAfter, min(u.session.Timeout, requeueTime))
		// A denial explains why the controller makes no progress, so it gets less time.
		isDenial := func(r record.Request) bool {
			return r.By.Pod != "" && r.Code == http.StatusForbidden && r.At.After(began)
		}
		if slices.ContainsFunc(view.Requests, isDenial) {
			patience = stall.StuckAfter
		}
		pending := stall.PendingDeletions(view)
		u.session.KeepLogsOfControllers(view, pending.Blocked)
		if view.Now.Sub(began) > patience && view.Now.Sub(pending.LastProgress) > patience {
			return ""
		}
		return view.ByUID(uids[i]).String() + " to go"
	})
}

// awaitCleanup waits until all that was created for the deleted samples is gone, or nothing has gone for long enough.
func (u *user) awaitCleanup(ctx context.Context, deleted time.Time) error {
	// Without a finalizer, nothing shows when the operator has cleaned up.
	withoutFinalizer := slices.DeleteFunc(slices.Clone(u.slots), func(s *slot) bool { return len(s.finalizers) > 0 })
	if len(withoutFinalizer) > 0 {
		u.awaitNotice(ctx, withoutFinalizer)
		u.awaitQuiet(ctx, deleted)
	}
	if err := u.session.Sync(ctx); err != nil {
		return err
	}
	began := time.Now()
	u.await(ctx, session.ControlPlaneTimeout, func(view *observe.View) string {
		i := slices.IndexFunc(view.Objects, func(o *observe.Object) bool {
			return o.FromLifecycle() && o.Survived() && o.Created.At.After(u.began) && !o.Is(kube.Lease)
		})
		if i < 0 {
			return ""
		}
		pending := stall.PendingDeletions(view)
		isStuck := len(pending.Blocked) > 0 || view.Now.Sub(began) > stall.StuckAfter
		if len(pending.InProgress) == 0 && isStuck && view.Now.Sub(pending.LastProgress) > stall.StuckAfter {
			return ""
		}
		return view.Objects[i].String() + " to go"
	})
	return u.session.Sync(ctx)
}
