package probe

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// quickReinstall installs again at once, while the old pods, PVCs and Namespaces are still terminating.
var quickReinstall = Probe{Name: record.ProbeQuickReinstall, Scripts: quickReinstallScripts}

func quickReinstallScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	if p.Main.Uninstall.Wait || !couldMeetOldObjects(ordinary) {
		return nil
	}
	s := script.Base(p)
	s.BeforeUninstall = nil // uninstallAndReinstall puts the finalizers on the PVCs itself
	s.Uninstall = uninstallAndReinstall
	return []script.Script{s}
}

// couldMeetOldObjects reports whether the uninstall removed an object that is slow to terminate in production, and that a
// new install could run into.
func couldMeetOldObjects(ordinary *index.Release) bool {
	hasInstallHooks := len(hooksAt(ordinary, "pre-install", "post-install")) > 0
	removed := func(o *index.Object) bool {
		return o != nil && o.Party == record.PartyRelease && !o.Survived() && o.Deleted.By.Pod == ""
	}
	if slices.ContainsFunc(ordinary.Objects.OfKind(kube.Namespace), removed) {
		return true
	}
	for _, pod := range ordinary.Objects.OfKind(kube.Pod) {
		if pod.Party != record.PartyRelease || pod.TopOwner().Group == kube.Job.Group || pod.BelongsToHook() {
			continue
		}
		// A Deployment's new pods have new names, so only a hook could run into the old ones.
		nameIsReused := pod.Parent == "" || pod.TopOwner().Is(kube.StatefulSet)
		if removed(pod) && (nameIsReused || hasInstallHooks) {
			return true
		}
		removedPVC := func(ref record.Ref) bool { return removed(ordinary.Objects.Latest(ref)) }
		if slices.ContainsFunc(mountedPVCs(pod.Namespace, pod.PodSpec()), removedPVC) {
			return true
		}
	}
	return false
}

func mountedPVCs(namespace string, spec *corev1.PodSpec) []record.Ref {
	var refs []record.Ref
	for _, dependency := range kube.PodDependencies(namespace, spec) {
		if kube.KindOf(dependency.Ref) == kube.PVC {
			refs = append(refs, dependency.Ref)
		}
	}
	return refs
}

// slowToTerminate returns the release's objects that are slow to terminate in production: its Namespaces, the pods of its
// long-running workloads, and the PVCs that those pods mount.
func slowToTerminate(view *observe.View) []*observe.Object {
	var slow []*observe.Object
	for _, o := range view.Objects {
		root := view.Root(o)
		switch {
		case o.Party != record.PartyRelease:
		case o.Is(kube.Namespace):
			slow = append(slow, o)
		case o.Is(kube.Pod) && root.Group != kube.Job.Group && !kube.IsAwaitedHook(root.Live):
			slow = append(slow, o)
			for _, ref := range mountedPVCs(o.Namespace, &kube.PodTemplate(o.Live).Spec) {
				if pvc := view.Last(ref); pvc != nil && pvc.Party == record.PartyRelease {
					slow = ordered.Add(slow, pvc)
				}
			}
		}
	}
	return slow
}

// uninstallAndReinstall uninstalls and at once installs again. A finalizer keeps the objects of slowToTerminate terminating
// until the second install has sent its objects, or a hook waits for them.
func uninstallAndReinstall(ctx context.Context, l script.Lifecycle) error {
	s := l.Session()
	held := slowToTerminate(s.View())
	for _, o := range held {
		if err := s.AddFinalizer(ctx, o); err != nil {
			return err
		}
	}
	removeFinalizers := sync.OnceFunc(func() {
		for _, o := range held {
			s.Log.Debugf("releasing %s: %v", o, s.RemoveFinalizer(ctx, o))
		}
	})
	defer removeFinalizers()
	began := time.Now()
	stopWatching := session.Background(ctx, func(ctx context.Context) {
		blocked := func(view *observe.View) bool {
			return hookWatchesAnyOf(view, held) || hasStoppedProgressing(view, began)
		}
		if s.Await(ctx, session.Forever, blocked) {
			removeFinalizers()
		}
	})
	defer stopWatching()
	return script.InOrder(script.Uninstall(release.Main, nil), awaitAllButHeldObjects, script.Reinstall)(ctx, l)
}

// awaitAllButHeldObjects waits until all deleted objects are gone, except those that our finalizer holds. The others are
// removed quickly, and the second install would run into them only by chance.
func awaitAllButHeldObjects(ctx context.Context, l script.Lifecycle) error {
	if err := l.Session().Sync(ctx); err != nil {
		return err
	}
	notHeld := func(o *observe.Object) bool { return !o.Terminating() || !session.HasFinalizer(o) }
	l.Session().Await(ctx, stall.StuckAfter, func(view *observe.View) bool {
		return !slices.ContainsFunc(stall.PendingDeletions(view).All(), notHeld)
	})
	return nil
}

// hookWatchesAnyOf reports whether a running hook is waiting for one of the objects by name.
func hookWatchesAnyOf(view *observe.View, objects []*observe.Object) bool {
	for _, r := range view.Requests {
		pod := view.ByUID(r.By.Pod)
		if r.Verb != "watch" || r.Code != http.StatusOK || pod == nil || stall.Ended(pod) || !kube.IsAwaitedHook(view.Root(pod).Live) {
			continue
		}
		if slices.ContainsFunc(objects, func(o *observe.Object) bool { return o.Name == r.Name && o.Resource.Resource == r.Resource }) {
			return true
		}
	}
	return false
}

// hasStoppedProgressing reports whether a hook that was created after since has been running for more than 5 s or, if no
// such hook is running, whether the second install has stopped writing.
func hasStoppedProgressing(view *observe.View, since time.Time) bool {
	const hookPatience = 5 * time.Second
	for _, o := range view.Objects {
		if kube.IsAwaitedHook(o.Live) && o.Created.At.After(since) && o.Survived() && !stall.Ended(o) {
			return view.Now.Sub(o.Created.At) > hookPatience
		}
	}
	for _, r := range slices.Backward(view.Requests) {
		if r.By.Party == record.PartyNeighbour && r.By.User == record.UserInstaller && kube.IsWriteVerb(r.Verb) {
			return view.Now.Sub(r.At) > provoke.LingerTime
		}
	}
	return false
}
