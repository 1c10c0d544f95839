package analysis

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// notReadyDraft returns the draft for the workload or PVC that a phase waited for in vain, or nil if there is none.
func notReadyDraft(rel *index.Release, phase *record.Phase) *finding.Draft {
	candidates := slices.DeleteFunc(slices.Clone(rel.Objects.All), func(o *index.Object) bool { return !wasAwaited(rel, phase, o) })
	if len(candidates) == 0 {
		return nil
	}
	slices.SortStableFunc(candidates, func(a, b *index.Object) int { return kube.CompareRefs(a.Ref, b.Ref) })
	for _, o := range candidates {
		if draft := deadlockDraft(rel, phase, o); draft != nil {
			return draft
		}
	}
	o := candidates[0]
	draft := finding.New(rel, o.AuthoredRef())
	draft.Where.UID = o.UID
	draft.NotReady = true
	draft.SuspectPodFailure(draft.Object)

	// Each symptom below adds its evidence. A later one is more specific, and so replaces the cause and the advice.
	cause := "it never became ready"
	draft.Advise(adviceForSlowObject)
	if o.EndedBy(phase.End) && !rel.IsActor(o.Deleted.By) {
		cause = "it was deleted while the installer waited for it"
		draft.AddOwnDeletion(o)
		draft.Advise("Give it what it needs to stay, such as the ServiceAccount of a token Secret, " +
			`in the chart or with the scenario's "objects".`)
	} else if o.Is(kube.Job) && !o.Succeeded() {
		cause = "it never came to its end"
		draft.Awaited = polledObject(rel, o)
	}
	if obstacle, found := mainObstacle(o); found {
		cause = "it cannot run: " + prose.Clause(strings.Replace(obstacle.Message, "not found. not found", "not found", 1))
		AddObstacle(draft, obstacle)
		AdviseOnObstacle(draft, o.OriginManifest(), obstacle)
	}
	crashes := CrashesOf(o)
	if len(crashes) > 0 {
		cause = "its container " + crashes[0].Name + " keeps crashing"
		AddCrash(draft, crashes)
		AdviseOnCrash(draft, o.OriginManifest(), crashes[0])
	}

	const mostNamed = 4
	for _, other := range candidates[1:min(len(candidates), mostNamed)] {
		draft.AddFact("%s was not ready either", other.Ref)
	}
	draft.Describe("not-ready", "The %s failed because %s.", phase.Name, cause)
	if len(crashes) == 0 {
		AddMissingDependency(rel, draft, o)
	}
	draft.PreferAdviceOfCause()
	return draft
}

// wasAwaited reports whether an object may be the one that a failed phase was still waiting for.
func wasAwaited(rel *index.Release, phase *record.Phase, o *index.Object) bool {
	if phase.Stop != nil {
		return rel.Owns(o) && phase.Stop.Object.Kind == o.Kind && phase.Stop.Object.Name == o.Name
	}
	// Helm 4 names what it waited for, which may be of any kind.
	namedInError := strings.Contains(phase.Error, fmt.Sprintf("resource %s/%s/%s not ready", o.Kind, o.Namespace, o.Name))
	return namedInError && rel.Owns(o) || o.Manifest != nil && !o.IsHook() && NeverReady(o)
}

// polledObject returns an object that a Job asked the API server for and that only an operator, which is not running, would
// have provided. It returns nil if there is none.
func polledObject(rel *index.Release, job *index.Object) *record.Ref {
	for _, pod := range slices.Backward(job.Pods()) {
		for _, request := range pod.Requests {
			target := rel.Kinds.Target(request)
			neverCame := request.Verb == "get" && request.Code == http.StatusNotFound && len(rel.Objects.AllNamed(target)) == 0
			if neverCame || rel.HasStandInCRD(target) {
				return &target
			}
		}
	}
	return nil
}

// mainObstacle returns the obstacle that best explains why a workload's pods do not run: a missing image, or else the last one.
func mainObstacle(workload *index.Object) (obstacle diagnose.Obstacle, found bool) {
	obstacles := workload.Obstacles()
	if len(obstacles) == 0 {
		return diagnose.Obstacle{}, false
	}
	if image, lacksImage := workload.ImageObstacle(); lacksImage {
		return image, true
	}
	return obstacles[len(obstacles)-1], true
}

// CrashesOf returns the crashes of the first of a workload's pods that has any.
func CrashesOf(workload *index.Object) []index.Container {
	for _, pod := range workload.Pods() {
		if crashes := pod.Crashes(); len(crashes) > 0 {
			return crashes
		}
	}
	return nil
}

// AddMissingDependency adds to a draft which ServiceAccount, Secret, ConfigMap or PVC a workload could not start without, if any.
func AddMissingDependency(rel *index.Release, draft *finding.Draft, workload *index.Object) {
	if missing := rel.MissingDependency(workload); missing != nil {
		if explainIfElsewhere(rel, draft, *missing) {
			return
		}
		// No chart waits for an operator to create the ServiceAccount of its own workload.
		if kube.KindOf(*missing) != kube.ServiceAccount {
			draft.Awaited = missing
		}
		draft.AddSentence("It needs %s, which nothing creates.", missing)
		adviseOnMissingObject(rel, draft, workload.OriginManifest(), *missing)
		return
	}
	phase := rel.PhaseAt(workload.Created.At)
	if workload.PodSpec() == nil || phase == nil {
		return
	}
	serviceAccount := kube.Dependency{Ref: workload.ServiceAccount()}
	for _, dependency := range append(kube.PodDependencies(workload.Namespace, workload.PodSpec()), serviceAccount) {
		// A hook may be created too late for a workload, or be deleted again before the workload starts.
		m := rel.Manifests.Get(dependency.Ref)
		isRequiredHook := m != nil && m.Hook != nil && !dependency.Optional && !dependency.PullSecret
		if isRequiredHook && !rel.Objects.Existed(dependency.Ref, workload.Created.At, phase.End) {
			draft.AddSentence("It needs %s, which is %s and did not exist then.", dependency.Ref, describe.Hook(m))
			draft.Advise("Make %s an ordinary object.", dependency.Ref)
			ProposeOrdinaryObject(draft, m)
		}
	}
}
