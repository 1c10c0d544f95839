package judge

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// claimGaps tells of the claims that were waited for in vain, and that another cluster's storage would have bound.
func claimGaps(rel *index.Release) []gap {
	var all []gap
	for _, claim := range rel.Objects.OfKind(kube.PVC) {
		if !unready(claim) {
			continue
		}
		waiting, mounted := []record.Ref{claim.AuthoredRef()}, false
		for _, o := range rel.Objects.All {
			if spec := o.PodSpec(); spec != nil && !o.Is(kube.CronJob) && kube.MountsPVC(o.Namespace, spec, claim.Ref) {
				waiting, mounted = append(waiting, o.AuthoredRef()), true
			}
		}
		if reason := whyUnbound(claim, mounted); reason != "" {
			all = append(all, gap{
				message: fmt.Sprintf("%s was never bound, since %s.", claim, reason), kind: claimNotBound, object: claim.Ref, quiet: true,
				explains: func(f *fault) bool {
					return (f.phase != nil || f.Check == hookFailed) && slices.Contains(waiting, f.Object)
				},
			})
		}
	}
	return all
}

// whyUnbound returns "" if the cluster's storage is not known to be the cause.
func whyUnbound(claim *index.Object, mounted bool) (reason string) {
	for _, e := range claim.Events {
		switch {
		// A class that does not exist is the chart's to bring or to leave out.
		case e.Reason == kube.ReasonProvisioningFailed && !prose.Mentions(e.Message, "not found"):
			return "this cluster's provisioner refused it: " + prose.Clause(e.Message)
		case e.Reason == kube.ReasonWaitForFirstConsumer && !mounted:
			reason = kube.NoPodMounts
		case e.Reason == kube.ReasonExternalProvisioning:
			reason = "no provisioner in this cluster has served its class"
		}
	}
	return reason
}
