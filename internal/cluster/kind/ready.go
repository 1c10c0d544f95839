package kind

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// waitServicesScript exits once kube-proxy routes the Services of the API server and of DNS.
//
//go:embed wait-services.sh
var waitServicesScript string

// crashLoopRestarts is the number of restarts at which a system pod counts as crash-looping. One restart is normal, when
// the pod needs another that has not started yet.
const crashLoopRestarts = 2

// waitUntilUsable returns nil once pods, Services and PVCs work. It returns an error early if a system pod keeps
// crashing.
func (c *kindCluster) waitUntilUsable(ctx context.Context, client kubernetes.Interface) error {
	group, ctx := errgroup.WithContext(ctx)
	servicesRouted := make(chan struct{})
	group.Go(func() error {
		// A DNS endpoint is a running pod, so this also shows that the scheduler and the pod network work.
		if err := c.node.exec(ctx, nil, nil, "sh", "-c", waitServicesScript); err != nil {
			return fmt.Errorf("waiting for kube-proxy and CoreDNS: %w", err)
		}
		close(servicesRouted)
		return nil
	})
	group.Go(func() error {
		awaited := "kube-proxy and CoreDNS"
		err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			select {
			case <-servicesRouted:
				awaited = c.firstUnreadyPart(ctx, client)
			default:
			}
			return awaited == "", checkForCrashLoop(ctx, client)
		})
		if wait.Interrupted(err) {
			return fmt.Errorf("waiting for %s: %w", awaited, err)
		}
		return err
	})
	return group.Wait()
}

// firstUnreadyPart describes what the cluster is still waiting for, in words that follow "waiting for". It returns "" if
// the node has no taints and every Deployment has a ready replica.
func (c *kindCluster) firstUnreadyPart(ctx context.Context, client kubernetes.Interface) string {
	nodeObject, err := client.CoreV1().Nodes().Get(ctx, c.node.container(), metav1.GetOptions{})
	if err != nil || len(nodeObject.Spec.Taints) > 0 {
		return "the node to lose its taints"
	}
	deployments, err := client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return "the API server"
	}
	for _, deployment := range deployments.Items {
		if deployment.Status.ReadyReplicas == 0 && *deployment.Spec.Replicas > 0 {
			return deployment.Name
		}
	}
	return ""
}

// checkForCrashLoop returns an error if a container keeps crashing. The error has the last lines of the container's log.
func checkForCrashLoop(ctx context.Context, client kubernetes.Interface) error {
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil // If the API server stays unreachable, the caller's wait times out and says so.
	}
	for _, pod := range pods.Items {
		for _, status := range pod.Status.ContainerStatuses {
			if status.RestartCount < crashLoopRestarts || status.State.Running != nil {
				continue
			}
			options := &corev1.PodLogOptions{Container: status.Name, TailLines: new(int64(3))}
			log, _ := client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			return fmt.Errorf("the cluster's own pod %s keeps crashing:\n%s", pod.Name, lastLines(string(log), 3))
		}
	}
	return nil
}
