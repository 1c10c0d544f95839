package node

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podState holds what a pod's status is computed from, apart from the statuses of its containers.
type podState struct {
	// mu guards the next group of fields, and also each container's status and logs.
	mu        sync.Mutex
	startTime metav1.Time
	// setUp is true once the pod's volumes and network are ready.
	setUp bool
	// initialized is true once every init container has succeeded or, if it is a sidecar, started.
	initialized bool
	// deadlineExceeded is true if the pod was still running at its activeDeadlineSeconds.
	deadlineExceeded bool
	// finished is true once all containers have ended for good.
	finished bool
	// conditions holds the latest value of each condition, to keep its lastTransitionTime.
	conditions map[corev1.PodConditionType]corev1.PodCondition

	// publishMu keeps the writes of the status in order, and guards lastPatch.
	publishMu sync.Mutex
	lastPatch []byte
}

// update calls change with the pod's state locked. It does not publish the result.
func (p *pod) update(change func()) {
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	change()
}

// statusPatch is the body of a patch of a pod's status. The UID in its metadata keeps it from applying to another pod.
type statusPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   corev1.PodStatus  `json:"status"`
}

// publishStatus writes the pod's status to the API server if it has changed, and returns when that is done.
func (p *pod) publishStatus() {
	p.state.publishMu.Lock()
	defer p.state.publishMu.Unlock()
	patch, err := json.Marshal(statusPatch{Metadata: metav1.ObjectMeta{UID: p.UID}, Status: p.currentStatus()})
	if err != nil || bytes.Equal(patch, p.state.lastPatch) {
		return
	}
	p.state.lastPatch = patch
	pods := p.nodes.client.CoreV1().Pods(p.Namespace)
	p.retryRequest(func() error {
		_, err := pods.Patch(p.nodes.ctx, p.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

func (p *pod) currentStatus() corev1.PodStatus {
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	hostIP := nodeIPs[p.Spec.NodeName]
	status := corev1.PodStatus{
		Phase:     p.phase(),
		StartTime: &p.state.startTime,
		HostIP:    hostIP,
		HostIPs:   []corev1.HostIP{{IP: hostIP}},
	}
	if p.state.setUp {
		status.PodIP = p.ip.String()
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	if p.state.deadlineExceeded {
		status.Reason = "DeadlineExceeded"
		status.Message = "Pod was active on the node longer than the specified deadline"
	}
	for _, c := range p.initContainers {
		status.InitContainerStatuses = append(status.InitContainerStatuses, *c.status.DeepCopy())
	}
	for _, c := range p.mainContainers {
		status.ContainerStatuses = append(status.ContainerStatuses, *c.status.DeepCopy())
	}
	status.Conditions = p.currentConditions(status.Phase)
	return status
}

// currentConditions returns the conditions that a kubelet sets. The caller must hold p.state.mu.
func (p *pod) currentConditions(phase corev1.PodPhase) []corev1.PodCondition {
	var unready []string
	for _, c := range p.containers() {
		if c.countsForReadiness() && !c.status.Ready {
			unready = append(unready, c.Name)
		}
	}
	var reason, message string
	switch phase {
	case corev1.PodSucceeded:
		reason = "PodCompleted"
	case corev1.PodFailed:
		reason = "PodFailed"
	default:
		reason = "ContainersNotReady"
		message = fmt.Sprintf("containers with unready status: %v", unready)
	}
	ready := len(unready) == 0
	initialized := p.state.initialized || len(p.initContainers) == 0
	return []corev1.PodCondition{
		p.setCondition(corev1.PodReadyToStartContainers, p.state.setUp && !p.state.finished, "", ""),
		p.setCondition(corev1.PodInitialized, initialized, "ContainersNotInitialized", ""),
		p.setCondition(corev1.ContainersReady, ready, reason, message),
		p.setCondition(corev1.PodReady, ready, reason, message),
	}
}

// setCondition records a condition's value and returns the condition. The reason and the message are used
// only if the value is false. The caller must hold p.state.mu.
func (p *pod) setCondition(conditionType corev1.PodConditionType, value bool, reason, message string) corev1.PodCondition {
	condition := corev1.PodCondition{Type: conditionType, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !value {
		condition.Status = corev1.ConditionFalse
		condition.Reason = reason
		condition.Message = message
	}
	if old := p.state.conditions[conditionType]; old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	p.state.conditions[conditionType] = condition
	return condition
}

// phase returns the pod's phase. The caller must hold p.state.mu.
func (p *pod) phase() corev1.PodPhase {
	neverRan := func(c *container) bool { return c.status.ContainerID == "" }
	didNotSucceed := func(c *container) bool {
		return c.status.State.Terminated == nil || c.status.State.Terminated.ExitCode != 0
	}
	switch {
	case p.state.finished && (p.state.deadlineExceeded || slices.ContainsFunc(p.mainContainers, didNotSucceed)):
		return corev1.PodFailed
	case p.state.finished:
		return corev1.PodSucceeded
	case slices.ContainsFunc(p.mainContainers, neverRan):
		return corev1.PodPending
	}
	return corev1.PodRunning
}
