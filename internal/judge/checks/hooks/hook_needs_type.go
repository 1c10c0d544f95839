package hooks

import (
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-needs-type",
	Summary: "A delete hook fails where a CRD is absent that nothing else in the chart needs.",
	Doc: `
The chart installs on a cluster without the CRD, since only this hook uses it. There kubectl fails with "doesn't have a
resource type", even with --ignore-not-found. After a failed pre-delete hook the release cannot be uninstalled. The
absent-type probe shows it by uninstalling without the stand-in CRD. It is a warning.

Not a fault: a hook that goes on without the type, and a type of an API group that the chart renders objects of.

To fix it, test for the type first, in the script or with .Capabilities.APIVersions.Has.`,
	Run: checks.EachHook(checkAbsentType),
})

// checkAbsentType returns a draft if a hook crashed and failed its phase while the CRDs that only hooks use were absent, or
// else nil.
func checkAbsentType(rel *index.Release, hook *index.HookRun) *finding.Draft {
	crashes := hook.Crashes()
	if !hook.FailedItsPhase() || len(crashes) == 0 {
		return nil
	}
	container := crashes[0]
	draft := finding.ForHook(rel, hook)
	draft.Severity = finding.Warning
	draft.AddEvent(container.Finished, "without the CRDs that only hooks use, container %s exited %d", container.Name,
		container.ExitCode)

	absent := "a type that it uses"
	pointAtCommand := remedy.ShowObject(hook.Manifest)
	for i, line := range container.Log {
		if resourceType := nameIn(line.Text, unknownTypeError); resourceType != "" {
			absent = "the type " + resourceType
			pointAtCommand = remedy.ShowCommand(hook.Manifest, remedy.KubectlCommand{Verb: resourceType})
			draft.Where.Container = container.Number
			draft.Where.Line = i + 1
			draft.AddFact("it said: %s", describe.LogLine(line.Text))
		}
	}
	harm := "the release cannot be uninstalled"
	if hook.Event == "post-delete" {
		harm = "the uninstall fails and the rest of the cleanup is never done"
	}
	draft.Describe("absent", "It fails wherever %s is absent, so there %s. Nothing else in the chart needs that CRD.", absent, harm)
	draft.Advise("Test for the type first, as with `kubectl api-resources`, " +
		"or render the command only if .Capabilities.APIVersions has it.")
	draft.Propose(pointAtCommand)
	return draft
}
