package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// deadlockDraft returns a draft if a workload that never became ready was waiting for a hook which the installer starts only
// once the workload is ready, or else nil.
func deadlockDraft(rel *index.Release, phase *record.Phase, workload *index.Object) *finding.Draft {
	event := "post-" + kube.HookAction(phase.Name)
	for _, hook := range rel.Manifests.All {
		ranInPhase := func(run *index.HookRun) bool { return run.Manifest == hook && run.Phase == phase }
		if !hook.Hook.On(event) || !kube.IsJobOrPod(hook.Ref) || slices.ContainsFunc(rel.Hooks, ranInPhase) {
			continue
		}
		sign := signOfWaiting(rel, workload, hook)
		if sign == "" {
			continue
		}
		draft := finding.New(rel, workload.AuthoredRef())
		draft.Where.UID = workload.UID
		draft.NotReady = true
		draft.Describe("deadlock", "The %s failed in a deadlock: its pods wait for %s, "+
			"a %s hook, which %s starts only once they are ready.", phase.Name, hook.Ref, event, describe.Installer(rel))
		draft.AddFact("%s", sign)
		draft.AddFact("%s never started", hook.Ref)
		draft.Advise("Make %s an ordinary Job with the revision in its name, or a pre-%s hook if what it needs exists by then. "+
			"If the chart is meant to be installed without --wait, add `install: {wait: false}` to .lifecycle.yaml.",
			hook.Ref, kube.HookAction(phase.Name))
		draft.Propose(remedy.ShowAnnotation(hook, kube.HookAnnotation))
		return draft
	}
	return nil
}

// setUpWork are the words with which charts name the work that their pods cannot start without.
var setUpWork = []string{"migrat", "schema", "bootstrap"}

// signOfWaiting returns the evidence that a workload's pods wait for a hook, or "".
func signOfWaiting(rel *index.Release, workload *index.Object, hook *record.Manifest) string {
	ref := rel.Manifests.InstalledRef(hook)
	hookText := strings.ToLower(hook.Name + "\n" + ScriptAndEnvironment(rel, hook))
	if missing := rel.MissingDependency(workload); missing != nil {
		// Of two hooks that name a certificate's Secret, the first creates it. That one may have been simulated.
		wasItsMaker := func(run *index.HookRun) bool { return namesAndMayCreate(rel, run.Manifest, *missing) }
		if namesAndMayCreate(rel, hook, *missing) && !slices.ContainsFunc(rel.Hooks, wasItsMaker) {
			return fmt.Sprintf("its pods need %s, which the hook names and may create", missing)
		}
		return ""
	}
	for _, pod := range workload.Pods() {
		for _, wanted := range missingKeysOf(pod) {
			if namesAndMayChange(rel, hook, wanted.Ref) {
				return fmt.Sprintf("its pods need the key %s of %s, which the hook names and may write", wanted.Key, wanted.Ref)
			}
		}
		if slices.ContainsFunc(pod.Requests, func(r *record.Request) bool { return rel.Kinds.Target(r) == ref }) {
			return fmt.Sprintf("its pod asked the API server for %s", ref)
		}
		name, text := heldUpContainer(pod)
		inBoth := func(word string) bool {
			return strings.Contains(strings.ToLower(text), word) && strings.Contains(hookText, word)
		}
		if HasWord(text, hook.Name) || strings.Contains(text, "/"+hook.Name) {
			return fmt.Sprintf("its container %s names %s", name, ref)
		} else if slices.ContainsFunc(setUpWork, inBoth) {
			return fmt.Sprintf("its container %s waits for the set-up that the hook does", name)
		}
	}
	return ""
}

// missingKeysOf returns the ConfigMaps and Secrets that may lack the key for want of which a pod does not start.
func missingKeysOf(pod *index.Object) (candidates []kube.Dependency) {
	for _, obstacle := range pod.Obstacles() {
		match := missingKeyError.FindStringSubmatch(obstacle.Message)
		if match == nil {
			continue
		}
		for _, dependency := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			if dependency.Key == match[1] || dependency.Key == "" { // the dependency of a volume has no key
				candidates = append(candidates, kube.Dependency{Ref: dependency.Ref, Key: match[1]})
			}
		}
	}
	return candidates
}

func namesAndMayCreate(rel *index.Release, hook *record.Manifest, object record.Ref) bool {
	return namesAndMay(rel, hook, object, "create")
}

func namesAndMayChange(rel *index.Release, hook *record.Manifest, object record.Ref) bool {
	return namesAndMay(rel, hook, object, "patch") || namesAndMay(rel, hook, object, "update")
}

// namesAndMay reports whether a hook's script or environment names an object, and the hook has a verb on it.
func namesAndMay(rel *index.Release, hook *record.Manifest, object record.Ref, verb string) bool {
	spec := kube.PodSpec(hook.Ref, hook.Body)
	return spec != nil && strings.Contains(ScriptAndEnvironment(rel, hook), object.Name) &&
		rel.RBAC().May(kube.ServiceAccountOf(rel.Manifests.InstalledRef(hook).Namespace, spec), object, verb)
}

// heldUpContainer returns the name of the container that a pod started last, and what may say why it did not get further:
// the last error in its log and, for an init container, its name, command and environment.
func heldUpContainer(pod *index.Object) (name, text string) {
	if len(pod.Containers) == 0 {
		return "", ""
	}
	last := pod.Containers[len(pod.Containers)-1]
	var parts []string
	if line := last.FailureLine(); line > 0 {
		parts = append(parts, last.Log[line-1].Text)
	}
	for _, container := range pod.PodSpec().InitContainers {
		if container.Name == last.Name {
			parts = slices.Concat(parts, []string{container.Name}, container.Command, container.Args)
			for _, variable := range container.Env {
				parts = append(parts, variable.Value)
			}
		}
	}
	return last.Name, strings.Join(parts, "\n")
}
