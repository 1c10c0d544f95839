package stall

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

// obstacle returns what keeps a pod, a PVC or a workload from starting right now, or nil.
// It leaves out the obstacles that Kubernetes overcomes by trying again.
func (s *snapshot) obstacle(o *observe.Object) *diagnose.Obstacle {
	var obstacle *diagnose.Obstacle
	switch {
	case o.Is(kube.Pod):
		obstacle = s.podObstacle(o)
	case o.Is(kube.PVC):
		obstacle = s.pvcObstacle(o)
	default:
		obstacle = s.workloadObstacle(o)
	}
	if obstacle == nil {
		return nil
	}
	// Controllers retry slowly, so what they report as missing may have been created since.
	if missing, named := obstacle.MissingObject(o.Namespace); named && s.Exists(missing) {
		return nil
	}
	return obstacle
}

// awaitsOperatorsSecret reports whether the obstacle is a missing Secret that a custom resource, such as a Certificate, asks
// for. Its operator, or the stand-in for it, is about to write it.
func (s *snapshot) awaitsOperatorsSecret(o *observe.Object, obstacle *diagnose.Obstacle) bool {
	missing, _ := obstacle.MissingObject(o.Namespace)
	return slices.ContainsFunc(s.Objects, func(source *observe.Object) bool {
		name, makesSecret := kube.SecretMadeBy(source.Live)
		return makesSecret && source.Survived() && missing == kube.RefTo(kube.Secret, source.Namespace, name)
	})
}

// describeObstacle words an obstacle as the cause of a stall.
func describeObstacle(obstacle *diagnose.Obstacle) string {
	switch {
	case obstacle.Is(diagnose.Unschedulable):
		return "it cannot be scheduled: " + obstacle.Message
	case obstacle.AboutImage(), obstacle.Is(diagnose.ContainerNotCreated):
		return obstacle.Reason + ": " + obstacle.Message
	}
	return obstacle.Message
}

func (s *snapshot) podObstacle(o *observe.Object) *diagnose.Obstacle {
	pod := kube.As[corev1.Pod](o.Live)
	for _, obstacle := range diagnose.PodStatus(&pod.Status, s.Now) {
		// A pod is unschedulable while its PVC is being provisioned. If the provisioning is stuck, the PVC reports the
		// obstacle.
		unschedulable := obstacle.Is(diagnose.Unschedulable) && pod.Spec.NodeName == "" && !s.awaitsProvisioning(pod)
		if unschedulable || obstacle.AboutImage() || obstacle.Is(diagnose.ContainerNotCreated) {
			return &obstacle
		}
	}
	if pod.Status.Phase != corev1.PodPending || len(o.Attempts) > 0 {
		return nil
	}
	for _, event := range slices.Backward(s.eventsByUID[o.UID]) {
		if obstacle, found := diagnose.Event(event); found && obstacle.Is(diagnose.VolumeSourceMissing) {
			return &obstacle
		}
	}
	return nil
}

// workloadObstacle returns the API server's last refusal of a workload's pod, unless a pod has been created since.
func (s *snapshot) workloadObstacle(workload *observe.Object) *diagnose.Obstacle {
	for _, event := range slices.Backward(s.eventsByUID[workload.UID]) {
		obstacle, found := diagnose.Event(event)
		if !found || !obstacle.Is(diagnose.PodRefused, diagnose.PodSecurityViolation) {
			continue
		}
		// An Event is seen up to a second after what it reports.
		createdSince := func(pod *observe.Object) bool { return pod.Created.At.After(event.Last.Add(-time.Second)) }
		if !slices.ContainsFunc(s.podsByRoot[s.Root(workload)], createdSince) {
			return &obstacle
		}
	}
	return nil
}

func (s *snapshot) pvcObstacle(pvc *observe.Object) *diagnose.Obstacle {
	if phaseOf(pvc) != string(corev1.ClaimPending) {
		return nil
	}
	// The controller that created a PVC, such as a StatefulSet's, is about to create its pod too.
	hasConsumer := pvc.Parent != "" || s.hasConsumer(pvc)
	var last *diagnose.Obstacle
	for _, obstacle := range diagnose.PVC(s.eventsByUID[pvc.UID], hasConsumer) {
		if obstacle.Is(diagnose.NoConsumer) {
			return &obstacle
		}
		if obstacle.Is(diagnose.StorageClassMissing, diagnose.ProvisioningRefused) {
			last = &obstacle
		}
	}
	return last
}

// hasConsumer reports whether a pod mounts a PVC, or a workload is about to create a pod that does.
func (s *snapshot) hasConsumer(pvc *observe.Object) bool {
	return slices.ContainsFunc(s.Objects, func(o *observe.Object) bool {
		if !o.Survived() || o.Is(kube.CronJob) || o.Namespace != pvc.Namespace {
			return false
		}
		pod := kube.PodTemplate(o.Live)
		return pod != nil && kube.MountsPVC(o.Namespace, &pod.Spec, pvc.Ref)
	})
}

// awaitsProvisioning reports whether a pod mounts a PVC that a provisioner is working on.
func (s *snapshot) awaitsProvisioning(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.PersistentVolumeClaim == nil {
			return false
		}
		pvc := s.Last(kube.RefTo(kube.PVC, pod.Namespace, volume.PersistentVolumeClaim.ClaimName))
		return pvc != nil && s.isBeingProvisioned(pvc)
	})
}

// isBeingProvisioned reports whether a new PVC may yet be bound, or was bound too recently for the scheduler to have noticed.
func (s *snapshot) isBeingProvisioned(pvc *observe.Object) bool {
	if !pvc.Survived() || pvc.Terminating() || s.Now.Sub(pvc.Created.At) >= longWait {
		return false
	}
	hasClass := kube.Field(pvc.Live, "spec", "storageClassName") != ""
	boundLongAgo := phaseOf(pvc) == string(corev1.ClaimBound) && s.Now.Sub(pvc.Changed) >= mediumWait
	return hasClass && !boundLongAgo && s.obstacle(pvc) == nil
}
