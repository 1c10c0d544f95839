package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/proxy"
	"github.com/lifecycle/lifecycle/internal/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The probes in this file arrange for something to go wrong.

// stageFault puts a probe's step into the proxy until the returned function is
// called, which marks the phase as staged if the step refused anything.
func (r *release) stageFault(p *record.Phase, step func(proxy.Call, call) error) (done func()) {
	var refused atomic.Bool
	set := func(stage func(proxy.Call, call) error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.call.stage = stage
	}
	set(func(c proxy.Call, progress call) error {
		err := step(c, progress)
		if err != nil {
			refused.Store(true)
		}
		return err
	})
	return func() {
		set(nil)
		p.Staged = p.Staged || refused.Load()
	}
}

// stageFailedInstall refuses the ordinary objects. Helm creates accounts and
// roles early, so those are spared, unless a failing pre-install Job could end
// the install before them.
func (r *release) stageFailedInstall(p *record.Phase) (done func()) {
	early := []string{"namespaces", "serviceaccounts"}
	spare := len(r.hooks("pre-install")) == 0
	return r.stageFault(p, func(c proxy.Call, _ call) error {
		ordinary := c.Object != nil && !isBookkeeping(c) && kube.HookOf(c.Object) == nil && c.APIGroup != kube.CRD.Group
		if !ordinary || spare && (slices.Contains(early, c.Resource) || c.APIGroup == rbacv1.GroupName) {
			return nil
		}
		return errors.New("refused by the failed-install probe")
	})
}

// interruptUninstall lets the pre-delete hooks run, and then cuts Helm off as Ctrl-C would.
func (l *lifecycle) interruptUninstall(ctx context.Context) {
	hooks := len(l.main.hooks("pre-delete"))
	l.phase(record.Phase{Name: record.PhaseUninstall}, func(p *record.Phase) error {
		defer l.main.stageFault(p, func(c proxy.Call, progress call) error {
			if isWrite(c) && progress.hooks >= hooks {
				return errors.New("interrupted by the retry probe")
			}
			return nil
		})()
		return l.main.remove(ctx, p)
	})
}

const gate = "lifecycle.test/slow-hook"

// uninstallWithSlowHook holds a hook's pod back until Helm has given up on it, then lets it run.
func (l *lifecycle) uninstallWithSlowHook(ctx context.Context) {
	var held *observe.Object
	since := time.Now()
	l.phase(record.Phase{Name: record.PhaseUninstall}, func(p *record.Phase) error {
		defer l.main.stageFault(p, func(c proxy.Call, progress call) error {
			if c.Object == nil || !kube.Awaited(c.Object) || progress.hooks != l.slowHook {
				return nil
			}
			path, _ := kube.PodPath(kube.ObjectKind(c.Object))
			return unstructured.SetNestedSlice(c.Object.Object, []any{map[string]any{"name": gate}}, append(path, "spec", "schedulingGates")...)
		})()
		stop := background(ctx, func(ctx context.Context) {
			l.await(ctx, forever, func(v *observe.View) bool {
				if pods := gated(v); len(pods) > 0 && kube.Awaited(v.Root(pods[0]).Live) {
					held = v.Root(pods[0])
					l.main.proxy.Fail(held.Live, "held back by the slow-hook probe")
				}
				return false
			})
		})
		err := l.main.remove(ctx, p)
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
	l.await(ctx, enough, func(v *observe.View) bool {
		failed := false
		for _, o := range v.Objects {
			failed = failed || v.Root(o).UID == held.UID && slices.ContainsFunc(o.Attempts, func(a observe.Attempt) bool { return a.ExitCode != 0 })
		}
		for _, pod := range gated(v) {
			_, err := l.typed.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
			l.debugf("let %s go: %v", pod, err)
		}
		hook := v.ByUID(held.UID)
		orphaned := !v.Exists(record.Ref{Kind: "ServiceAccount", Namespace: hook.Namespace, Name: accountOf(hook.Live)}) && len(gated(v)) == 0 && warned(v, hook)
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

// restrict enforces the strictest Pod Security level that the release's own workloads meet.
func (l *lifecycle) restrict(ctx context.Context) error {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		return err
	}
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	if namespace := l.session.View().Last(record.Ref{Kind: kube.Namespace.Kind, Name: l.namespace}); namespace == nil || !namespace.Ours() {
		l.unchecked("the restricted probe enforced nothing: the namespace is not the harness's to label")
		return nil
	}
	for _, level := range []psa.Level{psa.LevelRestricted, psa.LevelBaseline} {
		breaks := func(doc manifest.Doc) bool {
			pod := kube.PodTemplate(doc.Unstructured)
			return pod != nil && doc.Hook == nil &&
				!policy.AggregateCheckResults(evaluator.EvaluatePod(psa.LevelVersion{Level: level, Version: psa.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)).Allowed
		}
		if !slices.ContainsFunc(l.main.target.Rendered.Docs, breaks) {
			patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, psa.EnforceLevelLabel, level)
			_, err := l.typed.CoreV1().Namespaces().Patch(ctx, l.namespace, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		}
	}
	return nil // the workloads are privileged, and so may the hooks be
}
