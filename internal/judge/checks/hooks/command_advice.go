package hooks

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// These patterns match errors of the shell and of kubectl. Their groups are the names in the error.
var (
	missingProgramError = regexp.MustCompile(`(\S+): (?:command )?not found$|exec: "([^"]+)"`)
	objectError         = regexp.MustCompile(`[a-z0-9][a-z0-9.]* "([^"]+)" (?:not found|already exists)`)
	unknownTypeError    = regexp.MustCompile(`resource type "([^"]+)"`)
)

// nameIn returns the name that a pattern finds in an error, or "".
func nameIn(errorText string, pattern *regexp.Regexp) string {
	match := pattern.FindStringSubmatch(strings.TrimSpace(errorText))
	if match == nil {
		return ""
	}
	return cmp.Or(match[1:]...)
}

// adviseOnCommand says how to correct the command of a hook that printed an error.
func adviseOnCommand(rel *index.Release, draft *finding.Draft, hook *index.HookRun, errorText string) {
	m := hook.Manifest
	missingProgram := nameIn(errorText, missingProgramError)
	unknownType := nameIn(errorText, unknownTypeError)
	command := func(verb string) remedy.KubectlCommand {
		return remedy.KubectlCommand{Verb: verb, ObjectName: nameIn(errorText, objectError)}
	}
	draft.ScriptMistake = missingProgram != "" || prose.Mentions(errorText,
		"unknown flag", "unknown shorthand", "unknown command", "syntax error", "resource type", "unbound variable", "unable to parse")

	notFound := logline.Classify(errorText) == logline.NotFound
	switch {
	case strings.Contains(errorText, "localhost:8080") && strings.Contains(rel.Script(m).Text, "--request-timeout"):
		draft.Advise("Drop `--request-timeout`: with it, kubectl ignores the pod's credentials and connects to localhost. " +
			"Put `timeout` before the command instead.")
		draft.Propose(remedy.RemoveFlag(m, "--request-timeout"))
	case strings.Contains(errorText, "forbidden") && len(rel.Denials().ByWorkload[hook.Ref]) > 0:
		draft.Advise("Remove the cause of the denial; its own finding has the fix.")
	case unknownType != "":
		draft.Advise("Correct the name %q. If its CRD is optional, test for that first.", unknownType)
		draft.Propose(remedy.ShowText(m, unknownType))
	case notFound && strings.Contains(kube.CommandText(hook.Spec), "delete"):
		draft.Advise("Let it succeed when the object is already gone: pass `--ignore-not-found` to kubectl delete.")
		draft.Propose(remedy.AppendToCommand(m, command("delete"), "--ignore-not-found"))
	case notFound:
		draft.Advise("Let it succeed when the object is not there: test for it first.")
		draft.Propose(remedy.ShowCommand(m, command("")))
	case strings.Contains(errorText, "already exists"):
		draft.Advise("Let it run twice: apply the object rather than create it, which needs get and patch too.")
		draft.Propose(remedy.AppendToCommand(m, command("create"), "--dry-run=client -o yaml | kubectl apply -f -"))
	case missingProgram != "":
		draft.Advise("Its image has no %q. Use an image that has, or a command that this one has.", missingProgram)
		draft.Propose(remedy.ShowText(m, missingProgram))
	default:
		draft.Advise("Fix the command that fails; the evidence has its output.")
		draft.Propose(remedy.ShowText(m, "command:", "args:"))
	}
}
