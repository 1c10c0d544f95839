package run

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// lingerTime is how long a deleted object stays after its deleter's last request.
	lingerTime = 2 * time.Second
	// lingerLimit bounds that for a deleter that polls.
	lingerLimit = 6 * time.Second
)

// linger makes deleted objects of some kinds stay until their deleter waits for them, as
// claims do in production. Otherwise a hook's missing right to watch shows only by chance.
func linger(ctx context.Context, l *lifecycle, kinds []schema.GroupKind) (stop func()) {
	view := l.session.View()
	if !slices.ContainsFunc(l.releases.judged(), func(r *release) bool { return len(r.hooks("pre-delete", "post-delete")) > 0 }) && !stall.Running(view) {
		return func() {} // no pod is there to delete anything
	}
	held := map[string]*observe.Object{}
	for _, o := range view.Objects {
		wanted := slices.Contains(kinds, o.Resource.GroupKind()) && !slices.Contains(o.Live.GetFinalizers(), observe.Finalizer)
		if !wanted || o.Party != record.PartyRelease && o.Party != record.PartyUser || !o.Survived() || o.Terminating() {
			continue
		}
		if !l.cluster.disposable() { // a killed run would leave the finalizer there for good
			l.log.unchecked(record.GapNotProvoked, "deleted objects are not made to linger on an existing cluster, so a hook that cannot wait for them may go unseen")
			break
		}
		if err := l.session.editFinalizers(ctx, o, func(names []string) []string { return append(names, observe.Finalizer) }); err != nil {
			l.log.addGap(record.Gap{Kind: record.GapNotProvoked, Object: o.Ref, Message: fmt.Sprintf("%s could not be made to linger: %v", o, err)})
		} else {
			held[o.UID] = o
		}
	}
	stopReleasing := background(ctx, func(ctx context.Context) {
		l.session.await(ctx, forever, func(v *observe.View) bool {
			for uid := range held {
				if o := v.ByUID(uid); !o.Survived() || o.Terminating() && lingered(v, o) && l.session.editFinalizers(ctx, o, withoutOurs) == nil {
					delete(held, uid)
				}
			}
			return len(held) == 0
		})
	})
	return func() {
		stopReleasing()
		// Even after a signal, since the cluster may be kept.
		ctx, cancel := outlast(ctx, time.Second)
		defer cancel()
		for _, o := range held { // never deleted, but a later release or a person may do that
			if err := l.session.editFinalizers(ctx, o, withoutOurs); err != nil {
				l.log.debugf("releasing %s: %v", o, err)
			}
		}
	}
}

func withoutOurs(finalizers []string) []string {
	return slices.DeleteFunc(finalizers, func(name string) bool { return name == observe.Finalizer })
}

// lingered reports whether a deleted object has stayed long enough.
func lingered(v *observe.View, o *observe.Object) bool {
	deleter := v.ByUID(o.Deleted.By.Pod)
	if o.Deleted.By.User != "" && (deleter == nil || !deleter.FromLifecycle() || stall.Ended(deleter)) {
		return true
	}
	// From 1.35 kubectl begins with a watch whose denial it keeps to itself. Only after a list does it log one.
	last, denied, listed := o.Deleted.At, false, false
	for _, r := range v.Requests {
		if deleter == nil || r.By.Pod != deleter.UID || r.At.Before(o.Deleted.At) {
			continue
		}
		switch last = r.At; {
		case r.Resource != o.Resource.Resource:
		case r.Verb == "watch" && (r.Code != http.StatusForbidden || listed):
			return true
		case r.Verb == "watch":
			denied = true
		case r.Verb == "list":
			listed = denied
		}
	}
	return v.Now.Sub(last) > lingerTime || v.Now.Sub(o.Deleted.At) > lingerLimit
}
