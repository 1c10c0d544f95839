package diagnose

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// PVC returns the obstacles that the Events of an unbound PVC report, in the order of the Events.
// hasConsumer says whether a pod mounts the PVC, or a workload is about to create such a pod.
func PVC(events []*record.Event, hasConsumer bool) []Obstacle {
	var obstacles []Obstacle
	for _, event := range events {
		obstacle := Obstacle{At: event.At, Reason: event.Reason, Message: event.Message}
		switch {
		case event.Reason == kube.ReasonProvisioningFailed:
			obstacle.Kind = kindOfProvisioningFailure(event)
		case event.Reason == kube.ReasonExternalProvisioning:
			obstacle.Kind = AwaitingProvisioner
		case event.Reason == kube.ReasonWaitForFirstConsumer && !hasConsumer:
			obstacle.Kind = NoConsumer
			obstacle.Message = "no pod mounts it, and its class binds a claim only for a pod"
		default:
			continue
		}
		obstacles = append(obstacles, obstacle)
	}
	return obstacles
}

// kindOfProvisioningFailure classifies a ProvisioningFailed Event as permanent or as possibly transient. A provisioner
// retries in both cases.
func kindOfProvisioningFailure(event *record.Event) Kind {
	switch {
	case strings.Contains(event.Message, "not found"):
		return StorageClassMissing
	case event.Count > 1, strings.Contains(event.Message, "support"):
		return ProvisioningRefused
	}
	return ProvisioningFailedOnce
}
