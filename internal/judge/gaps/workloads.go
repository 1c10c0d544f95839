package gaps

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// workloadGaps returns the gaps about workloads, other than Job and Pod hooks, whose own program did not run in full.
func workloadGaps(rel *index.Release) []*Gap {
	var all []*Gap
	for _, pod := range rel.SimulatedPods() {
		all = append(all, simulatedWorkload(rel, pod))
	}
	for _, o := range rel.Objects.All {
		isJudged := rel.Owns(o) || o.Party == record.PartyNeighbour
		switch {
		case !isJudged || !isOutermostWorkload(o):
		case len(rel.SamplesBehind(o)) > 0: // what a made-up object runs need not work
		case o.IsHook():
			all = append(all, lastingHookWithoutPod(rel, o))
		case o.Is(kube.CronJob):
			all = append(all, unfinishedCronJob(rel, o))
		default:
			all = append(all, missingImage(rel, o), notStartedGap(rel, o))
			all = append(all, replacedContainers(rel, o)...)
			all = append(all, needsRealClusterGap(rel, o))
		}
	}
	return all
}

// isOutermostWorkload reports whether an object is a workload that no other workload owns.
// A workload that an operator's custom resource owns is outermost too.
func isOutermostWorkload(o *index.Object) bool {
	if !kube.IsWorkload(o.Ref) {
		return false
	}
	chain := o.OriginChain()
	owners := chain[1 : slices.Index(chain, o.TopOwner())+1]
	return !slices.ContainsFunc(owners, func(owner *index.Object) bool { return kube.IsWorkload(owner.Ref) })
}

// simulatedWorkload returns the gap for a pod whose program did not run.
func simulatedWorkload(rel *index.Release, pod *index.Object) *Gap {
	workload := pod.AuthoredRef()
	if pod.TopOwner().Is(kube.CronJob) {
		return newGap(catalog.CronJobNotRun, workload,
			"%s was simulated, since its image is not at hand: its program did not run.", workload)
	}
	serviceAccount := pod.ServiceAccount()
	if !rel.RBAC().CanWrite(serviceAccount) {
		return newGap(catalog.WorkloadSimulated, workload, "%s was simulated: its program did not run.", workload)
	}
	gap := newGap(catalog.ControllerNotRun, workload, "%s was simulated, and may write to the cluster: "+
		`what it would create, delete or be refused is not known. Use --cluster kind, or choose with the scenario's "workloads".`,
		workload)
	if event := pod.LastEvent(diagnose.ReasonNoImage, diagnose.ReasonNeedsRealCluster); event != nil {
		gap.Message += fmt.Sprintf(" It could not run here, since %s.", prose.Clause(event.Message))
	}
	gap.Blocking = rel.Environment.FellBack
	gap.mayCause = func(draft *finding.Draft) bool {
		// A user who chose to simulate the controller still wants to hear of leftovers. But only a running controller removes
		// a finalizer.
		isControllersJob := draft.IsStuckOnFinalizer() || rel.Environment.FellBack && draft.Cleanup != finding.DeleteHookObject
		// A controller that was given up did not get to remove what it had made.
		isControllersJob = isControllersJob || draft.Survivor != nil && wasCreatedBy(draft.Survivor, pod.TopOwner())
		return couldHaveCreated(rel, serviceAccount, draft) || isControllersJob && couldHaveCleanedUp(rel, serviceAccount, draft)
	}
	return gap
}

// missingImage returns a gap if a workload's image could not be pulled through no known fault of the chart, or else nil.
func missingImage(rel *index.Release, workload *index.Object) *Gap {
	obstacle, found := analysis.UnavailableImage(workload)
	if !found {
		return nil
	}
	gap := newGap(catalog.WorkloadNotRun, workload.Ref, "%s %s", workload.Ref, describePullFailure(obstacle))
	pullsTurnedOff := prose.Mentions(obstacle.Reason+obstacle.Message, "Never")
	gap.Blocking = index.PhaseFailed(rel.PhaseAt(workload.Created.At)) || !pullsTurnedOff
	gap.mayCause = func(draft *finding.Draft) bool {
		return draft.IsAboutInstall() || draft.Awaited != nil || draft.IsStuckOnFinalizer()
	}
	return gap
}

// notStartedGap returns a gap if a workload got no pod, or a pod of it got no node, or none of its pods started.
// Otherwise it returns nil.
func notStartedGap(rel *index.Release, workload *index.Object) *Gap {
	phase := rel.PhaseAt(workload.Created.At)
	if obstacle, found := workload.NoSuitableNode(); found {
		gap := newGap(catalog.WorkloadNotRun, workload.Ref, "%s did not run in full: %s", workload.Ref, describeMissingNode(obstacle))
		// The neighbour probe's second release may need the host ports that the first one holds. Its failed install is a gap
		// of its own.
		gap.Blocking = index.PhaseFailed(phase) && phase.Name != record.PhaseNeighbour
		gap.mayCause = (*finding.Draft).IsAboutInstall
		return gap
	}
	pods := workload.Pods()
	if _, lacksImage := workload.ImageObstacle(); lacksImage || !rel.Owns(workload) || slices.ContainsFunc(pods, hasStarted) {
		return nil
	}
	// A probe, or an install that failed, may leave the pods no time to start.
	mayHaveHadNoTime := rel.Probe != "" || index.PhaseFailed(phase)
	if mayHaveHadNoTime && (len(pods) == 0 || len(workload.Obstacles()) == 0) {
		return nil
	}

	gap := newGap(catalog.WorkloadNotRun, workload.Ref, "%s", whyNotStarted(rel, workload))
	if len(pods) > 0 && rel.RBAC().CanWrite(pods[0].ServiceAccount()) {
		gap.Type = catalog.Gaps[catalog.ControllerNotRun]
		gap.Blocking = rel.Environment.FellBack
	}
	return gap
}

// lastingHookWithoutPod returns a gap for a hook, such as a DaemonSet, that stays after the install and got no pod, or else nil.
func lastingHookWithoutPod(rel *index.Release, hook *index.Object) *Gap {
	runsUntilDeleted := !kube.IsJobOrPod(hook.Ref) && !hook.Is(kube.CronJob)
	if !runsUntilDeleted || !kube.OutlastsInstall(hook.Manifest.Hook) || len(hook.Pods()) > 0 {
		return nil
	}
	return notStartedGap(rel, hook)
}

// whyNotStarted returns the message for a workload of whose pods, if it has any, none started.
func whyNotStarted(rel *index.Release, workload *index.Object) string {
	if len(workload.Pods()) == 0 {
		return fmt.Sprintf("%s got no pod%s. Whether its pods can start, and what they do, is not known.", workload.Ref,
			whyNoPod(workload))
	}
	if missing := rel.MissingDependency(workload); missing != nil {
		return fmt.Sprintf("%s never started: it needs %s, which nothing created in this run. "+
			"Whether that would be left behind is not known.", workload.Ref, missing)
	}
	return workload.String() + " never started."
}

// whyNoPod returns a clause that begins with ", since", or "" if the reason is not known.
func whyNoPod(workload *index.Object) string {
	if obstacles := workload.Obstacles(); len(obstacles) > 0 {
		return ", since it was refused: " + prose.Clause(obstacles[len(obstacles)-1].Message)
	}
	switch {
	case workload.Is(kube.DaemonSet):
		return ", since no node of the test cluster is one that it selects and tolerates"
	case analysis.WantsNoPods(workload):
		return ", since it is scaled to zero, paused or suspended"
	}
	return ""
}

// hasStarted reports whether a pod got past its init containers, or failed in one.
func hasStarted(pod *index.Object) bool {
	phase := kube.Decode[corev1.Pod](pod.InstalledState()).Status.Phase
	if phase == corev1.PodRunning || phase == corev1.PodSucceeded || len(pod.Crashes()) > 0 {
		return true
	}
	return slices.ContainsFunc(pod.Containers, func(container index.Container) bool {
		hasItsName := func(init corev1.Container) bool { return init.Name == container.Name }
		return !slices.ContainsFunc(pod.PodSpec().InitContainers, hasItsName)
	})
}

// replacedContainers returns the gaps for a workload's containers that ran in the toolbox, and for its simulated sidecars.
func replacedContainers(rel *index.Release, workload *index.Object) []*Gap {
	if !rel.Owns(workload) {
		return nil
	}
	var all []*Gap
	pods := workload.Pods()
	if slices.ContainsFunc(pods, func(pod *index.Object) bool { return pod.RanInMode(record.ModeToolbox) }) {
		all = append(all, newGap(catalog.WorkloadInToolbox, workload.Ref, "%s ran in the toolbox, not in its own image.", workload.Ref))
	}
	for _, pod := range pods {
		for _, container := range pod.Containers {
			if container.Mode == record.ModeSimulated && pod.RanBesideSimulatedSidecar() {
				all = append(all, newGap(catalog.SidecarSimulated, workload.Ref,
					"%s ran without its container %s, which was simulated.", workload.Ref, container.Name))
			}
		}
	}
	return all
}

// needsRealClusterGap returns a gap if a phase failed while a workload lacked a network or its own image, or else nil.
func needsRealClusterGap(rel *index.Release, workload *index.Object) *Gap {
	line := analysis.MissingFromEmbeddedCluster(rel, workload)
	if line == "" || !index.PhaseFailed(rel.PhaseAt(workload.Created.At)) {
		return nil
	}
	gap := newGap(catalog.WorkloadNeedsRealCluster, workload.Ref,
		"%s failed for want of something that the embedded cluster does not have: %s. %s", workload.Ref, prose.Clause(line),
		suggestKind)
	gap.Blocking = true
	gap.mayCause = (*finding.Draft).IsAboutInstall
	return gap
}

// unfinishedCronJob returns a gap if the one run that the harness gave a CronJob did not come to its end, or else nil.
func unfinishedCronJob(rel *index.Release, cronJob *index.Object) *Gap {
	reason := whyUnfinished(rel, cronJob)
	if reason == "" || !rel.Owns(cronJob) {
		return nil
	}
	return newGap(catalog.CronJobNotRun, cronJob.Ref, "%s did not run to its end: %s.", cronJob.Ref, prose.Clause(reason))
}

// whyUnfinished says why a CronJob's pod did not come to its end. It returns "" if it did, or if the chart is at fault.
func whyUnfinished(rel *index.Release, cronJob *index.Object) string {
	if reason := analysis.WhatClusterLacked(rel, cronJob); reason != "" {
		return reason
	}
	pods := cronJob.Pods()
	isWorking := func(pod *index.Object) bool {
		return len(pod.Containers) > 0 && !pod.Succeeded() && len(pod.Crashes()) == 0
	}
	switch {
	case slices.ContainsFunc(pods, isWorking):
		return "it was still working when the uninstall began"
	case len(pods) > 0 && len(cronJob.Obstacles()) == 0 && !slices.ContainsFunc(pods, hasStarted):
		return "it had not started when the uninstall began"
	}
	return ""
}
