package index

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Obstacles returns the obstacles of an object, of what it owns and of the PVCs made from its claim templates.
// It reads Events as well as statuses, because deleting a pod wipes its status.
func (o *Object) Obstacles() []diagnose.Obstacle {
	var obstacles []diagnose.Obstacle
	for _, event := range o.Events {
		if obstacle, found := diagnose.Event(event); found {
			obstacles = append(obstacles, obstacle)
		}
	}
	if o.Is(kube.Pod) {
		for _, state := range []json.RawMessage{o.Before, o.State} {
			obstacles = append(obstacles, diagnose.PodStatus(&kube.Decode[corev1.Pod](state).Status, o.Created.At)...)
		}
	}
	for _, child := range o.Children {
		if child.Link == record.LinkOwner || child.Link == record.LinkClaimTemplate {
			obstacles = append(obstacles, child.Obstacles()...)
		}
	}
	return obstacles
}

// ImageObstacle returns the most informative obstacle about an image that one of the object's pods never got.
func (o *Object) ImageObstacle() (diagnose.Obstacle, bool) {
	var best diagnose.Obstacle
	for _, pod := range o.Pods() {
		if obstacle, found := pod.wrongPlatform(); found {
			return obstacle, true
		}
		if pod.allContainersStarted() {
			continue
		}
		for _, obstacle := range pod.Obstacles() {
			if obstacle.WrongImage() {
				return obstacle, true
			}
			if obstacle.AboutImage() && compareDetail(obstacle, best) >= 0 {
				best = obstacle
			}
		}
	}
	return best, best.AboutImage()
}

// compareDetail orders image obstacles by how much they tell: a known cause comes after an unknown one,
// and a longer message after a shorter one.
func compareDetail(a, b diagnose.Obstacle) int {
	return cmp.Or(cmp.Compare(a.PullFault(), b.PullFault()), cmp.Compare(len(a.Message), len(b.Message)))
}

func (o *Object) wrongPlatform() (diagnose.Obstacle, bool) {
	for _, container := range o.Containers {
		if obstacle, found := diagnose.WrongPlatform(o.PodSpec(), container.Container); found {
			return obstacle, true
		}
	}
	return diagnose.Obstacle{}, false
}

func (o *Object) allContainersStarted() bool {
	started := map[string]bool{}
	for _, container := range o.Containers {
		started[container.Name] = true
	}
	spec := o.PodSpec()
	return len(started) > 0 && len(started) >= len(spec.Containers)+len(spec.InitContainers)
}

// NoSuitableNode returns why one of the object's pods was never scheduled, if a larger or a different cluster
// would have had a node for it.
func (o *Object) NoSuitableNode() (diagnose.Obstacle, bool) {
	for _, pod := range o.Pods() {
		if len(pod.Containers) > 0 || pod.PodSpec().NodeName != "" {
			continue
		}
		obstacles := pod.Obstacles()
		if i := slices.IndexFunc(obstacles, diagnose.Obstacle.NoNodeFits); i >= 0 {
			return obstacles[i], true
		}
	}
	return diagnose.Obstacle{}, false
}

// MissingDependency returns a ServiceAccount, ConfigMap, Secret or PVC that a workload's pods need,
// and that was neither rendered nor ever created. It returns nil if there is none.
func (rel *Release) MissingDependency(workload *Object) *record.Ref {
	neverExisted := func(ref record.Ref) bool { return len(rel.Objects.AllNamed(ref)) == 0 && rel.Manifests.Get(ref) == nil }
	// Without its ServiceAccount, a pod is not even created.
	if workload.PodSpec() != nil && len(workload.Pods()) == 0 {
		serviceAccount := workload.ServiceAccount()
		if serviceAccount.Name != kube.DefaultServiceAccount && neverExisted(serviceAccount) {
			return &serviceAccount
		}
	}
	for _, pod := range workload.Pods() {
		for _, dependency := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			if !dependency.Optional && !dependency.PullSecret && neverExisted(dependency.Ref) {
				return &dependency.Ref
			}
		}
	}
	return nil
}
