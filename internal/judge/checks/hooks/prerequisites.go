package hooks

import (
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// lacksServiceAccount reports whether a hook got no pod because its ServiceAccount did not exist.
func lacksServiceAccount(rel *index.Release, hook *index.HookRun) bool {
	serviceAccount := hook.ServiceAccount()
	if hook.Succeeded || len(hook.Pods) > 0 || serviceAccount.Name == kube.DefaultServiceAccount {
		return false
	}
	if rel.Objects.Existed(serviceAccount, hook.Start, hook.Phase.End) {
		return false
	}
	// Objects that already existed outside the release's namespace are not recorded, so there only the Job's Events can tell.
	wouldBeRecorded := rel.Manifests.Get(serviceAccount) != nil || serviceAccount.Namespace == rel.Namespace
	return wouldBeRecorded || obstacleMentions(hook, "service account")
}

// missingDependencies returns the ConfigMaps, Secrets and PVCs that a hook's pod refers to and never had.
func missingDependencies(rel *index.Release, hook *index.HookRun) []record.Ref {
	var missing []record.Ref
	for _, dependency := range kube.PodDependencies(hook.Ref.Namespace, hook.Spec) {
		absent := !dependency.Optional && !rel.Objects.Existed(dependency.Ref, hook.Start, latestCreationTime(rel, hook))
		if absent && absenceIsFault(rel, hook, dependency) {
			missing = ordered.Add(missing, dependency.Ref)
		}
	}
	return missing
}

// absenceIsFault reports whether the chart is to blame for a dependency of which the recording has no trace.
func absenceIsFault(rel *index.Release, hook *index.HookRun, dependency kube.Dependency) bool {
	inChart := rel.Manifests.Get(dependency.Ref) != nil
	switch {
	case dependency.PullSecret:
		return inChart // any other pull secret is the user's to create
	case hook.Succeeded:
		return inChart && analysis.WasSimulated(hook) // a real pod would not have started without it
	}
	return inChart || obstacleMentions(hook, `"`+dependency.Name+`"`)
}

// latestCreationTime returns the last moment at which an object could have been created in time for a hook.
func latestCreationTime(rel *index.Release, hook *index.HookRun) time.Time {
	if !hook.Succeeded || !rel.Environment.Traits.RunsHooks {
		return hook.Phase.End
	}
	lastStart := hook.Start
	for _, container := range hook.Containers() {
		if container.Started.After(lastStart) {
			lastStart = container.Started
		}
	}
	return lastStart
}

func obstacleMentions(hook *index.HookRun, text string) bool {
	return slices.ContainsFunc(hook.Obstacles(), func(obstacle diagnose.Obstacle) bool {
		return strings.Contains(obstacle.Message, text)
	})
}
