package assert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/errline"
)

var hookLogCheck = definition{
	name:    hookLog,
	summary: "A hook logged errors, whatever its exit code.",
	doc: `A hook's log has error lines: klog "E" lines, kubectl's "error:" and "Error from server", an error level in JSON or logfmt, a panic, or "command not found". A script goes on after a failed command and exits with the status of its last one, so Helm reports success for a hook that did not do its work. Its pod is then usually deleted, and the log with it.

Not a fault: a NotFound that the script goes past, "0 errors", the word in a name, and a denial that cleared once its binding had spread. Errors only in attempts that a later one made good are a warning, and so is a resource type that the cluster does not have.

To fix it, mend the command that fails, and begin the script with "set -e" so that the next failure is not hidden.`,
	run: func(v *view) []*fault {
		var found []*fault
		for _, h := range v.hooks {
			if lines := v.errorLines(h); len(lines) > 0 {
				found = append(found, v.logFault(h, lines))
			}
		}
		return found
	},
}

// errorLine is a line of a hook's log, with the others that differ only in numbers.
type errorLine struct {
	container container
	number    int
	text      string
	repeats   int
	severity  Severity
}

var digits = regexp.MustCompile(`\d+`)

func (v *view) errorLines(h *hookRun) []*errorLine {
	var lines []*errorLine
	seen := map[string]*errorLine{}
	forgiven := len(v.denials().of[h.ref]) == 0
	for _, c := range v.hookContainers(h) {
		pod, fatal := v.pod(c.Pod), 0
		if c.ExitCode != 0 {
			fatal = lastWords(c.Container)
		}
		for i, line := range c.Log {
			class := errline.Classify(line.Text)
			if class == errline.Fine {
				continue
			}
			at := lineTime(c.Container, line)
			// What it logs once Helm has given up on it follows from that.
			if !line.At.IsZero() && (dismissed(pod, at) || failed(h.phase) && at.After(h.phase.End)) {
				continue
			}
			severity := Error
			switch {
			case class == errline.NotFound && i+1 != fatal && !strings.Contains(line.Text, "resource type"):
				continue
			case forgiven && v.denials().cleared[c.Pod] && strings.Contains(line.Text, "forbidden"):
				continue
			case class == errline.NotFound && i+1 != fatal, h.succeeded && c.ExitCode != 0:
				severity = Warning
			}
			key := string(severity) + digits.ReplaceAllString(brief(line.Text), "")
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

func (v *view) logFault(h *hookRun, lines []*errorLine) *fault {
	first := lines[0]
	f := v.hookFault(h, "It logged errors.")
	f.Severity, f.Where.Container, f.Where.Line = first.severity, first.container.number, first.number
	switch {
	case h.succeeded && first.container.ExitCode != 0:
		f.Message = "It logged errors before the attempt that succeeded."
	case h.succeeded:
		f.Message = "It logged errors and still exited 0, so Helm reported success."
	}
	const most = 3
	for _, line := range lines[:min(most, len(lines))] {
		c := line.container
		v.prove(f, lineTime(c.Container, c.Log[line.number-1]), "%s%s", gist(line.text), times(line.repeats))
	}
	if len(lines) > most {
		f.state("and %s", count(len(lines)-most, "other error"))
	}
	if containsAny(strings.ToLower(first.text), "forbidden", "unauthorized", "must be logged in") {
		f.suspect(h.ref, rbacDenied, hookServiceAccount)
	}
	f.suspect(h.ref, hookFailed)
	v.fixCommand(f, h, first.text)
	return f
}

var (
	missingCommand = regexp.MustCompile(`(\S+): (?:command )?not found$|exec: "([^"]+)"`)
	namedObject    = regexp.MustCompile(`([a-z0-9]+)[a-z0-9.]* "([^"]+)" (?:not found|already exists)`)
	resourceType   = regexp.MustCompile(`resource type "([^"]+)"`)
)

// fixCommand says how to mend the command that printed an error.
func (v *view) fixCommand(f *fault, h *hookRun, line string) {
	t := v.template(h.manifest)
	// A flag can only be added where the command ends with its line.
	extend := func(verb, suffix string) edit {
		at := v.commandLine(t, verb, line)
		if at < 0 || containsAny(t.text(at), "|", "&", ";", "[", "#", "$(") || strings.HasSuffix(t.text(at), `\`) || !strings.HasPrefix(t.text(at), "kubectl") {
			return t.place(at)
		}
		return t.rewrite(at, func(text string) string { return text + suffix })
	}
	command, kind := missingCommand.FindStringSubmatch(strings.TrimSpace(line)), resourceType.FindStringSubmatch(line)
	switch {
	case strings.Contains(line, "forbidden") && len(v.denials().of[h.ref]) > 0:
		f.remedy(edit{}, "Give it the right that it was refused; rbac-denied has the rule.")
	case kind != nil:
		f.remedy(t.place(t.find(kind[1])), "Correct the name %q. If its CRD is optional, test for that first.", kind[1])
	case errline.Classify(line) == errline.NotFound && strings.Contains(script(h.spec), "delete"):
		f.remedy(extend("delete", " --ignore-not-found"), "Let it succeed when the object is already gone: pass `--ignore-not-found` to kubectl delete.")
	case errline.Classify(line) == errline.NotFound:
		f.remedy(t.place(v.commandLine(t, "", line)), "Let it succeed when the object is not there: test for it first.")
	case strings.Contains(line, "already exists"):
		f.remedy(extend("create", " --dry-run=client -o yaml | kubectl apply -f -"), "Let it run twice: apply the object rather than create it, which needs get and patch too.")
	case command != nil:
		name := command[1] + command[2]
		f.remedy(t.place(t.find(name)), "Its image has no %q. Use an image that has, or a command that this one has.", name)
	default:
		f.remedy(t.place(max(t.find("command:"), t.find("args:"))), "Mend the command that fails; the evidence has its output.")
	}
}

// commandLine finds the kubectl command that an error is about.
func (v *view) commandLine(t template, verb, line string) int {
	if m := namedObject.FindStringSubmatch(line); m != nil {
		if at := t.findCommand("kubectl", verb, strings.TrimPrefix(m[2], v.Release.Name)); at >= 0 {
			return at
		}
	}
	return t.findCommand("kubectl", verb)
}
