package session

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// AwaitGarbageCollector waits until the garbage collector watches each new type of custom resource whose objects own or are
// owned. Before that, it would leave their dependents behind. If foreground is set, it must watch the types of all the
// release's objects, as foreground deletion requires.
func (s *Session) AwaitGarbageCollector(ctx context.Context, foreground bool) {
	var unknown *observe.Resource
	waitingFor := s.Log.WaitReporter()
	refresh := sync.OnceFunc(func() {
		s.Log.Debugf("refreshing the garbage collector: %v", s.Cluster.RefreshGarbageCollector(ctx))
	})
	known := s.Await(ctx, ControlPlaneTimeout, func(view *observe.View) bool {
		unknown = s.unknownToGarbageCollector(view, foreground)
		if unknown == nil {
			return true
		}
		waitingFor("the garbage collector to learn of " + unknown.GroupResource().String())
		refresh()
		return false
	})
	if !known && ctx.Err() == nil {
		s.Log.ClusterFailure(record.Ref{}, "the garbage collector did not learn of %s in %s",
			unknown.GroupResource(), ControlPlaneTimeout)
	}
}

// unknownToGarbageCollector returns a resource that the garbage collector must know and does not yet, or nil.
func (s *Session) unknownToGarbageCollector(view *observe.View, foreground bool) *observe.Resource {
	for _, o := range view.Objects {
		if !o.FromLifecycle() || !o.Survived() {
			continue
		}
		var needed []*observe.Resource
		for _, uid := range o.Owners() {
			if owner := view.ByUID(string(uid)); owner != nil {
				needed = append(needed, o.Resource, owner.Resource)
			}
		}
		if foreground && o.Party == record.PartyRelease {
			needed = append(needed, o.Resource)
		}
		isUnknown := func(r *observe.Resource) bool { return !s.Observer.KnownToGarbageCollector(r) }
		if i := slices.IndexFunc(needed, isUnknown); i >= 0 {
			return needed[i]
		}
	}
	return nil
}

// Settle waits until nothing is terminating or due to be collected, apart from what is stuck.
func (s *Session) Settle(ctx context.Context) error {
	w := &settling{session: s, began: time.Now(), nudger: s.NewCRDNudger(), waitingFor: s.Log.WaitReporter()}
	isSettled := func(view *observe.View) bool { return w.isSettled(ctx, view) }
	// A view that looks settled counts only if it still does once the watches have caught up.
	for {
		if err := s.Sync(ctx); err != nil {
			return err
		}
		if isSettled(s.View()) {
			break
		}
		s.Await(ctx, Forever, isSettled)
	}
	if len(w.overdue) > 0 {
		s.Log.ClusterFailure(w.overdue[0].Ref, "the control plane had not removed %s after %s", w.overdue[0], ControlPlaneTimeout)
	}
	return nil
}

// settling is the state of one call of Settle.
type settling struct {
	session    *Session
	began      time.Time
	nudger     *CRDNudger
	waitingFor func(string)
	// overdue are the objects that the control plane had not removed within ControlPlaneTimeout, as of the last view.
	overdue []*observe.Object
}

func (w *settling) isSettled(ctx context.Context, view *observe.View) bool {
	w.overdue = nil
	pending := stall.PendingDeletions(view)
	withoutProgress := min(view.Now.Sub(pending.LastProgress), view.Now.Sub(w.began))
	all := pending.All()
	if len(all) == 0 {
		// An operator that is still there may be about to clean up after the release.
		activity := stall.AwaitedActivity(view, w.began)
		w.waitingFor(activity)
		return activity == "" || withoutProgress > stall.StuckAfter
	}
	w.waitingFor(all[0].String() + " to go")
	w.session.KeepLogsOfControllers(view, pending.Blocked)
	switch {
	case len(pending.Blocked) > 0 && len(pending.InProgress) == 0:
		return withoutProgress > stall.StuckAfter || w.session.onlySamplesAreHeld(view, pending)
	case withoutProgress > ControlPlaneTimeout:
		w.overdue = slices.Concat(pending.InProgress, pending.WaitingForContents)
		return true
	}
	w.nudger.Nudge(ctx, view, pending.WaitingForContents)
	return false
}

// CRDNudger restarts the deletion of CRDs. The API server drops a CRD's cleanup when one of its status updates
// meets a conflict, and takes it up again only at the CRD's next change, or after five minutes.
type CRDNudger struct {
	session *Session
	// nudges has the last nudge of each CRD, by its UID.
	nudges map[string]nudge
}

// nudge says when a CRD was nudged, and how long it must stand still before the next nudge.
type nudge struct {
	at       time.Time
	patience time.Duration
}

// NewCRDNudger returns a nudger for one wait.
func (s *Session) NewCRDNudger() *CRDNudger { return &CRDNudger{s, map[string]nudge{}} }

// Nudge changes an annotation of each terminating CRD among the objects that has not changed for a second. That time doubles
// with each nudge, since on a busy machine a large CRD takes longer to write, and a nudge would cause the next conflict.
func (n *CRDNudger) Nudge(ctx context.Context, view *observe.View, objects []*observe.Object) {
	for _, o := range objects {
		last := n.nudges[o.UID]
		patience := max(last.patience, time.Second)
		standsStill := view.Now.Sub(o.Changed) > patience && view.Now.Sub(last.at) > patience
		if !o.Is(kube.CRD) || !o.Terminating() || !standsStill {
			continue
		}
		n.nudges[o.UID] = nudge{at: view.Now, patience: 2 * patience}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"lifecycle.test/nudge":"%d"}}}`, view.Now.UnixNano())
		_, err := n.session.ClientFor(o).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		n.session.Log.Debugf("nudged %s: %v", o, err)
	}
}
