package hooks

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// These patterns match errors of the shell and of kubectl. Their groups are the names in the error.
var (
	missingProgramError = regexp.MustCompile(`(\S+): (?:command )?not found$|exec: "([^"]+)"`)
	objectError         = regexp.MustCompile(`[a-z0-9][a-z0-9.]* "([^"]+)" (?:not found|already exists)`)
	unknownFlagError    = regexp.MustCompile(`unknown flag: (\S+)|unknown command (\S+)`)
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
	draft.ScriptMistake = missingProgram != "" || logline.IsFromShell(errorText) || prose.Mentions(errorText,
		"unknown flag", "unknown shorthand", "unknown command", "syntax error", "resource type", "unbound variable", "unable to parse")

	notFound := logline.Classify(errorText) == logline.NotFound
	failsOnDeletion := notFound && strings.Contains(rel.Script(m).Text, "delete")
	switch {
	case strings.Contains(errorText, "localhost:8080") && strings.Contains(rel.Script(m).Text, "--request-timeout"):
		draft.Advise("Drop `--request-timeout`: with it, kubectl ignores the pod's credentials and connects to localhost. " +
			"Put `timeout` before the command instead.")
		draft.Propose(remedy.RemoveFlag(m, "--request-timeout"))
	case strings.Contains(errorText, "forbidden") && len(rel.Denials().ByWorkload[hook.Ref]) > 0:
		draft.Advise("Give %s the permission that it was denied.", hook.ServiceAccount()).PreferAdviceOfCause()
	case unknownType != "":
		adviseOnType(rel, draft, m, unknownType)
	case notFound && missesWhatTheReleaseNeeds(rel, hook):
		draft.Advise("Do not pass `--ignore-not-found`: wherever that object exists, the release needs it. " +
			"Run the deletion only in the one upgrade that it is for, or remove it.")
		draft.Propose(remedy.ShowCommand(m, command("delete")))
	case failsOnDeletion && analysis.RiskOfDeletion(rel, hook, errorText) != "":
		draft.Advise("Do not just make this command succeed: %s. Delete only what the release made, "+
			"and only where that is needed.", analysis.RiskOfDeletion(rel, hook, errorText))
		draft.Propose(remedy.ShowCommand(m, command("delete")))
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
	case logline.IsFromShell(errorText):
		draft.Advise("The shell cannot run that line. Read the script as it renders: `{{-` and `-}}` join lines.")
		draft.Propose(remedy.ShowText(m, "command:", "args:"))
	default:
		adviseOnOtherError(draft, errorText)
		draft.Propose(remedy.ShowText(m, "command:", "args:"))
	}
}

// nameScriptMistake adds to a draft's message what is wrong with a hook's script, if an error shows that.
func nameScriptMistake(draft *finding.Draft, errorText string) {
	if unknownType := nameIn(errorText, unknownTypeError); unknownType != "" {
		draft.AddSentence("The cluster has no resource type %q.", unknownType)
		draft.Detail = unknownType
	}
	if logline.IsFromShell(errorText) {
		draft.AddSentence("The shell could not run a line of its script.")
		draft.Detail = "shell"
	}
}

// adviseOnType says what to do about a resource type that the cluster does not have.
func adviseOnType(rel *index.Release, draft *finding.Draft, hook *record.Manifest, resourceType string) {
	var defined []string
	for _, crd := range rel.Manifests.OfKind(kube.CRD) {
		defined = append(defined, schema.ParseGroupResource(crd.Name).Resource)
	}
	if meant := suggest.Nearest(resourceType, defined); meant != "" && !slices.Contains(defined, resourceType) {
		draft.Advise("There is no resource type %q. Write %q, which the chart's CRD defines.", resourceType, meant)
	} else {
		draft.Advise("Correct the name %q. If its CRD is optional, test for that first.", resourceType)
	}
	draft.Propose(remedy.ShowText(hook, resourceType))
}

// missesWhatTheReleaseNeeds reports whether an upgrade hook tried in vain to delete an object that the release needs.
func missesWhatTheReleaseNeeds(rel *index.Release, hook *index.HookRun) bool {
	return slices.ContainsFunc(analysis.HarmfulDeletions(rel, hook), func(deletion analysis.HarmfulDeletion) bool {
		return deletion.Code == http.StatusNotFound
	})
}

// adviseOnOtherError advises on an error of a hook's command for which no particular edit is known.
func adviseOnOtherError(draft *finding.Draft, errorText string) {
	if flag := nameIn(errorText, unknownFlagError); flag != "" {
		draft.Advise("Remove or correct %s, which the program does not know.", flag)
	} else if errorText == "" {
		draft.Advise("It logs nothing. Begin its script with `set -x`, so that the log shows which command fails.")
	} else {
		draft.Advise("Correct the command that prints this, or handle that case in the script: %s.",
			prose.Clause(describe.LogLine(errorText)))
	}
}
