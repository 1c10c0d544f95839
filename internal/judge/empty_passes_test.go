package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAReleaseThatInstallsNothing(t *testing.T) {
	renders := func(texts ...string) func(*story) {
		return func(s *story) {
			s.rendersNothing = true
			for _, text := range texts {
				s.render(text)
			}
		}
	}
	job := func(event string) string { return runner("Job", "task", hook(event, 0), "default", "true", "") }
	onlyHooks := lines{"it renders only hooks that do not run"}
	tell(t, []tale{
		{name: "no objects", tell: renders(), verdict: judge.Inconclusive, says: lines{"it renders no objects", "nothing installed"}},
		{name: "only a test", tell: renders(job("test")), verdict: judge.Inconclusive, says: onlyHooks},
		{name: "only an upgrade hook", tell: renders(job("pre-upgrade")), verdict: judge.Inconclusive, says: onlyHooks},
		{
			name: "only a hook that is turned off",
			tell: func(s *story) {
				renders(job("pre-delete"))(s)
				s.Release.UninstallHooksOff = true
			},
			verdict: judge.Inconclusive,
			says:    onlyHooks,
		},
		{
			name: "the scenario allows it",
			tell: func(s *story) {
				renders()(s)
				s.Policy.Allow = []record.Rule{{Gap: "nothing-installed", Reason: "It is off."}}
			},
			says: lines{"(allowed: It is off.)"},
		},
		{name: "a delete hook is something", tell: renders(job("post-delete")), omits: lines{"installed nothing"}},
		{
			name: "a failed install has its own finding",
			tell: func(s *story) {
				renders()(s)
				s.fail(record.PhaseInstall, "a template is wrong")
			},
			want:  lines{"error install-failed Release/shop"},
			codes: "error",
			omits: lines{"installed nothing"},
		},
	})
}

func TestAWorkloadThatGotNoPod(t *testing.T) {
	installs := func(kind, moreSpec string) func(*story) {
		return func(s *story) { s.install(runner(kind, "app", "", "default", "serve", "")+moreSpec, 2, 21) }
	}
	const notRun = "1 workload not run"
	tell(t, []tale{
		{name: "a DaemonSet", tell: installs("DaemonSet", ""), says: lines{"DaemonSet/app got no pod, since no node", notRun}},
		{name: "no replicas", tell: installs("StatefulSet", "  replicas: 0\n"), says: lines{"scaled to zero", notRun}},
		{name: "a suspended Job", tell: installs("Job", "  suspend: true\n"), says: lines{"Job/app got no pod", "suspended", notRun}},
		{
			name: "refused, in an install that does not wait",
			tell: func(s *story) {
				installs("Deployment", "")(s)
				s.warn(s.objects[0], "FailedCreate", `pods "app" is forbidden: exceeded quota`)
			},
			says: lines{"exceeded quota", notRun},
		},
		{
			name: "a DaemonSet that is a hook",
			tell: func(s *story) {
				s.install(runner("DaemonSet", "app", "helm.sh/hook: post-install", "default", "serve", ""), 2, 21)
			},
			says: lines{"DaemonSet/app got no pod", notRun},
		},
		{
			name: "a DaemonSet with a pod",
			tell: func(s *story) {
				installs("DaemonSet", "")(s)
				s.pod(s.objects[0], "Running")
			},
			omits: lines{"no pod", notRun},
		},
	})
}

func TestAProbeThatProvokedNothing(t *testing.T) {
	tell(t, []tale{
		{
			name: "the upgrade before a rollback fails",
			tell: inProbe(record.ProbeRollback, func(s *story) {
				s.upgrade()
				s.fail(record.PhaseUpgrade, "pre-upgrade hooks failed")
				s.ran(s.pod(s.install(runner("Job", "migrate", hook("pre-upgrade", 0), "default", "false", ""), 12, 14), "Failed"), 1)
			}),
			want:  lines{"error hook-failed Job/migrate", "error install-failed Job/migrate"},
			codes: "exited hook",
			says:  lines{"The upgrade failed because this hook exited 1.", "In the rollback probe: The rollback step was never tried."},
		},
		{
			name: "the uninstall before a quick reinstall fails",
			tell: inProbe(record.ProbeQuickReinstall, func(s *story) {
				s.fail(record.PhaseUninstall, "a hook failed")
				s.reinstall("shop", "")
			}),
			verdict: judge.Inconclusive,
			says:    lines{"In the quick-reinstall probe: The uninstall step failed", "1 probe not completed"},
		},
		{
			name: "the install before an upgrade fails",
			tell: inProbe(record.ProbeUpgrade, func(s *story) {
				s.fail(record.PhaseInstall, "the old version is wrong")
			}),
			verdict: judge.Inconclusive,
			says:    lines{"The install step failed: the old version is wrong."},
		},
		{
			name: "the uninstall beside a neighbour fails",
			tell: inProbe(record.ProbeNeighbour, func(s *story) {
				s.fail(record.PhaseUninstall, "a hook failed")
			}),
			says: lines{"1 probe not completed"},
		},
		{name: "nothing could be made to fail", tell: inProbe(record.ProbeRetry, func(*story) {}), says: lines{"provoked nothing"}},
		{
			name: "a whole rollback",
			tell: inProbe(record.ProbeRollback, func(s *story) {
				s.upgrade()
				s.addPhase(record.Phase{Name: record.PhaseRollback, Start: at(16), End: at(18)})
			}),
			omits: lines{"probe"},
		},
	})
}

func TestAReinstallThatDeletesKeptData(t *testing.T) {
	const keptHook = "helm.sh/hook: pre-install\nhelm.sh/resource-policy: keep"
	secondInstall := record.Actor{User: record.UserInstaller, Party: record.PartyNeighbour}
	replaces := func(first, second string) func(*story) {
		return inProbe(record.ProbeReinstall, func(s *story) {
			s.reinstall("shop", "")
			s.install(first, 2, 42).Deleted.By = secondInstall
			s.object(second, 43, never).Party = record.PartyNeighbour
		})
	}
	pvc := core("PersistentVolumeClaim", "data", keptHook, "")
	secret := func(annotations, data string) string { return core("Secret", "key", annotations, "data: {"+data+"}\n") }
	widget := doc("example.com/v1", "Widget", "db", keptHook, "")
	same := secret(keptHook, "key: b2xk")
	const code = "deletes-kept-data"
	tell(t, []tale{
		{
			name:  "a PVC",
			tell:  replaces(pvc, pvc),
			want:  lines{"error reinstall PersistentVolumeClaim/data"},
			codes: code,
			says:  lines{"before-hook-creation", "Render it only if `lookup` does not find it."},
		},
		{
			name:  "a generated key",
			tell:  replaces(same, secret(keptHook, "key: bmV3")),
			want:  lines{"error reinstall Secret/key"},
			codes: code,
		},
		{name: "a custom resource", tell: replaces(widget, widget), want: lines{"error reinstall Widget/db"}, codes: code},
		{name: "the same content", tell: replaces(same, same), want: lines{"warning reinstall Secret/key"}, codes: code},
		{
			name: "a hook's script deletes a StatefulSet's PVC",
			tell: inProbe(record.ProbeReinstall, func(s *story) {
				s.reinstall("shop", "")
				job := s.object(runner("Job", "reset", hook("pre-install", 0), "default", "kubectl delete pvc --all", ""), 42, 44)
				job.Party = record.PartyNeighbour
				database(s, "").Deleted = record.Act{At: at(43), By: actor(s.pod(job, "Succeeded"))}
			}),
			want:  lines{"error reinstall PersistentVolumeClaim/data-db-0"},
			codes: code,
			says:  lines{"Have Job/reset leave"},
		},

		{name: "content that lookup carries over", tell: replaces(same+`# {{ lookup "v1" "Secret" "a" "key" }}`, same)},
		{name: "a certificate", tell: replaces(secret(keptHook, "tls.crt: b2xk"), secret(keptHook, "tls.crt: bmV3"))},
		{name: "a Secret that is not kept", tell: replaces(secret("helm.sh/hook: pre-install", "a: b2xk"), secret("", "a: bmV3"))},
		{
			name: "a ServiceAccount",
			tell: replaces(core("ServiceAccount", "a", keptHook, ""), core("ServiceAccount", "a", keptHook, "")),
		},

		{
			name:  "without the probe, the note warns of it",
			tell:  func(s *story) { s.install(pvc, 2, never) },
			want:  lines{"note leftover-hook PersistentVolumeClaim/data"},
			codes: "by-design",
			says:  lines{"The keep policy does not stop the next install"},
			omits: lines{"Nothing, if that is meant"},
		},
		{
			name: "a PVC that is a hook is not told to take the keep policy",
			tell: func(s *story) {
				s.install(core("PersistentVolumeClaim", "data", "helm.sh/hook: pre-install", ""), 2, never)
			},
			want:  lines{"error leftover-hook PersistentVolumeClaim/data"},
			codes: "lasting",
			omits: lines{"give it the keep policy"},
		},
		{
			name: "nor to be deleted before it is created",
			tell: inProbe(record.ProbeReinstall, func(s *story) {
				s.install(core("PersistentVolumeClaim", "data", keptHook+"\nhelm.sh/hook-delete-policy: hook-failed", ""), 2, never)
				s.reinstall("shop", `persistentvolumeclaims "data" already exists`)
			}),
			want:  lines{"error reinstall PersistentVolumeClaim/data"},
			codes: "blocked",
			omits: lines{"\n+ "},
		},
	})
}

func TestTheAPIServersOwnFailures(t *testing.T) {
	const busy = `jobs.batch is forbidden: context deadline exceeded`
	var tales []tale
	for _, failure := range []string{
		busy,
		"Hook pre-install shop/templates/admission-webhooks/job.yaml failed: " + busy,
		`pods "a" is forbidden: not yet ready to handle request`,
		"Internal error occurred: resource quota evaluation timed out",
		"etcdserver: leader changed",
		"Timeout: request did not complete within the allotted timeout",
	} {
		tales = append(tales, tale{
			name:    failure,
			tell:    func(s *story) { s.fail(record.PhaseInstall, failure) },
			want:    lines{"note install-failed Release/shop"},
			verdict: judge.Inconclusive,
		})
	}
	for _, failure := range []string{
		"etcdserver: request is too large",
		`Internal error occurred: failed calling webhook "a.example.com": context deadline exceeded`,
		`jobs.batch "a" is forbidden: exceeded quota`,
	} {
		tales = append(tales, tale{
			name: failure,
			tell: func(s *story) { s.fail(record.PhaseInstall, failure) },
			want: lines{"error install-failed Release/shop"},
		})
	}
	doubted := lines{"note hook-failed Job/cleanup", "note uninstall-failed Job/cleanup"}
	unanswered := func(s *story) *record.Object {
		pod := s.cleanup(rule("secrets", "delete"), "kubectl delete secret a", "Failed")
		s.fail(record.PhaseUninstall, "job failed")
		s.ran(pod, 1)
		s.ask(pod, 22.2, 500, "delete", "Secret/a").Message = "etcdserver: request timed out"
		return pod
	}
	tell(t, append(tales, []tale{
		{
			name: "it refuses a hook's Job",
			tell: func(s *story) {
				s.fail(record.PhaseUninstall, "Hook post-delete failed: "+busy)
				s.render(runner("Job", "cleanup", hook("post-delete", 0), "default", "true", ""))
				s.Requests = append(s.Requests, record.Request{
					At: at(22), By: helm, Verb: "create", Group: "batch", Resource: "jobs", Namespace: "tenant", Name: "cleanup",
					Code: 403, Message: busy,
				})
			},
			want:    doubted,
			codes:   "refused hook",
			verdict: judge.Inconclusive,
		},
		{
			name: "it refuses a hook's pod",
			tell: func(s *story) {
				s.warn(stuck(s, "default", ""), "FailedCreate", `Error creating: pods "x" is forbidden: context deadline exceeded`)
			},
			want:    doubted,
			codes:   "refused hook",
			verdict: judge.Inconclusive,
			says:    lines{"Job/cleanup met a failure of the API server"},
		},
		{
			name: "it refuses a workload's pod",
			tell: func(s *story) {
				s.fail(record.PhaseInstall, "context deadline exceeded")
				workload := s.install(runner("StatefulSet", "db", "", "default", "serve", ""), 2, 21)
				s.warn(workload, "FailedCreate", `pods "db-0" is forbidden: not yet ready to handle request`)
			},
			want:    lines{"note install-failed StatefulSet/db"},
			codes:   "not-ready",
			verdict: judge.Inconclusive,
		},
		{
			name:    "it fails a hook's request",
			tell:    func(s *story) { unanswered(s) },
			want:    doubted,
			codes:   "exited hook",
			verdict: judge.Inconclusive,
		},
		{
			name:  "a later try went through",
			tell:  func(s *story) { s.ask(unanswered(s), 22.4, 200, "delete", "Secret/a") },
			want:  failing("hook-failed"),
			codes: "exited hook",
		},
		{
			name: "another object's fault stands",
			tell: func(s *story) {
				unanswered(s)
				database(s, "")
			},
			want:  append(lines{"error " + staying}, doubted...),
			codes: "claim-template exited hook",
		},
	}...))
}
