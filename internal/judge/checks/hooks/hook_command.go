package hooks

import (
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-command",
	Summary: "A hook cannot run all of its command, or cannot run a second time.",
	Doc: `
"sh -c" runs only its first argument, so further commands in the list never run. It is a warning that a delete hook deletes
an object by name and fails if that is already gone, as it is after a failed install or in a second attempt.

It is also a warning that a hook calls a shell in rancher/kubectl or registry.k8s.io/kubectl, which have none.

A failed hook whose delete policy is only hook-succeeded stays, and the next attempt fails on its name. That is a warning
for a pre-delete hook, and otherwise a note.

Not a fault: arguments that the script reads, and a deletion whose failure the script goes past.

To fix it, join the commands in one script, pass --ignore-not-found to kubectl delete, and add before-hook-creation.`,
	OnePerCode: true,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, m := range rel.Manifests.All {
			if m.Hook == nil || !kube.IsJobOrPod(m.Ref) {
				continue
			}
			drafts = append(drafts, checkNameIsFreed(rel, m))
			spec := kube.PodSpec(m.Ref, m.Body)
			for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
				drafts = append(drafts, checkArguments(rel, m, container), checkStrictDeletion(rel, m, container))
				drafts = append(drafts, checkShell(rel, m, container))
			}
		}
		return drafts
	},
})

// checkArguments returns the draft for a container whose shell ignores a part of its command, or nil.
func checkArguments(rel *index.Release, hook *record.Manifest, container corev1.Container) *finding.Draft {
	ignored := shell.IgnoredArguments(container)
	if len(ignored) == 0 {
		return nil
	}
	draft := finding.ForManifest(rel, hook)
	draft.Describe("ignored-argument", "Its shell runs only the first argument after -c, and ignores the rest.")
	draft.AddFact("container %s never runs: %s", container.Name, prose.Brief(strings.Join(ignored, " ")))
	draft.Advise("Join them into one script.").Propose(remedy.ShowText(hook, "command:", "args:"))
	return draft
}

var (
	// imageWithoutShell matches the widely used images that hold nothing but kubectl.
	imageWithoutShell = regexp.MustCompile(`(^|/)(rancher|registry\.k8s\.io)/kubectl($|[:@])`)
	systemShell       = regexp.MustCompile(`^((/usr)?/bin/)?(sh|bash)$`)
)

// checkShell returns the draft for a container that calls a shell which its image lacks, or nil. The toolbox, which may stand
// in for that image, has one.
func checkShell(rel *index.Release, hook *record.Manifest, container corev1.Container) *finding.Draft {
	if len(container.Command) == 0 || !systemShell.MatchString(container.Command[0]) {
		return nil
	}
	if !imageWithoutShell.MatchString(container.Image) {
		return nil
	}
	draft := finding.ForManifest(rel, hook)
	draft.Severity = finding.Warning
	draft.Describe("no-shell", "It calls %s, but its image has no shell.", container.Command[0])
	draft.AddFact("container %s has the image %s", container.Name, container.Image)
	draft.Advise("Pass kubectl's arguments as `args`, or use an image with a shell.").Propose(remedy.ShowText(hook, "command:"))
	return draft
}

// checkStrictDeletion returns the draft for a delete hook that fails when its work is already done, or nil.
func checkStrictDeletion(rel *index.Release, hook *record.Manifest, container corev1.Container) *finding.Draft {
	// The retry probe shows the failure of a pre-delete hook itself.
	isRetry := func(probe *record.Recording) bool { return probe != nil && probe.Probe == record.ProbeRetry }
	wasRetried := hook.Hook.On("pre-delete") && slices.ContainsFunc(rel.Probes, isRetry)
	crashed := func(run *index.HookRun) bool { return run.Manifest == hook && len(run.Crashes()) > 0 }
	command := shell.StrictDeletion(container)
	if command == nil || !hook.Hook.On("pre-delete", "post-delete") || wasRetried || slices.ContainsFunc(rel.Hooks, crashed) {
		return nil
	}
	harm := "the rest of the cleanup is never done"
	if hook.Hook.On("pre-delete") {
		harm = "the release cannot be uninstalled"
	}
	draft := finding.ForManifest(rel, hook)
	draft.Severity = finding.Warning
	draft.Describe("strict-delete", "It fails if what it deletes is already gone, and then %s.", harm)
	draft.AddFact("container %s runs: %s", container.Name, prose.Brief(strings.Join(command, " ")))
	draft.Advise("Pass `--ignore-not-found` to kubectl delete.")
	deletion := remedy.KubectlCommand{Verb: "delete", ObjectName: command[len(command)-1]}
	draft.Propose(remedy.AppendToCommand(hook, deletion, "--ignore-not-found"))
	return draft
}

// checkNameIsFreed returns the draft for a hook that, once it has failed, blocks its own next run, or nil.
func checkNameIsFreed(rel *index.Release, hook *record.Manifest) *finding.Draft {
	onlyOnSuccess := slices.Equal(hook.Hook.DeletePolicies, []string{kube.HookSucceeded})
	hasNewNameEachTime := kube.Metadata(hook.Body).Name == "" || rel.HasRandomName(hook.Ref) ||
		prose.Mentions(rel.Files[hook.Source.File], ".Release.Revision", "randAlpha", "randNumeric", "now |")
	expires := kube.Decode[batchv1.Job](hook.Body).Spec.TTLSecondsAfterFinished != nil
	if !onlyOnSuccess || hasNewNameEachTime || expires || !rel.Environment.Traits.StoresRelease {
		return nil
	}
	draft := finding.ForManifest(rel, hook)
	draft.Severity = finding.Note
	if hook.Hook.On("pre-delete") {
		draft.Severity = finding.Warning
	}
	draft.Describe("name-taken", `If it fails once it stays, and each further attempt fails with "already exists".`)
	draft.AddFact("its delete policy is only %s", kube.HookSucceeded)
	draft.Advise("Add before-hook-creation to its delete policy.").Propose(remedy.ShowAnnotation(hook, kube.DeleteAnnotation))
	return draft
}
