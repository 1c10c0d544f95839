package node

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// podSelector selects the pods in a namespace that use an image. An empty field matches any pod.
type podSelector struct {
	namespace, image string
	// onlyControllers narrows the selection to the pods that may write to the cluster.
	onlyControllers bool
}

// RunWorkloads adds delta to the number of callers who want long-running pods to really run, instead of being simulated.
// It applies to one namespace, or to all if that is empty. If images are given, it applies only to pods that use one.
// It does not affect pods that have already started.
func (n *Nodes) RunWorkloads(namespace string, images []string, delta int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, image := range images {
		n.runRequests[podSelector{namespace: namespace, image: cluster.CanonicalImage(image)}] += delta
	}
	if len(images) == 0 {
		n.runRequests[podSelector{namespace: namespace}] += delta
	}
}

// RunControllers is like RunWorkloads for the pods that may write to the cluster. Those that cannot run stay simulated.
func (n *Nodes) RunControllers(namespace string, delta int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.runRequests[podSelector{namespace: namespace, onlyControllers: true}] += delta
}

// runsControllersIn reports whether a caller of RunControllers covers a namespace. The caller must hold n.mu.
func (n *Nodes) runsControllersIn(namespace string) bool {
	everywhere := podSelector{onlyControllers: true}
	return n.runRequests[everywhere] > 0 || n.runRequests[podSelector{namespace: namespace, onlyControllers: true}] > 0
}

// isRequestedToRun reports whether a caller of RunWorkloads wants the pod to really run. The caller must hold n.mu.
func (n *Nodes) isRequestedToRun(pod *corev1.Pod) bool {
	for _, namespace := range []string{"", pod.Namespace} {
		if n.runRequests[podSelector{namespace: namespace}] > 0 {
			return true
		}
		for _, c := range pod.Spec.Containers {
			if n.runRequests[podSelector{namespace: namespace, image: cluster.CanonicalImage(c.Image)}] > 0 {
				return true
			}
		}
	}
	return false
}

// isMeantToFinish reports whether a pod is a Helm hook, or has a restart policy that lets it finish, as a Job's pod has.
func isMeantToFinish(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || pod.Annotations["helm.sh/hook"] != ""
}
