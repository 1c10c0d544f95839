package hooks

import (
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-dependency",
	Summary: "A ConfigMap, Secret, PVC or pull secret that a hook needs was not there for it.",
	Doc: `
A hook's pod refers to an object that was never created, was created too late, or was deleted too early. The pod then waits
until Helm times out. Usually the object is an ordinary one, which does not yet exist for a pre-install hook and no longer
exists for a post-delete hook. A missing pull secret can go unnoticed while the image is on the node, before Kubernetes 1.35.

Not a fault: an optional reference, and a pull secret that the chart leaves to the user.

To fix it, give the hook a copy of the object that is itself a hook of the same events, with a lower weight. If only the
hook uses the object, it can become that hook itself.`,
	Run: func(rel *index.Release) []*finding.Draft {
		return append(checks.EachHook(missingDependency)(rel), eachUnobservedHook(rel, unobservedDependency)...)
	},
})

// missingDependency returns a draft if a hook's pod lacked a ConfigMap, a Secret or a PVC, or else nil.
func missingDependency(rel *index.Release, hook *index.HookRun) *finding.Draft {
	if missing := missingDependencies(rel, hook); len(missing) > 0 {
		return missingObject(rel, hook, missing[0], missing[1:])
	}
	var required []record.Ref
	for _, dependency := range kube.PodDependencies(hook.Ref.Namespace, hook.Spec) {
		if !dependency.Optional {
			required = ordered.Add(required, dependency.Ref)
		}
	}
	return checkDeletionWhileRunning(rel, hook, required)
}
