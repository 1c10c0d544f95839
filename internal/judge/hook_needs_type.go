package judge

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
)

const hookNeedsType = "hook-needs-type"

var _ = define(definition{
	name:    hookNeedsType,
	summary: "A delete hook fails where a CRD is absent that nothing else in the chart needs.",
	doc: `The chart installs on a cluster without the CRD, since only this hook uses it. There kubectl fails with "doesn't have a resource type", even with --ignore-not-found. After a failed pre-delete hook the release cannot be uninstalled. The absent-type probe shows it by uninstalling without the stand-in. It is a warning.

Not a fault: a hook that goes on without the type, and a type of an API group that the chart renders objects of.

To fix it, test for the type first, in the script or with .Capabilities.APIVersions.Has.`,
	run: func(rel *index.Release) (found []*fault) {
		for _, h := range rel.Hooks {
			crashes := h.Crashes()
			if !h.FailedItsPhase() || len(crashes) == 0 {
				continue
			}
			harm := "the release cannot be uninstalled"
			if h.Event == "post-delete" {
				harm = "the uninstall fails and the rest of the cleanup is never done"
			}
			c, absent, t := crashes[0], "a type that it uses", template(rel, h.Manifest)
			f := hookFault(rel, h)
			f.prove(c.Finished, "without the CRDs that only hooks use, container %s exited %d", c.Name, c.ExitCode)
			line := -1
			for i, said := range c.Log {
				if m := resourceType.FindStringSubmatch(said.Text); m != nil {
					absent, line, f.Where.Container, f.Where.Line = "the type "+m[1], t.FindCommand("kubectl", m[1]), c.Number, i+1
					f.state("it said: %s", gist(said.Text))
				}
			}
			f.is("absent", "It fails wherever %s is absent, so there %s. Nothing else in the chart needs that CRD.", absent, harm).Severity = Warning
			f.remedy(t.Place(line), "Test for the type first, as with `kubectl api-resources`, or render the command only if .Capabilities.APIVersions has it.")
			found = append(found, f)
		}
		return found
	},
})
