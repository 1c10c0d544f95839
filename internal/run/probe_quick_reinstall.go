package run

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeQuickReinstall] = probe{scripts: quickReinstallScripts} }

func quickReinstallScripts(plan *Plan, ordinary *record.Recording) []script {
	v, hooks := observe.ViewOf(ordinary), hooksOf(ordinary, "pre-install", "post-install")
	// A Deployment's new pods have new names, and meet the old ones only through a hook.
	if plan.main.uninstall.Wait || !slices.ContainsFunc(slowToGo(v), func(o *observe.Object) bool {
		return !o.Survived() && o.Deleted.By.Pod == "" && (!o.Is(kube.Pod) || len(hooks) > 0 || o.Parent == "" || v.Root(o).Is(kube.StatefulSet))
	}) {
		return nil
	}
	s := ordinaryScript(plan)
	s.lingering, s.uninstall = nil, uninstallAndReinstall
	return []script{s}
}

// slowToGo returns what takes its time in production: the pods of workloads, the claims that they mount, and Namespaces.
func slowToGo(v *observe.View) (slow []*observe.Object) {
	for _, o := range v.Objects {
		if o.Party != record.PartyRelease {
			continue
		}
		if o.Is(kube.Namespace) {
			slow = append(slow, o)
		} else if root := v.Root(o); o.Is(kube.Pod) && root.Group != kube.Job.Group && !kube.IsAwaitedHook(root.Live) {
			slow = append(slow, o)
			for _, n := range kube.PodDependencies(o.Namespace, &kube.PodTemplate(o.Live).Spec) {
				if claim := v.Last(n.Ref); claim != nil && claim.Is(kube.PVC) && claim.Party == record.PartyRelease {
					slow = ordered.Add(slow, claim)
				}
			}
		}
	}
	return slow
}

// uninstallAndReinstall holds all that back until the next install has sent its objects, or a hook waits for it.
func uninstallAndReinstall(ctx context.Context, l *lifecycle) error {
	held := slowToGo(l.session.View())
	for _, o := range held {
		if err := l.session.editFinalizers(ctx, o, func(names []string) []string { return append(names, observe.Finalizer) }); err != nil {
			return err
		}
	}
	letGo := sync.OnceFunc(func() {
		for _, o := range held {
			l.log.debugf("letting %s go: %v", o, l.session.editFinalizers(ctx, o, withoutOurs))
		}
	})
	defer letGo()
	began := time.Now()
	defer background(ctx, func(ctx context.Context) {
		if l.session.await(ctx, forever, func(v *observe.View) bool { return waitsForOldObjects(v, held, began) }) {
			letGo()
		}
	})()
	if err := uninstallRelease(underTest, nil)(ctx, l); err != nil {
		return err
	}
	// What goes in an instant must not meet the install by chance.
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	l.session.await(ctx, stall.Stuck, func(v *observe.View) bool {
		return !slices.ContainsFunc(stall.Pending(v).All(), func(o *observe.Object) bool {
			return !o.Terminating() || !slices.Contains(o.Live.GetFinalizers(), observe.Finalizer)
		})
	})
	return installNeighbour("again", record.PhaseReinstall, l.plan.main.Release.Release, false)(ctx, l)
}

// waitsForOldObjects reports whether a hook or the second install has come to a stand.
func waitsForOldObjects(v *observe.View, held []*observe.Object, since time.Time) bool {
	const hookPatience = 5 * time.Second
	var lastWrite time.Time
	for _, r := range v.Requests {
		if r.By.Party == record.PartyNeighbour && r.By.User == record.UserInstaller && kube.IsWriteVerb(r.Verb) {
			lastWrite = r.At
		}
		if pod := v.ByUID(r.By.Pod); r.Verb == "watch" && r.Code == http.StatusOK && pod != nil && kube.IsAwaitedHook(v.Root(pod).Live) && !stall.Ended(pod) &&
			slices.ContainsFunc(held, func(o *observe.Object) bool { return o.Name == r.Name && o.Resource.Resource == r.Resource }) {
			return true
		}
	}
	for _, o := range v.Objects {
		if kube.IsAwaitedHook(o.Live) && o.Created.At.After(since) && o.Survived() && !stall.Ended(o) {
			return v.Now.Sub(o.Created.At) > hookPatience
		}
	}
	return !lastWrite.IsZero() && v.Now.Sub(lastWrite) > lingerTime
}
