package install

import (
	"context"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// acceptExpiredJobs makes Helm wait as Flux does, for which a Job with ttlSecondsAfterFinished is done once it is gone.
// Helm's own watcher wants to see all objects ready at one moment.
func acceptExpiredJobs(ctx context.Context, config *action.Configuration) {
	config.KubeClient = fluxClient{config.KubeClient.(*helmkube.Client), ctx}
}

type fluxClient struct {
	*helmkube.Client
	ctx context.Context
}

// GetWaiterWithOptions implements helmkube.InterfaceWaitOptions.
func (c fluxClient) GetWaiterWithOptions(
	strategy helmkube.WaitStrategy, options ...helmkube.WaitOption,
) (helmkube.Waiter, error) {
	waiter, err := c.Client.GetWaiterWithOptions(strategy, options...)
	if err != nil || strategy != helmkube.StatusWatcherStrategy {
		return waiter, err
	}
	return fluxWaiter{waiter, c.ctx}, nil
}

type fluxWaiter struct {
	helmkube.Waiter
	ctx context.Context
}

// Wait implements helmkube.Waiter.
func (w fluxWaiter) Wait(resources helmkube.ResourceList, timeout time.Duration) error {
	return w.Waiter.Wait(resources.Difference(resources.Filter(expires)), timeout)
}

// WaitWithJobs implements helmkube.Waiter.
func (w fluxWaiter) WaitWithJobs(resources helmkube.ResourceList, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	jobs := resources.Filter(expires)
	for _, job := range jobs {
		err := wait.PollUntilContextTimeout(w.ctx, pollInterval, time.Until(deadline), true, func(context.Context) (bool, error) {
			return hasEnded(job)
		})
		if err != nil {
			return fmt.Errorf("resource Job/%s/%s not ready: %w", job.Namespace, job.Name, err)
		}
	}
	return w.Waiter.WaitWithJobs(resources.Difference(jobs), max(time.Until(deadline), time.Second))
}

// expires reports whether an object is a Job that is deleted some time after it has ended.
func expires(info *resource.Info) bool {
	u, ok := info.Object.(*unstructured.Unstructured)
	return ok && kube.ObjectKind(u) == kube.Job && kube.As[batchv1.Job](u).Spec.TTLSecondsAfterFinished != nil
}

// hasEnded reports whether a Job is complete or gone. It returns an error if the Job has failed.
func hasEnded(job *resource.Info) (bool, error) {
	live, err := resource.NewHelper(job.Client, job.Mapping).Get(job.Namespace, job.Name)
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	for _, condition := range kube.As[batchv1.Job](live.(*unstructured.Unstructured)).Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return true, nil
		case condition.Type == batchv1.JobFailed:
			return false, fmt.Errorf("it has failed: %s", condition.Message)
		}
	}
	return false, nil
}
