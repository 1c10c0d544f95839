package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

const hookLog = "hook-log"

var _ = define(definition{
	name:    hookLog,
	summary: "A hook logged errors, whatever its exit code.",
	doc: `A hook's log has error lines: those of kubectl, of the common loggers and of everyday tools, a stack trace, or "command not found"; docs/hook-logs.md lists them. A script goes on after a failed command and exits with the status of its last one, so Helm reports success for a hook that did not do its work. Its pod is then usually deleted, and the log with it.

Not a fault: a NotFound that the script goes past, "0 errors", the word in a name, an error that a later try in the same script made good, and a denial that cleared once its binding had spread. Errors only in attempts that a later one made good are a warning, and so is a resource type that the cluster does not have.

To fix it, correct the command that fails, and begin the script with "set -e" so that the next failure is not hidden.`,
	run: func(rel *index.Release) []*fault {
		var found []*fault
		for _, h := range rel.Hooks {
			if lines := errorLines(rel, h); len(lines) > 0 {
				found = append(found, logFault(rel, h, lines))
			}
		}
		return found
	},
})

// errorLine is a line of a hook's log, with the others that differ only in numbers.
type errorLine struct {
	container index.Container
	number    int
	text      string
	repeats   int
	severity  Severity
}

var digits = regexp.MustCompile(`\d+`)

func errorLines(rel *index.Release, h *index.HookRun) []*errorLine {
	var lines []*errorLine
	seen := map[string]*errorLine{}
	forgiven := len(rel.Denials().ByWorkload[h.Ref]) == 0
	for _, c := range h.Containers() {
		pod, fatal := rel.Objects.Pod(c.Pod), 0
		if c.ExitCode != 0 {
			fatal = c.FailureLine()
		}
		texts := make([]string, len(c.Log))
		for i, line := range c.Log {
			texts[i] = line.Text
		}
		classes := logline.ClassifyLog(texts)
		forgiveRetries(rel, h, c, classes)
		for i, class := range classes {
			line := c.Log[i]
			if class == logline.Fine {
				continue
			}
			at := c.TimeOf(line)
			// What it logs once Helm has given up on it follows from that.
			if !line.At.IsZero() && (pod.DeletionBegunBy(at) || index.PhaseFailed(h.Phase) && at.After(h.Phase.End)) {
				continue
			}
			severity := Error
			switch {
			case class == logline.NotFound && i+1 != fatal && !strings.Contains(line.Text, "resource type"):
				continue
			case forgiven && rel.Denials().ClearedPods[c.Pod] && strings.Contains(line.Text, "forbidden"):
				continue
			case class == logline.NotFound && i+1 != fatal, h.Succeeded && c.ExitCode != 0:
				severity = Warning
			}
			key := string(severity) + digits.ReplaceAllString(prose.Brief(line.Text), "")
			if seen[key] == nil {
				seen[key] = &errorLine{container: c, number: i + 1, text: line.Text, severity: severity}
				lines = append(lines, seen[key])
			}
			seen[key].repeats++
		}
	}
	slices.SortStableFunc(lines, func(a, b *errorLine) int { return b.severity.rank() - a.severity.rank() })
	return lines
}

func logFault(rel *index.Release, h *index.HookRun, lines []*errorLine) *fault {
	first := lines[0]
	f := hookFault(rel, h).is("errors", "It logged errors.")
	f.Severity, f.Where.Container, f.Where.Line = first.severity, first.container.Number, first.number
	switch {
	case h.Succeeded && first.container.ExitCode != 0:
		f.Message = "It logged errors before the attempt that succeeded."
	case h.Succeeded:
		f.Message = "It logged errors and still exited 0, so Helm reported success."
	}
	const most = 3
	for _, line := range lines[:min(most, len(lines))] {
		c := line.container
		f.prove(c.TimeOf(c.Log[line.number-1]), "%s%s", gist(line.text), times(line.repeats))
	}
	if len(lines) > most {
		f.state("and %s", prose.Count(len(lines)-most, "other error"))
	}
	if prose.Mentions(strings.ToLower(first.text), "forbidden", "unauthorized", "must be logged in") {
		f.suspect(h.Ref, rbacDenied, hookServiceAccount)
	}
	f.suspect(h.Ref, hookFailed)
	fixCommand(rel, f, h, first.text)
	return f
}

var (
	missingCommand = regexp.MustCompile(`(\S+): (?:command )?not found$|exec: "([^"]+)"`)
	namedObject    = regexp.MustCompile(`([a-z0-9]+)[a-z0-9.]* "([^"]+)" (?:not found|already exists)`)
	requestTimeout = regexp.MustCompile(` --request-timeout[= ]\w+`)
	resourceType   = regexp.MustCompile(`resource type "([^"]+)"`)
)

// fixCommand says how to correct the command that printed an error.
func fixCommand(rel *index.Release, f *fault, h *index.HookRun, line string) {
	t := template(rel, h.Manifest)
	// A flag can only be added where the command ends with its line.
	extend := func(verb, suffix string) edit.Change {
		at := commandLine(rel, t, verb, line)
		if at < 0 || prose.Mentions(t.Text(at), "|", "&", ";", "[", "#", "$(") || strings.HasSuffix(t.Text(at), `\`) || !strings.HasPrefix(t.Text(at), "kubectl") {
			return t.Place(at)
		}
		return t.Rewrite(at, func(text string) string { return text + suffix })
	}
	command, kind := missingCommand.FindStringSubmatch(strings.TrimSpace(line)), resourceType.FindStringSubmatch(line)
	f.proven = command != nil || prose.Mentions(line, "unknown flag", "unknown shorthand", "unknown command", "syntax error", "resource type", "unbound variable", "unable to parse")
	switch {
	case strings.Contains(line, "localhost:8080") && t.Find("--request-timeout") >= 0:
		f.remedy(edit.Change{}, "Drop `--request-timeout`: with it, kubectl leaves the pod's credentials aside and dials localhost. Put `timeout` before the command instead.")
		for _, at := range t.FindAll("--request-timeout") {
			f.change(t.Rewrite(at, func(text string) string { return requestTimeout.ReplaceAllString(text, "") }))
		}
	case strings.Contains(line, "forbidden") && len(rel.Denials().ByWorkload[h.Ref]) > 0:
		f.remedy(edit.Change{}, "Remove the cause of the denial; rbac-denied has the fix.")
	case kind != nil:
		f.remedy(t.Place(t.Find(kind[1])), "Correct the name %q. If its CRD is optional, test for that first.", kind[1])
	case logline.Classify(line) == logline.NotFound && strings.Contains(kube.CommandText(h.Spec), "delete"):
		f.remedy(extend("delete", " --ignore-not-found"), "Let it succeed when the object is already gone: pass `--ignore-not-found` to kubectl delete.")
	case logline.Classify(line) == logline.NotFound:
		f.remedy(t.Place(commandLine(rel, t, "", line)), "Let it succeed when the object is not there: test for it first.")
	case strings.Contains(line, "already exists"):
		f.remedy(extend("create", " --dry-run=client -o yaml | kubectl apply -f -"), "Let it run twice: apply the object rather than create it, which needs get and patch too.")
	case command != nil:
		name := command[1] + command[2]
		f.remedy(t.Place(t.Find(name)), "Its image has no %q. Use an image that has, or a command that this one has.", name)
	default:
		f.remedy(t.Place(max(t.Find("command:"), t.Find("args:"))), "Fix the command that fails; the evidence has its output.")
	}
}

// commandLine finds the kubectl command that an error is about.
func commandLine(rel *index.Release, t edit.Template, verb, line string) int {
	if m := namedObject.FindStringSubmatch(line); m != nil {
		if at := t.FindCommand("kubectl", verb, strings.TrimPrefix(m[2], rel.Name)); at >= 0 {
			return at
		}
	}
	return t.FindCommand("kubectl", verb)
}
