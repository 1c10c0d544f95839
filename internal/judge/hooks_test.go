package judge_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// stuck adds a post-delete Job on which the uninstall fails.
func stuck(s *story, account, spec string) *record.Object {
	s.fail(record.PhaseUninstall, "timed out waiting for the condition")
	return s.install(runner("Job", "cleanup", hook("post-delete", 0), account, "kubectl delete secret token", spec), 22, 29)
}

func failing(check string) lines {
	return lines{"error " + check + " Job/cleanup", "error uninstall-failed Job/cleanup"}
}

func TestHookServiceAccount(t *testing.T) {
	want := failing("hook-serviceaccount")
	slow := func(jobDeleted float64) func(*story) {
		return func(s *story) {
			s.probe(record.ProbeSlowHook, func(s *story) {
				s.Phases[1].Staged, s.Phases[1].Error = true, "timed out"
				s.rights("cleanup", hook("post-delete", -1), rule("secrets", "get"), 21, 29)
				s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, jobDeleted), "Pending")
			})
		}
	}
	tell(t, []tale{
		{
			name:  "never made",
			tell:  func(s *story) { stuck(s, "cleanup", "") },
			want:  want,
			codes: "not-created hook",
			says:  lines{"which the chart does not create", "ServiceAccount/cleanup never existed"},
		},
		{
			name: "never made, whatever a simulated controller may do",
			tell: func(s *story) {
				s.ran(s.operator(rule("serviceaccounts", "create")), 0).Mode = record.ModeSimulated
				stuck(s, "cleanup", "")
			},
			want:  want,
			codes: "not-created hook",
		},
		{
			name: "an ordinary account is gone by post-delete",
			tell: func(s *story) {
				s.rights("cleanup", "", rule("secrets", "get"), 2, 21)
				stuck(s, "cleanup", "")
			},
			want:  want,
			codes: "not-a-hook hook",
			says: lines{
				"existed from +2.0s to +21.0s",
				"Do the same for Role/cleanup and RoleBinding/cleanup.",
				"+   annotations:\n+     helm.sh/hook: post-delete\n+     helm.sh/hook-weight: \"-1\"",
			},
		},
		{
			name:  "the workloads use it too",
			tell:  func(s *story) { s.operator(rule("pods", "get")); stuck(s, "operator", "") },
			want:  want,
			codes: "not-a-hook hook",
			says:  lines{"a copy of its own"},
		},
		{
			name: "ordered after the Job by name",
			tell: func(s *story) {
				s.render(core("ServiceAccount", "cleanup-account", hook("post-delete", 0), ""))
				stuck(s, "cleanup-account", "")
			},
			want:  want,
			codes: "created-later hook",
			says:  lines{"- helm.sh/hook-weight: \"0\"\n+ helm.sh/hook-weight: \"-1\""},
		},
		{
			name: "a hook of another event",
			tell: func(s *story) {
				s.install(core("ServiceAccount", "cleanup", hook("pre-install", -1), ""), 2, 3)
				stuck(s, "cleanup", "")
			},
			want:  want,
			codes: "other-event hook",
			says:  lines{"+ helm.sh/hook: pre-install,post-delete"},
		},
		{
			name: "its binding comes later",
			tell: func(s *story) {
				s.install(core("ServiceAccount", "cleanup", hook("post-delete", -1), ""), 21, 26)
				s.install(doc(rbacVersion, "Role", "cleanup", hook("post-delete", -1), rule("secrets", "get")), 21, 26)
				s.install(binding("cleanup", hook("post-delete", 5), "tenant"), 24, 26)
				s.ask(s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, 25), "Succeeded"), 23,
					403, "get", "Secret/token")
			},
			want:  lines{want[0], "error rbac-denied Job/cleanup"},
			codes: "created-later lapsed-grant",
			says:  lines{"It needs RoleBinding/cleanup", "The rule is right"},
		},
		{
			name:  "removed under a slow Job",
			tell:  slow(never),
			want:  lines{"warning hook-serviceaccount Job/cleanup"},
			codes: "removed-on-timeout",
			says:  lines{"probe slow-hook", "+   activeDeadlineSeconds: 240"},
		},
		{
			name: "an upgrade replaces a workload's account",
			tell: func(s *story) {
				s.probe(record.ProbeUpgrade, func(s *story) {
					s.upgrade()
					account := core("ServiceAccount", "shop", "helm.sh/hook: pre-install,pre-upgrade", "")
					s.install(account, 2, 12)
					s.object(account, 12.1, 25)
					// It has stopped by the end, and nothing in its status says when.
					pod := s.pod(s.install(runner("Deployment", "shop", "", "shop", "serve", ""), 3, 21), "Succeeded")
					state := new(corev1.Pod)
					must(0, pod.Decode(state))
					state.Spec.RestartPolicy = corev1.RestartPolicyAlways
					pod.State = must(json.Marshal(state))
				})
			},
			want:  lines{"error hook-serviceaccount Deployment/shop"},
			codes: "replaced-in-upgrade",
			says:  lines{"- annotations:\n-   helm.sh/hook: pre-install,pre-upgrade"},
		},

		{name: "the slow Job goes first", tell: slow(28)},
		{
			name: "removed after the pod ended, though that was seen late",
			tell: func(s *story) {
				s.rights("cleanup", hook("post-delete", -1), rule("secrets", "get"), 21, 24)
				s.ran(s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, 25), "Succeeded"),
					0).Finished = at(27)
			},
		},
		{
			name: "a pre-delete hook on an ordinary account",
			tell: func(s *story) {
				s.rights("cleanup", "", rule("secrets", "get"), 2, 26)
				s.ran(s.pod(s.install(runner("Job", "cleanup", hook("pre-delete", 0), "cleanup", "true", ""), 22, 25), "Succeeded"), 0)
			},
		},
		{
			name: "a hook deletes its own account last",
			tell: func(s *story) {
				pod := s.cleanup(rule("serviceaccounts", "delete"), "kubectl delete sa cleanup", "Succeeded")
				s.objects[0].Deleted = record.Act{At: at(23), By: actor(pod)}
				s.ask(pod, 23.1, 404, "get", "ServiceAccount/cleanup")
			},
		},
	})
}

func TestHookDependency(t *testing.T) {
	ran := func(s *story, spec string) {
		s.ran(s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "default", "true", spec), 22, 25), "Succeeded"), 0)
	}
	tell(t, []tale{
		{
			name: "an ordinary ConfigMap",
			tell: func(s *story) {
				s.install(core("ConfigMap", "scripts", "", ""), 2, 21)
				s.warn(s.pod(stuck(s, "default", "volumes: [{configMap: {name: scripts}}]"), "Pending"), "FailedMount",
					`configmap "scripts" not found`)
			},
			want:  failing("hook-dependency"),
			codes: "not-a-hook hook",
			says:  lines{"Helm deletes before the post-delete hooks"},
		},
		{
			name: "a pull secret, though the image was at hand",
			tell: func(s *story) {
				s.install(core("Secret", "registry", "", ""), 2, 21)
				ran(s, "imagePullSecrets: [{name: registry}]")
			},
			want:  lines{"error hook-dependency Job/cleanup"},
			codes: "not-a-hook",
		},
		{
			name: "a Secret that the operator behind a stand-in would make",
			tell: func(s *story) {
				s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "certificates.cert-manager.io", "",
					""), never, record.Actor{})
				s.install(doc("cert-manager.io/v1", "Certificate", "tls", "", ""), 2, 21)
				s.warn(s.pod(stuck(s, "default", "volumes: [{secret: {secretName: tls}}]"), "Pending"), "FailedMount",
					`secret "tls" not found`)
			},
			want:    lines{"note hook-dependency Job/cleanup", "note uninstall-failed Job/cleanup"},
			codes:   "not-created hook",
			verdict: judge.Inconclusive,
		},

		{
			name: "an optional reference",
			tell: func(s *story) {
				s.install(core("ConfigMap", "scripts", "", ""), 2, 21)
				ran(s, "volumes: [{configMap: {name: scripts, optional: true}}]")
			},
		},
		{name: "a pull secret that is the user's", tell: func(s *story) { ran(s, "imagePullSecrets: [{name: registry}]") }},
	})
}

func TestHookFailed(t *testing.T) {
	want := failing("hook-failed")
	waiting := func(reason, message string) func(*story) {
		return func(s *story) { s.warn(s.pod(stuck(s, "default", ""), "Pending"), reason, message) }
	}
	unjudged := lines{"note uninstall-failed Job/cleanup"}
	tell(t, []tale{
		{
			name: "its target is gone",
			tell: func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `Error from server (NotFound): secrets "token" not found`)
			},
			want:  lines{want[0], "error hook-log Job/cleanup", want[1]},
			codes: "exited errors hook",
			says:  lines{"+ kubectl delete secret token --ignore-not-found"},
		},
		{
			name: "the edit is in the branch that was rendered",
			tell: func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `Error from server (NotFound): secrets "token" not found`)
				const file, command = "templates/job-cleanup.yaml", "kubectl delete secret token"
				s.Release.Files[file] = strings.Replace(s.Release.Files[file], command,
					"{{- if .Values.now }}\n"+command+" --now\n{{- else }}\n"+command+"\n{{- end }}", 1)
			},
			want:  lines{want[0], "error hook-log Job/cleanup", want[1]},
			codes: "exited errors hook",
			says:  lines{"- kubectl delete secret token\n+"},
		},
		{
			name: "no such command",
			tell: func(s *story) {
				c := s.ran(s.pod(stuck(s, "default", ""), "Failed"), 128)
				c.Reason, c.Message = "StartError", `exec: "bash": executable file not found in $PATH`
			},
			want:  want,
			codes: "cannot-start hook",
			says:  lines{"could not start", `has no "bash"`},
		},
		{
			name:  "no such image",
			tell:  waiting("Failed", `Failed to pull image "tools:1": docker.io/library/tools:1: not found`),
			want:  want,
			codes: "no-image hook",
			says:  lines{"image does not exist"},
		},
		{
			name:  "unschedulable",
			tell:  waiting("FailedScheduling", "0/1 nodes are available"),
			want:  want,
			codes: "unschedulable hook",
			says:  lines{"cannot be scheduled"},
		},
		{
			name: "refused admission",
			tell: func(s *story) {
				s.warn(stuck(s, "default", ""), "FailedCreate", `pods "x" is forbidden: violates PodSecurity "restricted:latest": `+
					`runAsNonRoot != true, seccompProfile ("RuntimeDefault" or "Localhost")`)
			},
			want:  want,
			codes: "pod-security hook",
			says:  lines{"+ securityContext:\n+   allowPrivilegeEscalation: false"},
		},
		{
			name: "a bare Pod refused admission",
			tell: func(s *story) {
				s.fail(record.PhaseUninstall, "denied by policy")
				s.render(core("Pod", "cleanup", hook("post-delete", 0), ""))
				s.Requests = append(s.Requests, record.Request{At: at(22), By: helm, Verb: "create", Resource: "pods", Namespace: "tenant",
					Name: "cleanup", Code: 403, Message: "denied by policy"})
			},
			want:  lines{"error hook-failed Pod/cleanup", "error uninstall-failed Pod/cleanup"},
			codes: "refused hook",
		},
		{
			name: "kept alive by a sidecar",
			tell: func(s *story) {
				pod := s.pod(stuck(s, "default", ""), "Running")
				s.ran(pod, 0)
				proxy := s.ran(pod, 143)
				proxy.Name, proxy.Finished = "proxy", at(31)
			},
			want:  want,
			codes: "sidecar hook",
			says:  lines{"Make proxy a native sidecar"},
		},
		{
			name: "success on a retry",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "get"), "flaky", "Succeeded")
				s.ran(pod, 1, "error: try again")
				s.ran(pod, 0)
			},
			want:  lines{"warning hook-failed Job/cleanup", "warning hook-log Job/cleanup"},
			codes: "exited errors",
		},

		{
			name: "a native sidecar is killed at the end",
			tell: func(s *story) {
				pod := s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "default", "true",
					"initContainers: [{name: proxy, restartPolicy: Always}]"), 22, 25), "Succeeded")
				s.ran(pod, 0)
				proxy := s.ran(pod, 137)
				proxy.Name, proxy.Init = "proxy", true
			},
		},
		{
			name:    "a node that is too small",
			tell:    waiting("FailedScheduling", "0/1 nodes are available: 1 Insufficient cpu."),
			want:    lines{"note hook-failed Job/cleanup", unjudged[0]},
			codes:   "unschedulable hook",
			verdict: judge.Inconclusive,
		},
		{
			name:    "an unreachable registry",
			tell:    waiting("Failed", `Failed to pull image "tools:1": dial tcp: lookup registry.example: no such host`),
			want:    unjudged,
			codes:   "hook",
			verdict: judge.Inconclusive,
		},
		{
			name:    "an image that may not be pulled",
			tell:    waiting("ErrImageNeverPull", `Container image "tools:1" is not present with pull policy of Never`),
			want:    unjudged,
			codes:   "hook",
			verdict: judge.Inconclusive,
		},
		{
			name: "no network on embedded",
			tell: func(s *story) {
				s.Environment.Cluster = "embedded"
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 6, "curl: (6) Could not resolve host: shop")
			},
			want:    lines{"note hook-failed Job/cleanup", "note hook-log Job/cleanup", unjudged[0]},
			codes:   "exited errors hook",
			verdict: judge.Inconclusive,
			says:    lines{"--cluster kind"},
		},
		{
			name: "no credentials on embedded",
			tell: func(s *story) {
				s.Environment.Cluster = "embedded"
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `Get "http://localhost:8080/api": dial tcp: connection refused`)
			},
			want:  lines{want[0], "error hook-log Job/cleanup", want[1]},
			codes: "exited errors hook",
		},
		{
			name: "no network on kind",
			tell: func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 6, "curl: (6) Could not resolve host: shop")
			},
			want:  lines{want[0], "error hook-log Job/cleanup", want[1]},
			codes: "exited errors hook",
		},
		{
			name: "a program that the toolbox lacks",
			tell: func(s *story) {
				s.ran(s.cleanup(rule("secrets", "get"), "jq", "Succeeded"), 0,
					"bash: line 1: jq: command not found").Mode = record.ModeToolbox
			},
			want:    lines{"note hook-log Job/cleanup"},
			codes:   "errors",
			verdict: judge.Inconclusive,
		},
	})
}

func TestHookLog(t *testing.T) {
	logs := func(log ...string) func(*story) {
		return func(s *story) { s.ran(s.cleanup(rule("secrets", "get"), "jq .", "Succeeded"), 0, log...) }
	}
	tell(t, []tale{
		{
			name:  "a hidden error",
			tell:  logs("starting", "bash: line 1: jq: command not found", "done"),
			want:  lines{"error hook-log Job/cleanup"},
			codes: "errors",
			says:  lines{"still exited 0", `has no "jq"`},
		},
		{
			name:  "a kind that the cluster lacks",
			tell:  logs(`error: the server doesn't have a resource type "widgets"`),
			want:  lines{"warning hook-log Job/cleanup"},
			codes: "errors",
		},
		{
			name: "look-alikes",
			tell: logs(`Error from server (NotFound): secrets "token" not found`, "finished with 0 errors",
				`configmap "error-pages" deleted`),
		},
	})
}

func TestAnAccountOfTheJobsNameAndWeightComesFirst(t *testing.T) {
	tell(t, []tale{{
		name: "so it had been deleted",
		tell: func(s *story) {
			s.install(core("ServiceAccount", "cleanup", hook("post-delete", 0), ""), 21, 21.5)
			s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, 25)
		},
		want:  lines{"error hook-serviceaccount Job/cleanup"},
		codes: "deleted",
		says:  lines{"which had been deleted", "code deleted"},
	}})
}

func TestHookAnnotation(t *testing.T) {
	dropped := func(annotations string) func(*story) {
		return func(s *story) {
			s.Release.Dropped = append(s.Release.Dropped, s.render(core("ConfigMap", "bye", annotations, "")))
			s.Release.Manifests = nil
		}
	}
	rendered := func(annotations string) func(*story) {
		return func(s *story) { s.render(core("ConfigMap", "bye", annotations, "")) }
	}
	want := lines{"error hook-annotation ConfigMap/bye"}
	tell(t, []tale{
		{
			name:  "one event of a list",
			tell:  dropped("helm.sh/hook: pre-install, post-uninstall"),
			want:  want,
			codes: "event",
			says:  lines{"+ helm.sh/hook: pre-install,post-delete"},
		},
		{
			name:  "no comma",
			tell:  dropped("helm.sh/hook: pre-install pre_upgrade"),
			want:  want,
			codes: "event",
			says:  lines{"+ helm.sh/hook: pre-install,pre-upgrade"},
		},
		{
			name:  "nothing like an event",
			tell:  dropped("helm.sh/hook: nightly"),
			want:  want,
			codes: "event",
			says:  lines{"Write one of pre-install,"},
		},
		{
			name:  "a policy",
			tell:  rendered("helm.sh/hook: pre-delete\nhelm.sh/hook-delete-policy: 'hook-failed,hook-success'"),
			want:  want,
			codes: "delete-policy",
			says:  lines{"+ helm.sh/hook-delete-policy: 'hook-failed,hook-succeeded'"},
		},
		{
			name:  "a weight",
			tell:  rendered("helm.sh/hook: pre-delete\nhelm.sh/hook-weight: \"-5.0\""),
			want:  want,
			codes: "weight",
			says:  lines{`+ helm.sh/hook-weight: "-5"`},
		},
		{
			name:  "a key",
			tell:  rendered("helm.sh/hooks: pre-delete"),
			want:  want,
			codes: "key",
			says:  lines{"+ helm.sh/hook: pre-delete"},
		},
		{name: "another tool's key", tell: rendered("argocd.argoproj.io/hook: PreSync\nhelm.sh/chart: shop")},
	})
}

func TestHookPortability(t *testing.T) {
	both := func(workload, own string, more ...string) func(*story) {
		return func(s *story) {
			s.render(runner("Deployment", "shop", "", "default", "serve", workload))
			s.render(runner("Job", "bye", hook("pre-delete", 0), "bye", "curl http://db:80", own))
			for _, text := range more {
				s.render(text)
			}
		}
	}
	policy := func(spec string) string {
		return doc("networking.k8s.io/v1", "NetworkPolicy", "closed", "", "spec: "+spec)
	}
	service := core("Service", "db", "", "spec: {selector: {app: db}}")
	want := lines{"warning hook-portability Job/bye"}
	tell(t, []tale{
		{
			name:  "a node selector",
			tell:  both("nodeSelector: {arch: a}", ""),
			want:  want,
			codes: "node-selector",
			says:  lines{"code node-selector", "+   nodeSelector: {arch: a}"},
		},
		{
			name:  "pull secrets",
			tell:  both("imagePullSecrets: [{name: a}]", ""),
			want:  want,
			codes: "pull-secrets",
			says:  lines{"code pull-secrets"},
		},
		{
			name: "from its account",
			tell: both("imagePullSecrets: [{name: a}]", "", core("ServiceAccount", "bye", "", "imagePullSecrets: [{name: a}]")),
		},
		{name: "a wider toleration", tell: both("tolerations: [{key: a, value: b}]", "tolerations: [{operator: Exists}]")},
		{
			name: "only one workload has it",
			tell: both("tolerations: [{key: a}]", "", runner("StatefulSet", "db", "", "default", "serve", "")),
		},
		{
			name:  "a quota",
			tell:  both("", "", core("ResourceQuota", "room", "", "spec: {hard: {limits.cpu: 1}}")),
			want:  want,
			codes: "quota",
			says:  lines{"does not state limits.cpu"},
		},
		{
			name: "no way to the API server",
			tell: both("", "", binding("bye", "", "tenant"),
				policy("{policyTypes: [Egress], egress: [{ports: [{port: 53}]}, {to: [{podSelector: {}}]}]}")),
			want:  want,
			codes: "network-policy",
			says:  lines{"keeps it from the API server"},
		},
		{name: "a way there", tell: both("", "", binding("bye", "", "tenant"), policy("{egress: [{ports: [{port: 6443}]}]}"))},
		{
			name: "no way to a Service",
			tell: both("", "", service, policy("{podSelector: {matchLabels: {app: db}}, "+
				"ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]}")),
			want:  want,
			codes: "network-policy",
			says:  lines{"keeps it from Service/db"},
		},
	})
}

func TestALaterTry(t *testing.T) {
	const failure = "curl: (22) The requested URL returned error: 500"
	logs := func(script string, log ...string) func(*story) {
		return func(s *story) { s.ran(s.cleanup(rule("pods", "get"), script, "Succeeded"), 0, log...) }
	}
	const loop = "for i in 1 2 3; do curl -f x && break; done; rm /a"
	want := lines{"error hook-log Job/cleanup"}
	tell(t, []tale{
		{name: "makes an error good", tell: logs(loop, failure, failure)},
		{name: "unless every try failed", tell: logs(loop, failure, failure, failure), want: want, codes: "errors"},
		{
			name:  "or the error is another command's",
			tell:  logs(loop, failure, "rm: cannot remove '/a': Permission denied"),
			want:  want,
			codes: "errors",
			says:  lines{"rm: cannot"},
		},
		{
			name: "a request that went through later",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "update"), "clean", "Succeeded")
				s.ask(pod, 23, 409, "update", "Secret/a").Message = "the object has been modified"
				s.ask(pod, 24, 200, "update", "Secret/a")
				s.ran(pod, 0, "Error from server (Conflict): the object has been modified")
			},
		},
	})
}

// daemonSetHook returns a story with a DaemonSet as a pre-delete hook.
func daemonSetHook(podSpec string, deleted float64) func(*story) {
	return func(s *story) {
		s.install(runner("DaemonSet", "wipe", hook("pre-delete", 0), "default", "wipe", podSpec), 22, deleted)
	}
}

func TestHookNotAwaited(t *testing.T) {
	want := lines{"error hook-not-awaited DaemonSet/wipe"}
	tell(t, []tale{
		{
			name:  "deleted at once",
			tell:  daemonSetHook("", 23),
			want:  want,
			codes: "removed-at-once",
			says:  lines{"Helm waits only for Jobs and Pods, so it deletes this hook without waiting for its work."},
		},
		{name: "deleted after the uninstall", tell: daemonSetHook("", 35), want: want, codes: "still-working"},
		{
			name: "a later Job waits for it",
			tell: func(s *story) {
				daemonSetHook("", 26)(s)
				job := s.install(runner("Job", "wait", hook("pre-delete", 1), "default", "kubectl get pods", ""), 23, 25)
				s.ask(s.pod(job, "Succeeded"), 24, 200, "list", "Pod")
			},
		},
	})
}

func TestWhyADependencyIsMissing(t *testing.T) {
	const mounts = "volumes: [{configMap: {name: scripts}}]"
	scripts := func(annotations string) string { return core("ConfigMap", "scripts", annotations, "") }
	needs := func(before func(*story)) func(*story) {
		return func(s *story) {
			before(s)
			s.warn(s.pod(stuck(s, "default", mounts), "Pending"), "FailedMount", `configmap "scripts" not found`)
		}
	}
	elsewhere := func(s *story, account, podSpec string) *record.Object {
		s.fail(record.PhaseUninstall, "timed out")
		s.render(core("Namespace", "jobs", "", ""))
		text := runner("Job", "cleanup", hook("post-delete", 0), account, "true", podSpec)
		return s.install(strings.Replace(text, "{{ .Release.Namespace }}", "jobs", 1), 22, 29)
	}
	want := failing("hook-dependency")
	tell(t, []tale{
		{
			name:  "a hook of another event",
			tell:  needs(func(s *story) { s.install(scripts(hook("pre-install", -1)), 2, 3) }),
			want:  want,
			codes: "other-event hook",
			says:  lines{"+ helm.sh/hook: pre-install,post-delete"},
		},
		{
			name:  "a higher weight",
			tell:  needs(func(s *story) { s.render(scripts(hook("post-delete", 5))) }),
			want:  want,
			codes: "created-later hook",
			says:  lines{`+ helm.sh/hook-weight: "-1"`},
		},
		{
			name:  "deleted before the hook",
			tell:  needs(func(s *story) { s.install(scripts(hook("post-delete", -1)), 21, 21.5) }),
			want:  want,
			codes: "deleted hook",
		},
		{
			name: "deleted under a slow Job",
			tell: inProbe(record.ProbeSlowHook, func(s *story) {
				s.fail(record.PhaseUninstall, "timed out")
				s.Phase(record.PhaseUninstall).Staged = true
				s.install(scripts(hook("post-delete", -1)), 21, 29)
				s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "default", "true", mounts), 22, never), "Pending")
			}),
			want:  lines{"warning hook-dependency Job/cleanup"},
			codes: "removed-on-timeout",
		},
		{
			name: "a ConfigMap in another namespace",
			tell: func(s *story) {
				s.install(scripts(hook("post-delete", -1)), 21, 29)
				s.warn(s.pod(elsewhere(s, "default", mounts), "Pending"), "FailedMount", `configmap "scripts" not found`)
			},
			want:  want,
			codes: "other-namespace hook",
		},
		{
			name: "a ServiceAccount in another namespace",
			tell: func(s *story) {
				s.install(core("ServiceAccount", "cleanup", hook("post-delete", -1), ""), 21, 29)
				s.warn(elsewhere(s, "cleanup", ""), "FailedCreate", "forbidden: error looking up service account jobs/cleanup")
			},
			want:  failing("hook-serviceaccount"),
			codes: "other-namespace hook",
		},
	})
}

func TestAHookThatRunsOutOfSomething(t *testing.T) {
	tell(t, []tale{
		{
			name:  "memory",
			tell:  func(s *story) { s.ran(s.pod(stuck(s, "default", ""), "Failed"), 137).Reason = "OOMKilled" },
			want:  failing("hook-failed"),
			codes: "out-of-memory hook",
			says:  lines{"Raise the container's memory limit."},
		},
		{
			name: "time",
			tell: func(s *story) {
				set(stuck(s, "default", ""), `status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]}`)
			},
			want:  failing("hook-failed"),
			codes: "deadline hook",
		},
	})
}

func TestHookNeedsType(t *testing.T) {
	tell(t, []tale{
		{
			name: "kubectl lacks the type",
			tell: inProbe(record.ProbeAbsentType, func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `error: the server doesn't have a resource type "widgets"`)
			}),
			want:  lines{"warning hook-needs-type Job/cleanup"},
			codes: "absent",
			says:  lines{"wherever the type widgets is absent"},
			omits: lines{"not completed"},
		},
		{
			name: "the hook goes on without it",
			tell: inProbe(record.ProbeAbsentType, func(s *story) {
				s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, `error: the server doesn't have a resource type "widgets"`)
			}),
		},
	})
}

func TestAHookWithoutTheWorkloadsSettings(t *testing.T) {
	workload := runner("Deployment", "shop", "", "default", "serve", "tolerations: [{key: a}]")
	tell(t, []tale{{
		name: "tolerations and resources",
		tell: func(s *story) {
			s.render(strings.Replace(workload, "image: tools:1", "resources: {limits: {cpu: 1}}", 1))
			s.render(runner("Job", "bye", hook("pre-delete", 0), "default", "true", ""))
		},
		want:  lines{"warning hook-portability Job/bye", "warning hook-portability Job/bye"},
		codes: "resources tolerations",
	}})
}
