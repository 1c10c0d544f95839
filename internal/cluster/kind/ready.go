package kind

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

//go:embed wait-services.sh
var waitServicesScript string

// crashLimit is how often a pod of the cluster's own may restart, for want of another that is yet to start.
const crashLimit = 2

// waitUntilUsable returns once pods, Services and claims work, or a part of the cluster keeps crashing.
func (c *kindCluster) waitUntilUsable(ctx context.Context, client kubernetes.Interface) error {
	group, ctx := errgroup.WithContext(ctx)
	routed := make(chan struct{})
	group.Go(func() error {
		// A DNS endpoint is a running pod, so this also proves the scheduler and the pod network.
		if err := c.node.exec(ctx, nil, nil, "sh", "-c", waitServicesScript); err != nil {
			return fmt.Errorf("waiting for kube-proxy and CoreDNS: %w", err)
		}
		close(routed)
		return nil
	})
	group.Go(func() error {
		awaited := "kube-proxy and CoreDNS"
		err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			select {
			case <-routed:
				awaited = c.unready(ctx, client)
			default:
			}
			return awaited == "", crashing(ctx, client)
		})
		if wait.Interrupted(err) {
			return fmt.Errorf("waiting for %s: %w", awaited, err)
		}
		return err
	})
	return group.Wait()
}

// unready names a part of the cluster that does not serve yet, or returns "".
func (c *kindCluster) unready(ctx context.Context, client kubernetes.Interface) string {
	if self, err := client.CoreV1().Nodes().Get(ctx, c.node.container(), metav1.GetOptions{}); err != nil || len(self.Spec.Taints) > 0 {
		return "the node to lose its taints"
	}
	all, err := client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return "the API server"
	}
	if i := slices.IndexFunc(all.Items, func(d appsv1.Deployment) bool { return d.Status.ReadyReplicas == 0 && *d.Spec.Replicas > 0 }); i >= 0 {
		return all.Items[i].Name
	}
	return ""
}

// crashing returns the last words of a container that keeps crashing, or nil.
func crashing(ctx context.Context, client kubernetes.Interface) error {
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil // the API server's silence ends the wait in its own way
	}
	for _, pod := range pods.Items {
		for _, status := range pod.Status.ContainerStatuses {
			if status.RestartCount < crashLimit || status.State.Running != nil {
				continue
			}
			log, _ := client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: status.Name, TailLines: new(int64(3))}).DoRaw(ctx)
			return fmt.Errorf("the cluster's own pod %s keeps crashing:\n%s", pod.Name, lastLines(string(log), 3))
		}
	}
	return nil
}
