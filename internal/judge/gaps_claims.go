package judge

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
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
	for _, obstacle := range diagnose.PVC(claim.Events, mounted) {
		// A StorageClass that does not exist is the chart's to bring or to leave out, so it is no cause here.
		switch obstacle.Kind {
		case diagnose.ProvisioningRefused, diagnose.ProvisioningFailedOnce:
			return "this cluster's provisioner refused it: " + prose.Clause(obstacle.Message)
		case diagnose.NoConsumer:
			reason = obstacle.Message
		case diagnose.AwaitingProvisioner:
			reason = "no provisioner in this cluster has served its class"
		}
	}
	return reason
}
