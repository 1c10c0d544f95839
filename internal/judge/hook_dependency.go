package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const hookDependency = "hook-dependency"

var _ = define(definition{
	name:    hookDependency,
	summary: "A ConfigMap, Secret, claim or pull secret that a hook needs was not there for it.",
	doc: `A hook's pod refers to an object that was never made, was made too late, or was removed too early. The pod then waits until Helm times out. Usually the object is an ordinary one, which does not yet exist for a pre-install hook and no longer for a post-delete hook. A missing pull secret goes unnoticed for as long as the image is on the node.

Not a fault: an optional reference, and a pull secret that the chart leaves to the user.

To fix it, make the object a hook of the same events with a lower weight, or give the hook a copy of its own if the workloads use it too.`,
	run: func(rel *index.Release) []*fault {
		var found []*fault
		for _, h := range rel.Hooks {
			var required []record.Ref
			for _, n := range kube.PodDependencies(h.Ref.Namespace, h.Spec) {
				if !n.Optional {
					required = ordered.Add(required, n.Ref)
				}
			}
			if missing := missingNeeds(rel, h); len(missing) > 0 {
				found = append(found, absenceFault(rel, h, missing[0], missing[1:]))
			} else if f := removalFault(rel, h, required); f != nil {
				found = append(found, f)
			}
		}
		return found
	},
})

// missingNeeds returns what a hook's pod refers to and never had.
func missingNeeds(rel *index.Release, h *index.HookRun) []record.Ref {
	var missing []record.Ref
	for _, n := range kube.PodDependencies(h.Ref.Namespace, h.Spec) {
		if n.Optional || rel.Objects.Existed(n.Ref, h.Start, waitedUntil(rel, h)) {
			continue
		}
		complained := slices.ContainsFunc(h.Obstacles(), func(b diagnose.Obstacle) bool { return strings.Contains(b.Message, `"`+n.Name+`"`) })
		rendered := rel.Manifests.Get(n.Ref) != nil
		ranWithout := h.Succeeded && !slices.ContainsFunc(h.Containers(), func(c index.Container) bool { return c.Mode == record.ModeSimulated })
		if n.PullSecret && rendered || !n.PullSecret && !ranWithout && (rendered || complained && !h.Succeeded) {
			missing = ordered.Add(missing, n.Ref)
		}
	}
	return missing
}
