package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestPhasesFailed(t *testing.T) {
	tell(t, []tale{
		{
			name: "a crash loop",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, "context deadline exceeded")
				pod := s.operator(rule("pods", "get"))
				s.ask(pod, 3.5, 403, "list", "Secret")
				s.ran(pod, 1, "error: cannot sync")
			},
			want:  lines{"error rbac-denied Deployment/operator", "error install-failed Deployment/operator"},
			codes: "missing-rule not-ready",
			says:  lines{"keeps crashing", "it said: error: cannot sync"},
		},
		{
			name: "a refused object",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, `1 error occurred: Service "shop" is invalid: spec.ports: Required value`)
				s.render(core("Service", "shop", "", ""))
				s.Requests = append(s.Requests,
					record.Request{At: at(2), By: helm, Verb: "create", Resource: "services", Namespace: "tenant", Name: "shop", Code: 422,
						Message: `Service "shop" is invalid: spec.ports: Required value`})
			},
			want:  lines{"error install-failed Service/shop"},
			codes: "refused",
		},
		{
			name: "nothing to uninstall",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, `no matches for kind "Widget"`)
				s.fail(record.PhaseUninstall, "uninstall: Release not loaded: shop: release: not found")
			},
			want:  lines{"error install-failed Release/shop"},
			codes: "error",
			says:  lines{"crds/"},
		},
		{
			name:  "the chart's own webhook",
			tell:  func(s *story) { s.fail(record.PhaseInstall, "failed calling webhook: dial tcp: connection refused") },
			want:  lines{"error install-failed Release/shop"},
			codes: "error",
		},
		{
			name: "a failed pre-delete hook leaves everything",
			tell: func(s *story) {
				s.fail(record.PhaseUninstall, "job failed")
				s.install(core("ConfigMap", "settings", "", ""), 2, never)
				s.ran(s.pod(s.install(runner("Job", "cleanup", hook("pre-delete", 0), "default", "false", ""), 22, never), "Failed"), 1)
			},
			want:  append(failing("hook-failed"), "warning leftover-hook Job/cleanup"),
			codes: "exited hook after-failure",
			says:  lines{"Nothing was removed."},
		},
		{
			name: "the cluster's own failure",
			tell: func(s *story) {
				s.fail(record.PhaseUninstall, "etcdserver: request timed out")
			},
			want:    lines{"note uninstall-failed Release/shop"},
			codes:   "error",
			verdict: judge.Inconclusive,
		},
		{
			name: "too few nodes",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, "context deadline exceeded")
				s.warn(s.operator(rule("pods", "get")), "FailedScheduling",
					"1 node(s) didn't match pod anti-affinity rules. preemption: none")
			},
			want:    lines{"note install-failed Deployment/operator"},
			codes:   "not-ready",
			verdict: judge.Inconclusive,
			says:    lines{"too small"},
		},
		{
			name: "a workload's image cannot be had",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, "context deadline exceeded")
				s.warn(s.operator(rule("pods", "get")), "ErrImageNeverPull", "not present with pull policy of Never")
			},
			want:    lines{"note install-failed Deployment/operator"},
			codes:   "not-ready",
			verdict: judge.Inconclusive,
		},
	})
}

func TestCronJobFailed(t *testing.T) {
	podOfCronJob := func(s *story, podSpec, phase string) *record.Object {
		cronJob := s.install(doc("batch/v1", "CronJob", "backup", "", ""), 2, 21)
		return s.pod(s.child(cronJob, record.LinkOwner, runner("Job", "backup-1", "", "default", "backup", podSpec), 11, 21), phase)
	}
	tell(t, []tale{
		{
			name:  "it exits with an error",
			tell:  func(s *story) { s.ran(podOfCronJob(s, "", "Failed"), 2, "error: no bucket") },
			want:  lines{"warning cronjob-failed CronJob/backup"},
			codes: "exited",
			says:  lines{"it said: error: no bucket"},
		},
		{
			name:  "it cannot start",
			tell:  func(s *story) { s.warn(podOfCronJob(s, "", "Pending"), "Failed", "the image runs as root") },
			want:  lines{"error cronjob-failed CronJob/backup"},
			codes: "cannot-start",
		},
		{
			name: "it lacks a Secret of the user's",
			tell: func(s *story) {
				s.warn(podOfCronJob(s, "volumes: [{secret: {secretName: s3}}]", "Pending"), "FailedMount", `secret "s3" not found`)
			},
			want:  lines{"warning cronjob-failed CronJob/backup"},
			codes: "cannot-start",
			says:  lines{"It needs Secret/s3"},
		},
		{
			name: "its PVC is not bound",
			tell: func(s *story) {
				const message = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."
				s.warn(podOfCronJob(s, "", "Pending"), "FailedScheduling", message)
			},
			want:  lines{"error cronjob-failed CronJob/backup"},
			says:  lines{"a PVC that exists and can be bound"},
			omits: lines{"node selector"},
		},
		{
			name: "its image is not at hand",
			tell: func(s *story) {
				s.warn(podOfCronJob(s, "", "Pending"), "ErrImageNeverPull", "not present with pull policy of Never")
			},
			says: lines{"1 CronJob not run"},
		},
	})
}
