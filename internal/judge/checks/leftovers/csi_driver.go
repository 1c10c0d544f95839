package leftovers

import (
	"bytes"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "csi-driver",
	Summary: "A pod mounts a volume of a CSI driver that the same release removes.",
	Doc: `
The kubelet unmounts a volume through its CSI driver. Helm deletes the driver and the pod together, and if the driver goes
first, the pod stays terminating for good. That is a race, so it is a warning, and the manifests alone show it.

Not a fault: a driver with the keep policy, and a pod that a pre-delete hook may delete or scale down.

To fix it, delete the workload in a pre-delete hook and wait for its pods there, or give the driver a chart of its own.`,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, m := range rel.Manifests.All {
			outlastsDriver := m.Hook == nil || m.Hook.On("post-delete")
			if kube.IsWorkload(m.Ref) && outlastsDriver && !isRemovedFirst(rel, m) {
				drafts = append(drafts, checkCSIDrivers(rel, m))
			}
		}
		return drafts
	},
})

// checkCSIDrivers returns a draft if the uninstall removes a CSI driver that a workload's pods need, or else nil.
func checkCSIDrivers(rel *index.Release, workload *record.Manifest) *finding.Draft {
	for _, driver := range driversOf(rel, workload) {
		provider := providerOf(rel, driver)
		if provider == nil || provider == workload || provider.Hook != nil || kube.Kept(kube.Metadata(provider.Body).Annotations) {
			continue
		}
		draft := finding.ForManifest(rel, workload)
		draft.Severity = finding.Warning
		draft.Describe("removed-first", "Its pods must unmount a volume through the CSI driver %s, which the same uninstall "+
			"removes. If the driver goes first, they stay terminating for good.", driver)
		draft.AddFact("the release provides the driver with %s", provider.Ref)
		draft.Advise("Delete %s in a `pre-delete` hook that waits for its pods, as `kubectl delete --cascade=foreground` does. "+
			"Or move the driver to a chart of its own.", workload.Ref)
		draft.Propose(remedy.ShowText(workload, "csi:"))
		return draft
	}
	return nil
}

// driversOf returns the CSI drivers of a workload's volumes, as far as the release's manifests name them.
func driversOf(rel *index.Release, workload *record.Manifest) []string {
	var drivers []string
	claims := kube.Decode[appsv1.StatefulSet](workload.Body).Spec.VolumeClaimTemplates
	for _, volume := range kube.PodSpec(workload.Ref, workload.Body).Volumes {
		switch {
		case volume.CSI != nil:
			drivers = append(drivers, volume.CSI.Driver)
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			claims = append(claims, corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec})
		case volume.PersistentVolumeClaim != nil:
			ref := kube.RefTo(kube.PVC, rel.Manifests.InstalledRef(workload).Namespace, volume.PersistentVolumeClaim.ClaimName)
			if pvc := rel.Manifests.Get(ref); pvc != nil {
				claims = append(claims, *kube.Decode[corev1.PersistentVolumeClaim](pvc.Body))
			}
		}
	}
	for _, claim := range claims {
		drivers = append(drivers, driverOfClaim(rel, claim.Spec))
	}
	return ordered.Without(drivers, []string{""})
}

// driverOfClaim returns the driver of the release's PersistentVolume or StorageClass that a claim names, or "".
func driverOfClaim(rel *index.Release, claim corev1.PersistentVolumeClaimSpec) string {
	if volume := rel.Manifests.Get(kube.RefTo(kube.PV, "", claim.VolumeName)); volume != nil {
		if csi := kube.Decode[corev1.PersistentVolume](volume.Body).Spec.CSI; csi != nil {
			return csi.Driver
		}
	}
	for _, class := range rel.Manifests.OfKind(kube.StorageClass) {
		if claim.StorageClassName != nil && *claim.StorageClassName == class.Name {
			return kube.Decode[storagev1.StorageClass](class.Body).Provisioner
		}
	}
	return ""
}

// providerOf returns the release's DaemonSet that registers a CSI driver with the kubelet, or else its CSIDriver, or nil.
func providerOf(rel *index.Release, driver string) *record.Manifest {
	declaration := rel.Manifests.Get(kube.RefTo(kube.CSIDriver, "", driver))
	for _, daemonSet := range rel.Manifests.OfKind(kube.DaemonSet) {
		registers := bytes.Contains(daemonSet.Body, []byte("plugins_registry"))
		if registers && (declaration != nil || bytes.Contains(daemonSet.Body, []byte("plugins/"+driver))) {
			return daemonSet
		}
	}
	return declaration
}

// isRemovedFirst reports whether a pre-delete hook is there to remove a workload's pods: it may delete or scale the workload.
func isRemovedFirst(rel *index.Release, workload *record.Manifest) bool {
	return slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool {
		if !m.Hook.On("pre-delete") || !kube.IsJobOrPod(m.Ref) || workload.Hook != nil {
			return false
		}
		serviceAccount := kube.ServiceAccountOf(rel.Manifests.InstalledRef(m).Namespace, kube.PodSpec(m.Ref, m.Body))
		return rel.RBAC().May(serviceAccount, rel.Manifests.InstalledRef(workload), "delete") || rel.Script(m).Says("scale")
	})
}
