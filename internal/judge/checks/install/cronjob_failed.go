package install

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

var _ = checks.Define(checks.Definition{
	Name:    "cronjob-failed",
	Summary: "A CronJob's pod failed or could not start.",
	Doc: `
Each CronJob is started once after the install, even a suspended one, and its pod is judged like any other: for denials,
and for what it creates or deletes. This check adds that the pod could not start, which is an error, or that it failed.
That is a warning, since its work may need something that only production has.

Not a fault: an image, a network or a node that the test cluster lacks. Those are listed as unchecked.

If the pod needs something that the chart leaves to the user, the finding has the line for .lifecycle.yaml.`,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, cronJob := range rel.Objects.OfKind(kube.CronJob) {
			if rel.Owns(cronJob) && analysis.WhatClusterLacked(rel, cronJob) == "" {
				drafts = append(drafts, cronJobFailure(rel, cronJob))
			}
		}
		return drafts
	},
})

// cronJobFailure returns nil if the CronJob's pod neither crashed nor was kept from starting.
func cronJobFailure(rel *index.Release, cronJob *index.Object) *finding.Draft {
	draft := finding.New(rel, cronJob.AuthoredRef())
	if crashes := analysis.CrashesOf(cronJob); len(crashes) > 0 {
		draft.Severity = finding.Warning
		draft.Describe("exited", "Its container %s exited %d.", crashes[0].Name, crashes[0].ExitCode)
		analysis.AddCrash(draft, crashes)
		draft.Suspect(draft.Object, catalog.DeniedRequest)
		analysis.AdviseOnCrash(draft, cronJob.OriginManifest(), crashes[0])
		draft.PreferAdviceOfCause()
		return draft
	}
	obstacles := cronJob.Obstacles()
	started := slices.ContainsFunc(cronJob.Pods(), func(pod *index.Object) bool { return len(pod.Containers) > 0 })
	if started || len(obstacles) == 0 {
		return nil
	}
	last := obstacles[len(obstacles)-1]
	draft.Describe("cannot-start", "Its pod cannot start: %s.", prose.Clause(last.Message))
	analysis.AddObstacle(draft, last)
	analysis.AdviseOnObstacle(draft, cronJob.OriginManifest(), last)
	analysis.AddMissingDependency(rel, draft, cronJob)
	// An object that nothing creates, such as a backup's credentials, may be the user's to provide.
	if draft.Awaited != nil {
		draft.Severity = finding.Warning
	}
	return draft
}
