package run

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeSlowHook] = probe{scripts: slowHookScripts} }

// slowHookScripts returns a lifecycle for each delete hook that could outlast Helm's timeout.
func slowHookScripts(plan *Plan, ordinary *record.Recording) (all []script) {
	for earlier, hook := range hooksOf(ordinary, "pre-delete", "post-delete") {
		if kube.HasDeadlineBeforeHelmTimeout(hook) || ordinary.Environment.Traits.NeverTimesOut {
			continue
		}
		s := ordinaryScript(plan)
		s.uninstall = func(ctx context.Context, l *lifecycle) error {
			uninstallWithSlowHook(ctx, l.releases.get(underTest), earlier)
			return nil
		}
		all = append(all, s)
	}
	return all
}

const gate = "lifecycle.test/slow-hook"

// uninstallWithSlowHook holds a hook's pod back until Helm has given up on it, then lets it run.
// Earlier counts the delete hooks that run before that one.
func uninstallWithSlowHook(ctx context.Context, r *release, earlier int) {
	l := r.lifecycle
	var held *observe.Object
	since := time.Now()
	l.log.phase(record.Phase{Name: record.PhaseUninstall}, func(p *record.Phase) error {
		defer r.injectFault(p, func(c proxy.Call, progress call) error {
			if c.Object == nil || !kube.IsAwaitedHook(c.Object) || progress.hooks != earlier {
				return nil
			}
			path, _ := kube.PodPath(kube.ObjectKind(c.Object))
			return unstructured.SetNestedSlice(c.Object.Object, []any{map[string]any{"name": gate}}, append(path, "spec", "schedulingGates")...)
		})()
		stop := background(ctx, func(ctx context.Context) {
			l.session.await(ctx, forever, func(v *observe.View) bool {
				if pods := gated(v); len(pods) > 0 && kube.IsAwaitedHook(v.Root(pods[0]).Live) {
					held = v.Root(pods[0])
					r.proxy.Fail(held.Live, "held back by the slow-hook probe")
				}
				return false
			})
		})
		err := r.remove(ctx, p)
		stop()
		p.Staged = held != nil
		return err
	})
	if held == nil {
		return // an earlier hook failed, or this one never got a pod
	}
	detector := stall.Detector{Party: record.PartyRelease, Since: since}
	// The pod's fate shows at once, so there is no need to see it retry.
	const enough = 15 * time.Second
	l.session.await(ctx, enough, func(v *observe.View) bool {
		failed := false
		for _, o := range v.Objects {
			failed = failed || v.Root(o).UID == held.UID && slices.ContainsFunc(o.Attempts, func(a observe.Attempt) bool { return a.ExitCode != 0 })
		}
		for _, pod := range gated(v) {
			_, err := l.session.typed.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
			l.log.debugf("let %s go: %v", pod, err)
		}
		hook := v.ByUID(held.UID)
		orphaned := !v.Exists(kube.ServiceAccountOf(hook.Namespace, &kube.PodTemplate(hook.Live).Spec)) && len(gated(v)) == 0 && warned(v, hook)
		return failed || orphaned || !hook.Survived() || stall.Ended(hook) || detector.Look(v) != nil
	})
}

// warned reports whether one of a hook's pods has drawn a warning.
func warned(v *observe.View, hook *observe.Object) bool {
	return slices.ContainsFunc(v.Events, func(e record.Event) bool {
		about := v.ByUID(e.UID)
		return e.Warning && about != nil && v.Root(about) == hook
	})
}

func gated(v *observe.View) []*observe.Object {
	return slices.DeleteFunc(slices.Clone(v.Objects), func(o *observe.Object) bool {
		gates, _, _ := unstructured.NestedSlice(o.Live.Object, "spec", "schedulingGates")
		return !o.Is(kube.Pod) || o.Party != record.PartyRelease || !o.Survived() || o.Terminating() || len(gates) == 0
	})
}
