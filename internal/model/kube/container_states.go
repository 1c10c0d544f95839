package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// RunState is the state of one run of a container.
type RunState struct {
	corev1.ContainerState
	ContainerID string
}

// StartedStates returns the states of the previous and the current run of a container, leaving out one that never started.
func StartedStates(status corev1.ContainerStatus) []RunState {
	var states []RunState
	if previous := status.LastTerminationState; previous.Terminated != nil {
		states = append(states, RunState{ContainerState: previous, ContainerID: previous.Terminated.ContainerID})
	}
	if status.State.Running != nil || status.State.Terminated != nil {
		states = append(states, RunState{ContainerState: status.State, ContainerID: status.ContainerID})
	}
	// A pod that is deleted before it starts reports terminated containers that never existed, and so have no ID.
	return slices.DeleteFunc(states, func(state RunState) bool { return state.ContainerID == "" })
}
