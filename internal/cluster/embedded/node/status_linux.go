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

// state is what a pod's status is made from, besides its containers' statuses.
type state struct {
	// mu guards the containers' statuses and logs too.
	mu                                    sync.Mutex
	started                               metav1.Time
	setUp, initialized, expired, finished bool
	conditions                            map[corev1.PodConditionType]corev1.PodCondition

	// publishing keeps the writes in order.
	publishing sync.Mutex
	published  []byte
}

func (p *pod) update(change func()) {
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	change()
}

// publish returns when the API server has the current status.
func (p *pod) publish() {
	p.state.publishing.Lock()
	defer p.state.publishing.Unlock()
	patch, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{metav1.ObjectMeta{UID: p.UID}, p.status()})
	if err != nil || bytes.Equal(patch, p.state.published) {
		return
	}
	p.state.published = patch
	p.retry(func() error {
		_, err := p.nodes.client.CoreV1().Pods(p.Namespace).Patch(p.nodes.ctx, p.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

func (p *pod) status() corev1.PodStatus {
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	host := addresses[p.Spec.NodeName]
	status := corev1.PodStatus{Phase: p.phase(), StartTime: &p.state.started, HostIP: host, HostIPs: []corev1.HostIP{{IP: host}}}
	if p.state.setUp {
		status.PodIP, status.PodIPs = p.ip.String(), []corev1.PodIP{{IP: p.ip.String()}}
	}
	if p.state.expired {
		status.Reason, status.Message = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
	}
	var unready []string
	for _, c := range p.containers() {
		if c.init {
			status.InitContainerStatuses = append(status.InitContainerStatuses, *c.status.DeepCopy())
		} else {
			status.ContainerStatuses = append(status.ContainerStatuses, *c.status.DeepCopy())
		}
		if !c.status.Ready && (!c.init || c.isSidecar()) {
			unready = append(unready, c.Name)
		}
	}

	reason, message := "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	switch status.Phase {
	case corev1.PodSucceeded:
		reason, message = "PodCompleted", ""
	case corev1.PodFailed:
		reason, message = "PodFailed", ""
	}
	status.Conditions = []corev1.PodCondition{
		p.condition(corev1.PodReadyToStartContainers, p.state.setUp && !p.state.finished, "", ""),
		p.condition(corev1.PodInitialized, p.state.initialized || len(p.inits) == 0, "ContainersNotInitialized", ""),
		p.condition(corev1.ContainersReady, len(unready) == 0, reason, message),
		p.condition(corev1.PodReady, len(unready) == 0, reason, message),
	}
	return status
}

func (p *pod) condition(kind corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
	c := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
	if holds {
		c.Status, c.Reason, c.Message = corev1.ConditionTrue, "", ""
	}
	if old := p.state.conditions[kind]; old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	p.state.conditions[kind] = c
	return c
}

func (p *pod) phase() corev1.PodPhase {
	neverRan := func(c *container) bool { return c.status.ContainerID == "" }
	failed := func(c *container) bool {
		return c.status.State.Terminated == nil || c.status.State.Terminated.ExitCode != 0
	}
	switch {
	case p.state.finished && (p.state.expired || slices.ContainsFunc(p.mains, failed)):
		return corev1.PodFailed
	case p.state.finished:
		return corev1.PodSucceeded
	case slices.ContainsFunc(p.mains, neverRan):
		return corev1.PodPending
	}
	return corev1.PodRunning
}
