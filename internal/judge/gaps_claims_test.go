package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestUnboundClaims(t *testing.T) {
	pending := func(s *story, reason, message string) *record.Object {
		claim := s.install(core("PersistentVolumeClaim", "data", "", ""), 2, 21)
		set(claim, "status: {phase: Pending}")
		s.warn(claim, reason, message)
		return claim
	}
	timedOut := func(reason, message string) func(*story) {
		return func(s *story) {
			pending(s, reason, message)
			s.fail(record.PhaseInstall, "context deadline exceeded")
		}
	}
	noted := lines{"note install-failed PersistentVolumeClaim/data"}
	tell(t, []tale{
		{name: "a mode that the provisioner lacks", tell: timedOut("ProvisioningFailed", "does not support block volume provisioning"),
			want: noted, verdict: judge.Inconclusive, says: lines{"provisioner refused it: does not support block"}},
		{name: "a class that waits for a pod", tell: timedOut("WaitForFirstConsumer", "waiting for first consumer"),
			want: noted, verdict: judge.Inconclusive, says: lines{"no pod mounts it"}},
		{name: "a cloud's provisioner", tell: timedOut("ExternalProvisioning", "Waiting for a volume to be created"),
			want: noted, verdict: judge.Inconclusive, says: lines{"no provisioner in this cluster"}},
		{name: "a class that does not exist", tell: timedOut("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`),
			want: lines{"error install-failed PersistentVolumeClaim/data"}},
		{name: "an install that failed before the claim could be bound", tell: func(s *story) {
			pending(s, "ExternalProvisioning", "Waiting for a volume to be created")
			s.fail(record.PhaseInstall, "a template is wrong")
		}, want: lines{"error install-failed Release/shop"}},
		{name: "an install that does not wait", tell: func(s *story) { pending(s, "WaitForFirstConsumer", "waiting for first consumer") }},
	})
}
