package run

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeRestricted] = probe{scripts: restrictedScripts} }

func restrictedScripts(plan *Plan, ordinary *record.Recording) []script {
	// Without a workload, nothing says which level the chart is meant for.
	isWorkload := func(m record.Manifest) bool { return m.Hook == nil && kube.IsWorkload(m.Ref) }
	if len(hooksOf(ordinary, "pre-install", "post-install", "pre-delete", "post-delete")) == 0 || !slices.ContainsFunc(ordinary.Release.Manifests, isWorkload) {
		return nil
	}
	s := ordinaryScript(plan)
	s.open = inOrder(s.open, restrict)
	return []script{s}
}

// restrict enforces the strictest Pod Security level that the release's own workloads meet.
func restrict(ctx context.Context, l *lifecycle) error {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		return err
	}
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	if namespace := l.session.View().Last(kube.RefTo(kube.Namespace, "", l.namespace)); namespace == nil || !namespace.FromLifecycle() {
		l.log.unchecked(record.GapNotProvoked, "the restricted probe enforced nothing: the namespace is not the harness's to label")
		return nil
	}
	for _, level := range []psa.Level{psa.LevelRestricted, psa.LevelBaseline} {
		breaks := func(doc manifest.Doc) bool {
			pod := kube.PodTemplate(doc.Unstructured)
			return pod != nil && doc.Hook == nil &&
				!policy.AggregateCheckResults(evaluator.EvaluatePod(psa.LevelVersion{Level: level, Version: psa.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)).Allowed
		}
		if !slices.ContainsFunc(l.releases.get(underTest).target.Rendered.Docs, breaks) {
			patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, psa.EnforceLevelLabel, level)
			_, err := l.session.typed.CoreV1().Namespaces().Patch(ctx, l.namespace, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		}
	}
	return nil // the workloads are privileged, and so may the hooks be
}
