package probe

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// slowHook holds a delete hook's pod back until Helm has given up on it, and then lets it run.
var slowHook = Probe{Name: record.ProbeSlowHook, Scripts: slowHookScripts}

// schedulingGate keeps the pod from being scheduled.
const schedulingGate = "lifecycle.test/slow-hook"

// slowHookScripts returns a lifecycle for each delete hook that could outlast Helm's timeout.
func slowHookScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	if ordinary.Environment.Traits.NeverTimesOut {
		return nil
	}
	var scripts []script.Script
	for position, hook := range hooksAt(ordinary, "pre-delete", "post-delete") {
		if kube.HasDeadlineBeforeHelmTimeout(hook) {
			continue
		}
		s := script.Base(p)
		s.Uninstall = func(ctx context.Context, l script.Lifecycle) error {
			began := time.Now()
			// No hook is held if an earlier one fails, or if this one never gets a pod.
			if held := uninstallHoldingHook(ctx, l, position); held != nil {
				letHookRun(ctx, l.Session(), held, began)
			}
			return nil
		}
		scripts = append(scripts, s)
	}
	return scripts
}

// uninstallHoldingHook uninstalls with a scheduling gate on the delete hook at a position, counted from 0, and tells
// Helm that the hook has failed. It returns the hook's Job or Pod, or nil.
func uninstallHoldingHook(ctx context.Context, l script.Lifecycle, position int) (held *observe.Object) {
	s, r := l.Session(), l.Releases().Get(release.Main)
	s.Log.RunPhase(r.NewPhase(record.PhaseUninstall), func(phase *record.Phase) error {
		stop := session.Background(ctx, func(ctx context.Context) {
			s.Follow(ctx, func(view *observe.View) {
				if pods := gatedPods(view); len(pods) > 0 && kube.IsAwaitedHook(view.Root(pods[0]).Live) {
					held = view.Root(pods[0])
					r.FailHook(held, "held back by the slow-hook probe")
				}
			})
		})
		err := r.WithFault(gateHookAt(position), r.Uninstall)(ctx, phase)
		stop()
		phase.Staged = held != nil
		return err
	})
	return held
}

func gateHookAt(position int) release.Fault {
	return func(r *release.Release, call proxy.Call) error {
		if call.Object == nil || !kube.IsAwaitedHook(call.Object) || r.Progress().HooksCreated != position {
			return nil
		}
		path, _ := kube.PodPath(kube.ObjectKind(call.Object))
		gates := []any{map[string]any{"name": schedulingGate}}
		return unstructured.SetNestedSlice(call.Object.Object, gates, append(path, "spec", "schedulingGates")...)
	}
}

// letHookRun removes the scheduling gates, and waits until it is clear whether the hook can still work after Helm has given
// up on it.
func letHookRun(ctx context.Context, s *session.Session, held *observe.Object, uninstallBegan time.Time) {
	// The pod's first attempt shows the outcome, so the limit leaves no time for retries.
	const limit = 15 * time.Second
	detector := stall.Detector{Party: record.PartyRelease, Since: uninstallBegan}
	s.Await(ctx, limit, func(view *observe.View) bool {
		gated := gatedPods(view)
		for _, pod := range gated {
			patch := []byte(`{"spec":{"schedulingGates":null}}`)
			_, err := s.ClientFor(pod).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			s.Log.Debugf("removing the scheduling gate of %s: %v", pod, err)
		}
		hook := view.ByUID(held.UID)
		if !hook.Survived() || stall.Ended(hook) || hasFailedAttempt(view, hook) {
			return true
		}
		lostServiceAccount := !view.Exists(kube.ServiceAccountOf(hook.Namespace, &kube.PodTemplate(hook.Live).Spec))
		return lostServiceAccount && len(gated) == 0 && hasWarning(view, hook) || detector.FindStall(view) != nil
	})
}

// hasFailedAttempt reports whether a container in one of a hook's pods has exited with an error.
func hasFailedAttempt(view *observe.View, hook *observe.Object) bool {
	failed := func(attempt observe.Attempt) bool { return attempt.ExitCode != 0 }
	return slices.ContainsFunc(view.Objects, func(o *observe.Object) bool {
		return view.Root(o) == hook && slices.ContainsFunc(o.Attempts, failed)
	})
}

// hasWarning reports whether a hook or one of its pods has a warning Event.
func hasWarning(view *observe.View, hook *observe.Object) bool {
	return slices.ContainsFunc(view.Events, func(event record.Event) bool {
		about := view.ByUID(event.UID)
		return event.Warning && about != nil && view.Root(about) == hook
	})
}

// gatedPods returns the release's pods that have a scheduling gate.
func gatedPods(view *observe.View) []*observe.Object {
	var pods []*observe.Object
	for _, o := range view.Objects {
		if !o.Is(kube.Pod) || o.Party != record.PartyRelease || !o.Survived() || o.Terminating() {
			continue
		}
		if gates, _, _ := unstructured.NestedSlice(o.Live.Object, "spec", "schedulingGates"); len(gates) > 0 {
			pods = append(pods, o)
		}
	}
	return pods
}
