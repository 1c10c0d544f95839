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
		{
			name:    "a mode that the provisioner lacks",
			tell:    timedOut("ProvisioningFailed", "does not support block volume provisioning"),
			want:    noted,
			codes:   "not-ready",
			verdict: judge.Inconclusive,
			says:    lines{"provisioner refused it: does not support block"},
		},
		{
			name:    "a class that waits for a pod",
			tell:    timedOut("WaitForFirstConsumer", "waiting for first consumer"),
			want:    noted,
			codes:   "not-ready",
			verdict: judge.Inconclusive,
			says:    lines{"no pod mounts it"},
		},
		{
			name:    "a cloud's provisioner",
			tell:    timedOut("ExternalProvisioning", "Waiting for a volume to be created"),
			want:    noted,
			codes:   "not-ready",
			verdict: judge.Inconclusive,
			says:    lines{"no provisioner in this cluster"},
		},
		{
			name:  "a class that does not exist",
			tell:  timedOut("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`),
			want:  lines{"error install-failed PersistentVolumeClaim/data"},
			codes: "not-ready",
		},
		{
			name: "an install that failed before the claim could be bound",
			tell: func(s *story) {
				pending(s, "ExternalProvisioning", "Waiting for a volume to be created")
				s.fail(record.PhaseInstall, "a template is wrong")
			},
			want:  lines{"error install-failed Release/shop"},
			codes: "error",
		},
		{
			name: "an install that does not wait",
			tell: func(s *story) { pending(s, "WaitForFirstConsumer", "waiting for first consumer") },
		},
	})
}

func TestAnImageThatDidNotComeIsNotAlwaysWrong(t *testing.T) {
	pull := func(name, message, says string) tale {
		return tale{
			name:    name,
			verdict: judge.Inconclusive,
			want:    lines{"note uninstall-failed Job/cleanup"},
			says:    lines{says},
			tell: func(s *story) {
				pod := s.pod(stuck(s, "default", ""), "Pending")
				s.warn(pod, "Failed", `Failed to pull image "tools:1": `+message)
				s.warn(pod, "Failed", "Error: ImagePullBackOff")
			},
		}
	}
	tell(t, []tale{
		pull("a login", "pull access denied, repository does not exist or may require authorization: "+
			"server message: insufficient_scope", "wants a login"),
		pull("a platform", "no match for platform in manifest: not found",
			"not built for the node's platform. Load one that is with --load-image"),
		pull("an outage", "503 Service Unavailable - Server message: upstream: not found", "503 Service Unavailable"),
		{
			name:    "a lone manifest of another platform",
			verdict: judge.Inconclusive,
			says:    lines{"not built for the node's platform"},
			want:    lines{"note hook-failed Job/cleanup", "note hook-log Job/cleanup", "note uninstall-failed Job/cleanup"},
			codes:   "exited errors hook",
			tell: func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 255, "exec /bin/sh: exec format error")
			},
		},
	})
}

func TestAPodThatNeverStartedIsAGap(t *testing.T) {
	operated := func(s *story) *record.Object {
		owner := s.install(doc("example.com/v1", "Database", "db", "", ""), 2, 21)
		return s.pod(s.child(owner, record.LinkOwner, runner("StatefulSet", "db", "", "default", "serve", ""), 3, 22), "Pending")
	}
	tell(t, []tale{
		{
			name: "a plain Job",
			says: lines{"Job/seed never started."},
			tell: func(s *story) {
				s.pod(s.install(runner("Job", "seed", "", "default", "seed", ""), 3, 21), "Pending")
			},
		},
		{name: "an operator's", says: lines{"StatefulSet/db never started."}, tell: func(s *story) { operated(s) }},
		{
			name:    "an operator's, in an outage",
			verdict: judge.Inconclusive,
			says:    lines{"StatefulSet/db did not run"},
			tell: func(s *story) {
				s.warn(operated(s), "Failed", `Failed to pull image "tools:1": 429 Too Many Requests`)
			},
		},
	})
}

func TestGaps(t *testing.T) {
	simulate := func(s *story, pod *record.Object) {
		s.Environment.Cluster = "embedded"
		s.ran(pod, 0).Mode = record.ModeSimulated
	}
	tell(t, []tale{
		{
			name: "a simulated delete hook might have removed it",
			tell: func(s *story) {
				database(s, "")
				simulate(s, s.cleanup(rule(claims, "delete"), "clean", "Succeeded"))
			},
			want:    lines{"note " + staying},
			codes:   "claim-template",
			verdict: judge.Inconclusive,
		},
		{
			name: "it had no right to",
			tell: func(s *story) {
				database(s, "")
				simulate(s, s.cleanup(rule("secrets", "delete"), "clean", "Succeeded"))
			},
			want:  lines{"error " + staying},
			codes: "claim-template",
		},
		{
			name: "a simulated install hook",
			tell: func(s *story) {
				simulate(s, s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "default", "true", ""), 2, 4), "Succeeded"))
			},
			says: lines{"1 hook not run"},
		},
		{
			name: "a controller that the user chose to simulate",
			tell: func(s *story) { simulate(s, s.operator(rule("secrets", "create"))) },
			says: lines{"1 controller not run"},
		},
		{
			name: "a controller that nobody chose to simulate",
			tell: func(s *story) {
				simulate(s, s.operator(rule("secrets", "create")))
				s.Environment.FellBack = true
			},
			verdict: judge.Inconclusive,
		},
		{
			name: "a workload that only reads",
			tell: func(s *story) {
				simulate(s, s.operator(rule("secrets", "get")))
				s.Environment.FellBack = true
			},
			says: lines{"1 workload simulated"},
		},
		{
			name: "a finalizer whose controller was simulated",
			tell: func(s *story) {
				simulate(s, s.operator(rule("secrets", "patch")))
				s.install(core("Secret", "token", "", held("example.com/revoke")), 2, 21).Gone = at(never)
			},
			want:    lines{"note stuck-finalizer Secret/token"},
			codes:   "held",
			verdict: judge.Inconclusive,
		},
		{
			name: "a delete hook's log is lost",
			tell: func(s *story) {
				s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0).LogLost = "the pod is gone"
			},
			verdict: judge.Inconclusive,
		},
		{
			name: "the node's disk is too full for a hook to start",
			tell: func(s *story) {
				s.warn(s.cleanup(rule("pods", "get"), "true", "Pending"), "Failed",
					"Error: failed to create containerd container: no space left on device")
				s.fail(record.PhaseUninstall, "timed out waiting for the condition")
			},
			want:    lines{"note hook-failed Job/cleanup", "note uninstall-failed Job/cleanup"},
			codes:   "cannot-start hook",
			verdict: judge.Inconclusive,
			says:    lines{"ran out of room"},
		},
		{
			name: "or to finish",
			tell: func(s *story) {
				s.ran(s.cleanup(rule("pods", "get"), "true", "Failed"), 1,
					"bash: cannot create temp file for here-document: No space left on device")
				s.fail(record.PhaseUninstall, "job cleanup failed")
			},
			want:    lines{"note hook-failed Job/cleanup", "note hook-log Job/cleanup", "note uninstall-failed Job/cleanup"},
			codes:   "exited errors hook",
			verdict: judge.Inconclusive,
			says:    lines{"ran out of room"},
		},
		{
			name: "a log that only says so is not believed",
			tell: func(s *story) {
				s.Environment.Capabilities.Known = true
				s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "error: write /cache/x: no space left on device")
			},
			want:  lines{"error hook-log Job/cleanup"},
			codes: "errors",
		},
		{
			name: "a log names a toleration",
			tell: func(s *story) {
				s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "key: node.kubernetes.io/disk-pressure", "error: it broke")
			},
			want:  lines{"error hook-log Job/cleanup"},
			codes: "errors",
		},
		{
			name: "one node was short of room, and nothing failed",
			tell: func(s *story) {
				s.warn(s.cleanup(rule("pods", "get"), "true", "Succeeded"), "FailedScheduling",
					"1 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }")
			},
			says: lines{"ran out of room"},
		},
		{
			name:    "a probe of a later release",
			tell:    func(s *story) { s.probe("newfangled", func(*story) {}) },
			verdict: judge.Inconclusive,
			says:    lines{"In the newfangled probe: "},
		},
		{
			name: "a log is cut",
			tell: func(s *story) {
				s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "…").Log[0].Cut = 1 << 20
			},
			says: lines{"1 log cut"},
		},
		{
			name: "a webhook on embedded",
			tell: func(s *story) {
				s.Environment.Cluster = "embedded"
				s.install(webhook("", "tenant", "Fail"), 2, 21)
			},
			says: lines{"1 webhook not called"},
		},
		{
			name: "a selector matched nothing",
			tell: func(s *story) {
				s.ask(s.cleanup(rule(claims, "list, delete"), "clean", "Succeeded"), 23, 200, "list",
					"PersistentVolumeClaim").Selector = "release=shop"
			},
			says: lines{"Add an afterInstall PersistentVolumeClaim with the labels {release: shop}."},
		},
		{
			name: "a selector matched nothing, and the hook could not have deleted it",
			tell: func(s *story) {
				s.ask(s.cleanup(rule(claims, "list"), "kubectl delete pvc -l a=b", "Succeeded"), 23, 200, "list",
					"PersistentVolumeClaim").Selector = "a=b"
			},
			says: lines{"1 selector not exercised"},
		},
		{
			name: "a role is emptied during the uninstall",
			tell: func(s *story) {
				simulate(s, s.operator(rule("secrets", "create")))
				role := s.objects[1]
				role.Before = role.State
				set(role, "rules: []")
			},
			says: lines{"1 controller not run"},
		},
		{
			name: "a workload waits for what a simulated hook would make",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, "context deadline exceeded")
				s.rights("setup", hook("pre-install", -1), rule("secrets", "create"), 1.5, 4)
				simulate(s, s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "setup", "true", ""), 2, 4), "Succeeded"))
				pod := s.pod(s.install(runner("Deployment", "shop", "", "default", "serve", "volumes: [{secret: {secretName: tls}}]"), 5,
					21), "Pending")
				s.warn(pod, "FailedMount", `secret "tls" not found`)
			},
			want:    lines{"note install-failed Deployment/shop"},
			codes:   "not-ready",
			verdict: judge.Inconclusive,
			says:    lines{"Deployment/shop never started: it needs Secret/tls"},
		},
		{
			name: "afterInstall failed",
			tell: func(s *story) {
				s.Phases = append(s.Phases, record.Phase{Name: record.PhaseAfterInstall, Start: at(11), End: at(12),
					Error: "Service/shop never came"})
			},
			verdict: judge.Inconclusive,
		},
	})
}

func TestAJobThatWaitsForWhatAnAbsentOperatorMakes(t *testing.T) {
	waits := func(code int) func(*story) {
		return func(s *story) {
			s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", ""),
				never, record.Actor{})
			s.install(doc("example.com/v1", "Widget", "shop", "", ""), 2, 21)
			s.rights("join", "", rule("secrets", "get"), 2, 21)
			s.ask(s.pod(s.install(runner("Job", "join", "", "join", "poll", ""), 3, 21), "Running"), 4, code, "get", "Secret/shop-ca")
			s.fail(record.PhaseInstall, "resource Job/tenant/join not ready")
		}
	}
	tell(t, []tale{
		{
			name:    "it asks in vain",
			tell:    waits(404),
			want:    []string{"note install-failed Job/join"},
			codes:   "not-ready",
			says:    []string{"waited for the operator of widgets.example.com", "requires: [{chart:"},
			verdict: judge.Inconclusive,
		},
		{name: "it has what it asks for", tell: waits(200), want: []string{"error install-failed Job/join"}, codes: "not-ready"},
	})
}
