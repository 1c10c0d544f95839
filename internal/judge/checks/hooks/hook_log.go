package hooks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-log",
	Summary: "A hook logged errors, whatever its exit code.",
	Doc: `
A hook's log has error lines: those of kubectl, of the common loggers and of everyday tools, a stack trace, or "command not
found"; docs/hook-logs.md lists them. A script goes on after a failed command and exits with the status of its last one, so
Helm reports success for a hook that did not do its work. Its pod is then usually deleted, and the log with it.

Not a fault: a NotFound that the script goes past, "0 errors", the word "error" in a name, an error that a retry in the
same script overcame, and a denial that ended once a new binding had taken effect. It is a warning if only failed attempts
of a hook that later succeeded logged errors, or if the error is about a resource type that the cluster does not have.

To fix it, correct the command that fails, and begin the script with "set -e" so that the next failure is not hidden.`,
	Run: checks.EachHook(loggedErrors),
})

// loggedError is an error line of a hook's log.
type loggedError struct {
	container index.Container
	// number is the position of line in the container's log, counting from 1.
	number   int
	line     record.Line
	severity finding.Severity
	// count is how many lines of the hook's logs differ from this one only in numbers, itself included.
	count int
}

func loggedErrors(rel *index.Release, hook *index.HookRun) *finding.Draft {
	logged := distinctErrors(rel, hook)
	if len(logged) == 0 {
		return nil
	}
	first := logged[0]
	draft := finding.ForHook(rel, hook)
	draft.Severity = first.severity
	draft.Where.Container = first.container.Number
	draft.Where.Line = first.number
	switch {
	case !hook.Succeeded:
		draft.Describe("errors", "It logged errors.")
	case first.container.ExitCode != 0:
		draft.Describe("errors", "It logged errors before the attempt that succeeded.")
	default:
		draft.Describe("errors", "It logged errors and still exited 0, so %s reported success.", describe.Installer(rel))
	}

	nameScriptMistake(draft, first.line.Text)

	const mostQuoted = 3
	for _, e := range logged[:min(mostQuoted, len(logged))] {
		draft.AddEvent(e.container.TimeOf(e.line), "%s%s", describe.LogLine(e.line.Text), describe.Repeats(e.count))
	}
	if len(logged) > mostQuoted {
		draft.AddFact("and %s", prose.Count(len(logged)-mostQuoted, "other error"))
	}
	if prose.Mentions(strings.ToLower(first.line.Text), "forbidden", "unauthorized", "must be logged in") {
		draft.Suspect(hook.Ref, catalog.DeniedRequest, catalog.MissingServiceAccount)
	}
	draft.Suspect(hook.Ref, catalog.FailedHook)
	adviseOnCommand(rel, draft, hook, first.line.Text)
	analysis.BlameRemovedAPI(rel, draft, hook)
	return draft
}

// distinctErrors returns the errors in a hook's logs, the most severe first. Lines that differ only in numbers count as one.
func distinctErrors(rel *index.Release, hook *index.HookRun) []*loggedError {
	type key struct {
		severity finding.Severity
		text     string
	}
	var distinct []*loggedError
	seen := map[key]*loggedError{}
	for _, container := range hook.Containers() {
		for _, e := range errorsIn(rel, hook, container) {
			k := key{severity: e.severity, text: withoutNumbers(prose.Brief(e.line.Text))}
			if seen[k] == nil {
				seen[k] = e
				distinct = append(distinct, e)
			}
			seen[k].count++
		}
	}
	slices.SortStableFunc(distinct, func(a, b *loggedError) int { return cmp.Compare(b.severity.Rank(), a.severity.Rank()) })
	return distinct
}

// errorsIn returns the lines of one container's log that count as errors.
func errorsIn(rel *index.Release, hook *index.HookRun, container index.Container) []*loggedError {
	fatalLine := 0
	if container.ExitCode != 0 {
		fatalLine = container.FailureLine()
	}
	// A new binding takes a moment to reach the authorizer, and requests are denied until then.
	denialsWereTransient := len(rel.Denials().ByWorkload[hook.Ref]) == 0 && rel.Denials().ClearedPods[container.Pod]

	var found []*loggedError
	for i, class := range classifyLog(rel, hook, container) {
		line := container.Log[i]
		passedOverNotFound := class == logline.NotFound && i+1 != fatalLine
		switch {
		case class == logline.Fine, loggedAfterGivingUp(rel, hook, container, line):
			continue
		case passedOverNotFound && !strings.Contains(line.Text, "resource type"):
			continue
		case denialsWereTransient && strings.Contains(line.Text, "forbidden"):
			continue
		}
		e := &loggedError{container: container, number: i + 1, line: line, severity: finding.Error}
		if passedOverNotFound || hook.Succeeded && container.ExitCode != 0 {
			e.severity = finding.Warning
		}
		found = append(found, e)
	}
	return found
}

// loggedAfterGivingUp reports whether a line was logged after the installer had given up on the hook. An error in such a line
// is only a consequence of the timeout or of the pod's deletion.
func loggedAfterGivingUp(rel *index.Release, hook *index.HookRun, container index.Container, line record.Line) bool {
	if line.At.IsZero() {
		return false
	}
	return rel.Objects.Pod(container.Pod).DeletionBegunBy(line.At) || index.PhaseFailed(hook.Phase) && line.At.After(hook.Phase.End)
}
