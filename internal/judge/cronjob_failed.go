package judge

import (
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

const cronJobFailed = "cronjob-failed"

var _ = define(definition{
	name:    cronJobFailed,
	summary: "A CronJob's pod failed or could not start.",
	doc: `Each CronJob is started once after the install, a suspended one too, and its pod is judged like any other: for denials, and for what it creates or deletes. This check adds that the pod could not start, which is an error, or that it failed. That is a warning, since its work may need what only production has.

Not a fault: the want of an image, a network or room in the test cluster. Those are gaps.

To fix it, go by the evidence. If it needs something that the chart leaves to the user, give that in the scenario's "requires".`,
	run: func(rel *index.Release) (found []*fault) {
		for _, o := range rel.Objects.OfKind(kube.CronJob) {
			_, crowded := o.NoSuitableNode()
			if image, troubled := o.ImageObstacle(); !rel.Owns(o) || crowded || troubled && !image.WrongImage() || wantsMore(rel, o) != "" {
				continue
			}
			f := newFault(rel, o.AuthoredRef())
			started := false
			for _, pod := range o.Pods() {
				started = started || len(pod.Containers) > 0
				if crashes := pod.Crashes(); len(crashes) > 0 && f.Code == "" {
					f.is("exited", "Its container %s exited %d.", crashes[0].Name, crashes[0].ExitCode).Severity = Warning
					f.proveCrash(crashes)
					f.suspect(f.Object, rbacDenied)
					f.remedy(edit.Change{}, "Fix the command that fails; the evidence has its output.")
				}
			}
			if obstacles := o.Obstacles(); !started && len(obstacles) > 0 {
				b := obstacles[len(obstacles)-1]
				f.is("cannot-start", "Its pod cannot start: %s.", prose.Clause(b.Message))
				f.prove(b.At, "%s: %s", b.Reason, prose.Brief(b.Message))
				f.remedy(edit.Change{}, "Change the pod so that it can start; the evidence has the reason.")
				// A backup's credentials, say, are the user's to give.
				if nameWant(rel, f, o); f.awaited != nil {
					f.Severity = Warning
				}
			}
			if f.Code != "" {
				found = append(found, f)
			}
		}
		return found
	},
})
