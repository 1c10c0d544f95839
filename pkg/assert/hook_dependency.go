package assert

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var hookDependencyCheck = definition{
	name:    hookDependency,
	summary: "A ConfigMap, Secret, claim or pull secret that a hook needs was not there for it.",
	doc: `A hook's pod refers to an object that was never made, was made too late, or was removed too early. The pod then waits until Helm times out. Usually the object is an ordinary one, which does not yet exist for a pre-install hook and no longer for a post-delete hook. A missing pull secret goes unnoticed for as long as the image is on the node.

Not a fault: an optional reference, and a pull secret that the chart leaves to the user.

To fix it, make the object a hook of the same events with a lower weight, or give the hook a copy of its own if the workloads use it too.`,
	run: func(v *view) []*fault {
		var found []*fault
		for _, h := range v.hooks {
			var required []record.Ref
			for _, n := range needs(h.ref.Namespace, h.spec) {
				if !n.optional {
					required = appendNew(required, n.Ref)
				}
			}
			if missing := v.missingNeeds(h); len(missing) > 0 {
				found = append(found, v.absenceFault(h, missing[0], missing[1:]))
			} else if f := v.removalFault(h, required); f != nil {
				found = append(found, f)
			}
		}
		return found
	},
}

// missingNeeds returns what a hook's pod refers to and never had.
func (v *view) missingNeeds(h *hookRun) []record.Ref {
	var missing []record.Ref
	for _, n := range needs(h.ref.Namespace, h.spec) {
		if n.optional || v.existed(n.Ref, h.start, v.waitedUntil(h)) {
			continue
		}
		complained := slices.ContainsFunc(v.hookObstacles(h), func(b obstacle) bool { return strings.Contains(b.message, `"`+n.Name+`"`) })
		rendered := v.manifest(n.Ref) != nil
		ranWithout := h.succeeded && !slices.ContainsFunc(v.hookContainers(h), func(c container) bool { return c.Mode == record.ModeSimulated })
		if n.pull && rendered || !n.pull && !ranWithout && (rendered || complained && !h.succeeded) {
			missing = appendNew(missing, n.Ref)
		}
	}
	return missing
}
