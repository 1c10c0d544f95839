package gaps

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// unboundPVCs returns a gap for each PVC that stayed Pending here, and that another cluster's storage would have bound.
// Such a gap is listed only if something failed while it waited for the PVC.
func unboundPVCs(rel *index.Release) []*Gap {
	var all []*Gap
	for _, pvc := range rel.Objects.OfKind(kube.PVC) {
		if !analysis.NeverReady(pvc) {
			continue
		}
		workloads := workloadsMounting(rel, pvc)
		reason := whyUnbound(pvc, len(workloads) > 0)
		if reason == "" {
			continue
		}
		gap := newGap(catalog.PVCNotBound, pvc.Ref, "%s was never bound, since %s.", pvc.Ref, reason)
		gap.hidden = true
		gap.mayCause = func(draft *finding.Draft) bool {
			waited := draft.Object == pvc.AuthoredRef() || slices.Contains(workloads, draft.Object)
			return waited && (draft.Phase != nil || draft.HasRole(catalog.FailedHook))
		}
		all = append(all, gap)
	}
	return all
}

// workloadsMounting returns the workloads whose pods mount a PVC. It leaves out CronJobs, which have no pod during an install.
func workloadsMounting(rel *index.Release, pvc *index.Object) []record.Ref {
	var workloads []record.Ref
	for _, o := range rel.Objects.All {
		if spec := o.PodSpec(); spec != nil && !o.Is(kube.CronJob) && kube.MountsPVC(o.Namespace, spec, pvc.Ref) {
			workloads = append(workloads, o.AuthoredRef())
		}
	}
	return workloads
}

// whyUnbound says how the cluster's storage kept a PVC from being bound. It returns "" if that is not known to be the cause.
func whyUnbound(pvc *index.Object, mounted bool) string {
	reason := ""
	for _, obstacle := range diagnose.PVC(pvc.Events, mounted) {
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
