package probe

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	psa "k8s.io/pod-security-admission/api"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// restricted enforces the strictest Pod Security level that the chart's workloads meet, to see whether its hooks meet it too.
var restricted = Probe{Name: record.ProbeRestricted, Scripts: restrictedScripts}

func restrictedScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	hooks := hooksAt(ordinary, "pre-install", "post-install", "pre-delete", "post-delete")
	// Without a workload, nothing says which level the chart is meant for.
	isWorkload := func(m *record.Manifest) bool { return m.Hook == nil && kube.IsWorkload(m.Ref) }
	if len(hooks) == 0 || !slices.ContainsFunc(ordinary.Manifests.All, isWorkload) {
		return nil
	}
	s := script.Base(p)
	s.Open = script.InOrder(s.Open, enforcePodSecurity)
	return []script.Script{s}
}

func enforcePodSecurity(ctx context.Context, l script.Lifecycle) error {
	s, name := l.Session(), l.Namespaces().Main
	if err := s.Sync(ctx); err != nil {
		return err
	}
	if namespace := s.View().Last(kube.RefTo(kube.Namespace, "", name)); namespace == nil || !namespace.FromLifecycle() {
		s.Log.Unchecked(record.GapNotProvoked, "the restricted probe enforced nothing: the namespace is not the harness's to label")
		return nil
	}
	level := strictestLevelMetBy(l.Releases().Get(release.Main).Rendered())
	if level == psa.LevelPrivileged { // if the workloads are privileged, so may the hooks be
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, psa.EnforceLevelLabel, level)
	_, err := s.Typed.CoreV1().Namespaces().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// strictestLevelMetBy returns the strictest Pod Security level that all pods meet, other than those of hooks.
func strictestLevelMetBy(set *manifest.Set) psa.Level {
	for _, level := range []psa.Level{psa.LevelRestricted, psa.LevelBaseline} {
		violates := func(doc manifest.Doc) bool {
			pod := kube.PodTemplate(doc.Unstructured)
			return pod != nil && doc.Hook == nil && len(kube.PodSecurityViolations(level, pod)) > 0
		}
		if !slices.ContainsFunc(set.Docs, violates) {
			return level
		}
	}
	return psa.LevelPrivileged
}
