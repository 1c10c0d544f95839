package provoke

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// cronJobTimeout bounds the wait for the Jobs of CronJobs, which may be meant to run for long.
const cronJobTimeout = 30 * time.Second

// CronJobs starts each of the release's CronJobs once, as "kubectl create job --from" does.
var CronJobs = Provocation{
	Name:      "CronJobs",
	Needs:     guard.DisposableCluster, // a CronJob may act on objects that the lifecycle did not create
	IfRefused: cronJobsNotStarted,
	Step:      runCronJobs,
}

func cronJobsOf(view *observe.View) []*observe.Object {
	return slices.DeleteFunc(slices.Clone(view.Objects), func(o *observe.Object) bool {
		return !o.Is(kube.CronJob) || o.Party != record.PartyRelease || !o.Survived()
	})
}

func cronJobsNotStarted(l Lifecycle) []record.Gap {
	var gaps []record.Gap
	for _, o := range cronJobsOf(l.Session().View()) {
		message := o.String() + " was not started, since the cluster is not the run's own."
		gaps = append(gaps, record.Gap{Kind: record.GapNotProvoked, Object: o.Ref, Message: message})
	}
	return gaps
}

func runCronJobs(ctx context.Context, l Lifecycle) error {
	s := l.Session()
	cronJobs := cronJobsOf(s.View())
	if len(cronJobs) == 0 {
		return nil
	}
	// The client has no party, so each Job gets the party of the CronJob that owns it.
	client, err := s.ClientAs(record.Actor{User: record.UserHarness})
	if err != nil {
		return err
	}
	s.Log.RunPhase(record.Phase{Name: record.PhaseCronJobs}, func(*record.Phase) error {
		var started []string
		for _, o := range cronJobs {
			job, err := createJobFrom(ctx, client, o.Live)
			if err != nil {
				message := fmt.Sprintf("%s could not be started: %v", o, err)
				s.Log.AddGap(record.Gap{Kind: record.GapNotProvoked, Object: o.Ref, Message: message})
				continue
			}
			started = append(started, string(job.GetUID()))
		}
		waitingFor := s.Log.WaitReporter()
		s.Await(ctx, cronJobTimeout, func(view *observe.View) bool {
			waitingFor("the CronJobs' Jobs to end")
			unfinished := func(uid string) bool { return view.ByUID(uid) == nil || !stall.JobIsOver(view, view.ByUID(uid)) }
			return !slices.ContainsFunc(started, unfinished)
		})
		return nil
	})
	return nil
}

func createJobFrom(
	ctx context.Context, client dynamic.Interface, cronJob *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	template, _, err := unstructured.NestedMap(cronJob.Object, "spec", "jobTemplate")
	if err != nil {
		return nil, err
	}
	job := &unstructured.Unstructured{Object: template}
	job.SetGroupVersionKind(kube.Job.WithVersion("v1"))
	job.SetName(cronJob.GetName() + "-once")
	job.SetOwnerReferences([]metav1.OwnerReference{{
		APIVersion: cronJob.GetAPIVersion(), Kind: cronJob.GetKind(), Name: cronJob.GetName(), UID: cronJob.GetUID(),
	}})
	unstructured.RemoveNestedField(job.Object, "spec", "ttlSecondsAfterFinished") // its log must be read first
	if err := DisableRetries(job); err != nil {
		return nil, err
	}
	jobs := client.Resource(batchv1.SchemeGroupVersion.WithResource("jobs")).Namespace(cronJob.GetNamespace())
	return jobs.Create(ctx, job, metav1.CreateOptions{})
}

// DisableRetries makes a Job fail when its first pod does.
func DisableRetries(job *unstructured.Unstructured) error {
	return errors.Join(
		unstructured.SetNestedField(job.Object, int64(0), "spec", "backoffLimit"),
		unstructured.SetNestedField(job.Object, string(corev1.RestartPolicyNever), "spec", "template", "spec", "restartPolicy"),
	)
}
