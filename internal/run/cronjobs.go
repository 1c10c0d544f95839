package run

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
	"github.com/lifecycle/lifecycle/pkg/record"
)

// cronJobPatience bounds the wait for CronJobs that go on working.
const cronJobPatience = 30 * time.Second

// runCronJobs starts each of the release's CronJobs once, as "kubectl create job --from" does.
func runCronJobs(ctx context.Context, l *lifecycle) error {
	cronJobs := slices.DeleteFunc(slices.Clone(l.session.View().Objects), func(o *observe.Object) bool {
		return !o.Is(kube.CronJob) || o.Party != record.PartyRelease || !o.Survived()
	})
	if !l.cluster.disposable() { // its work may reach what is not the run's
		for _, o := range cronJobs {
			l.log.addGap(record.Gap{Kind: record.GapNotProvoked, Object: o.Ref, Message: o.String() + " was not started, since the cluster is not the run's own."})
		}
		return nil
	}
	if len(cronJobs) == 0 {
		return nil
	}
	// With no party of its own, a Job takes that of its owner.
	client, err := dynamic.NewForConfig(l.session.Config(record.Actor{User: record.UserHarness}))
	if err != nil {
		return err
	}
	l.log.phase(record.Phase{Name: record.PhaseCronJobs}, func(*record.Phase) error {
		var started []string
		for _, o := range cronJobs {
			job, err := jobOf(o.Live)
			if err == nil {
				job, err = client.Resource(batchv1.SchemeGroupVersion.WithResource("jobs")).Namespace(o.Namespace).Create(ctx, job, metav1.CreateOptions{})
			}
			if err != nil {
				l.log.addGap(record.Gap{Kind: record.GapNotProvoked, Object: o.Ref, Message: fmt.Sprintf("%s could not be started: %v", o, err)})
			} else {
				started = append(started, string(job.GetUID()))
			}
		}
		tell := l.log.teller()
		l.session.await(ctx, cronJobPatience, func(v *observe.View) bool {
			tell("the CronJobs' Jobs to end")
			return !slices.ContainsFunc(started, func(uid string) bool { return v.ByUID(uid) == nil || !stall.Over(v, v.ByUID(uid)) })
		})
		return nil
	})
	return nil
}

func jobOf(cronJob *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	template, _, err := unstructured.NestedMap(cronJob.Object, "spec", "jobTemplate")
	if err != nil {
		return nil, err
	}
	job := &unstructured.Unstructured{Object: template}
	job.SetGroupVersionKind(kube.Job.WithVersion("v1"))
	job.SetName(cronJob.GetName() + "-once")
	job.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: cronJob.GetAPIVersion(), Kind: cronJob.GetKind(), Name: cronJob.GetName(), UID: cronJob.GetUID()}})
	unstructured.RemoveNestedField(job.Object, "spec", "ttlSecondsAfterFinished") // its log is wanted
	return job, tryOnce(job.Object)
}

// tryOnce has a Job fail with its first pod.
func tryOnce(job map[string]any) error {
	return errors.Join(
		unstructured.SetNestedField(job, int64(0), "spec", "backoffLimit"),
		unstructured.SetNestedField(job, string(corev1.RestartPolicyNever), "spec", "template", "spec", "restartPolicy"),
	)
}
