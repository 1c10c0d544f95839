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
		{name: "never made", tell: func(s *story) { stuck(s, "cleanup", "") }, want: want, says: lines{"which the chart does not create", "ServiceAccount/cleanup never existed"}},
		{name: "never made, whatever a simulated controller may do", tell: func(s *story) {
			s.ran(s.operator(rule("serviceaccounts", "create")), 0).Mode = record.ModeSimulated
			stuck(s, "cleanup", "")
		}, want: want},
		{name: "an ordinary account is gone by post-delete", tell: func(s *story) {
			s.rights("cleanup", "", rule("secrets", "get"), 2, 21)
			stuck(s, "cleanup", "")
		}, want: want, says: lines{"existed from +2.0s to +21.0s", "Do the same for Role/cleanup and RoleBinding/cleanup.", "+   annotations:\n+     helm.sh/hook: post-delete\n+     helm.sh/hook-weight: \"-1\""}},
		{name: "the workloads use it too", tell: func(s *story) { s.operator(rule("pods", "get")); stuck(s, "operator", "") }, want: want, says: lines{"a copy of its own"}},
		{name: "ordered after the Job by name", tell: func(s *story) {
			s.render(core("ServiceAccount", "cleanup-account", hook("post-delete", 0), ""))
			stuck(s, "cleanup-account", "")
		}, want: want, says: lines{"- helm.sh/hook-weight: \"0\"\n+ helm.sh/hook-weight: \"-1\""}},
		{name: "a hook of another event", tell: func(s *story) {
			s.install(core("ServiceAccount", "cleanup", hook("pre-install", -1), ""), 2, 3)
			stuck(s, "cleanup", "")
		}, want: want, says: lines{"+ helm.sh/hook: pre-install,post-delete"}},
		{name: "its binding comes later", tell: func(s *story) {
			s.install(core("ServiceAccount", "cleanup", hook("post-delete", -1), ""), 21, 26)
			s.install(doc(rbacVersion, "Role", "cleanup", hook("post-delete", -1), rule("secrets", "get")), 21, 26)
			s.install(binding("cleanup", hook("post-delete", 5), "tenant"), 24, 26)
			s.ask(s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, 25), "Succeeded"), 23, 403, "get", "Secret/token")
		}, want: lines{want[0], "error rbac-denied Job/cleanup"}, says: lines{"It needs RoleBinding/cleanup", "The rule is right"}},
		{name: "removed under a slow Job", tell: slow(never), want: lines{"warning hook-serviceaccount Job/cleanup"}, says: lines{"probe slow-hook", "+   activeDeadlineSeconds: 240"}},
		{name: "an upgrade replaces a workload's account", tell: func(s *story) {
			s.probe(record.ProbeUpgrade, func(s *story) {
				s.Phases = append(s.Phases[:1:1], append([]record.Phase{{Name: record.PhaseUpgrade, Start: at(11), End: at(15)}}, s.Phases[1:]...)...)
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
		}, want: lines{"error hook-serviceaccount Deployment/shop"}, says: lines{"- annotations:\n-   helm.sh/hook: pre-install,pre-upgrade"}},

		{name: "the slow Job goes first", tell: slow(28)},
		{name: "removed after the pod ended, though that was seen late", tell: func(s *story) {
			s.rights("cleanup", hook("post-delete", -1), rule("secrets", "get"), 21, 24)
			s.ran(s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, 25), "Succeeded"), 0).Finished = at(27)
		}},
		{name: "a pre-delete hook on an ordinary account", tell: func(s *story) {
			s.rights("cleanup", "", rule("secrets", "get"), 2, 26)
			s.ran(s.pod(s.install(runner("Job", "cleanup", hook("pre-delete", 0), "cleanup", "true", ""), 22, 25), "Succeeded"), 0)
		}},
		{name: "a hook deletes its own account last", tell: func(s *story) {
			pod := s.cleanup(rule("serviceaccounts", "delete"), "kubectl delete sa cleanup", "Succeeded")
			s.objects[0].Deleted = record.Act{At: at(23), By: actor(pod)}
			s.ask(pod, 23.1, 404, "get", "ServiceAccount/cleanup")
		}},
	})
}

func TestHookDependency(t *testing.T) {
	ran := func(s *story, spec string) {
		s.ran(s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "default", "true", spec), 22, 25), "Succeeded"), 0)
	}
	tell(t, []tale{
		{name: "an ordinary ConfigMap", tell: func(s *story) {
			s.install(core("ConfigMap", "scripts", "", ""), 2, 21)
			s.warn(s.pod(stuck(s, "default", "volumes: [{configMap: {name: scripts}}]"), "Pending"), "FailedMount", `configmap "scripts" not found`)
		}, want: failing("hook-dependency"), says: lines{"Helm deletes before the post-delete hooks"}},
		{name: "a pull secret, though the image was at hand", tell: func(s *story) {
			s.install(core("Secret", "registry", "", ""), 2, 21)
			ran(s, "imagePullSecrets: [{name: registry}]")
		}, want: lines{"error hook-dependency Job/cleanup"}},
		{name: "a Secret that the operator behind a stand-in would make", tell: func(s *story) {
			s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "certificates.cert-manager.io", "", ""), never, record.Actor{})
			s.install(doc("cert-manager.io/v1", "Certificate", "tls", "", ""), 2, 21)
			s.warn(s.pod(stuck(s, "default", "volumes: [{secret: {secretName: tls}}]"), "Pending"), "FailedMount", `secret "tls" not found`)
		}, want: lines{"note hook-dependency Job/cleanup", "note uninstall-failed Job/cleanup"}, verdict: judge.Inconclusive},

		{name: "an optional reference", tell: func(s *story) {
			s.install(core("ConfigMap", "scripts", "", ""), 2, 21)
			ran(s, "volumes: [{configMap: {name: scripts, optional: true}}]")
		}},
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
		{name: "its target is gone", tell: func(s *story) {
			s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `Error from server (NotFound): secrets "token" not found`)
		}, want: lines{want[0], "error hook-log Job/cleanup", want[1]}, says: lines{"+ kubectl delete secret token --ignore-not-found"}},
		{name: "the edit is in the branch that was rendered", tell: func(s *story) {
			s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `Error from server (NotFound): secrets "token" not found`)
			const file, command = "templates/job-cleanup.yaml", "kubectl delete secret token"
			s.Release.Files[file] = strings.Replace(s.Release.Files[file], command, "{{- if .Values.now }}\n"+command+" --now\n{{- else }}\n"+command+"\n{{- end }}", 1)
		}, want: lines{want[0], "error hook-log Job/cleanup", want[1]}, says: lines{"- kubectl delete secret token\n+"}},
		{name: "no such command", tell: func(s *story) {
			c := s.ran(s.pod(stuck(s, "default", ""), "Failed"), 128)
			c.Reason, c.Message = "StartError", `exec: "bash": executable file not found in $PATH`
		}, want: want, says: lines{"could not start", `has no "bash"`}},
		{name: "no such image", tell: waiting("Failed", `Failed to pull image "tools:1": docker.io/library/tools:1: not found`), want: want, says: lines{"image does not exist"}},
		{name: "unschedulable", tell: waiting("FailedScheduling", "0/1 nodes are available"), want: want, says: lines{"cannot be scheduled"}},
		{name: "refused admission", tell: func(s *story) {
			s.warn(stuck(s, "default", ""), "FailedCreate", `pods "x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true, seccompProfile ("RuntimeDefault" or "Localhost")`)
		}, want: want, says: lines{"+ securityContext:\n+   allowPrivilegeEscalation: false"}},
		{name: "a bare Pod refused admission", tell: func(s *story) {
			s.fail(record.PhaseUninstall, "denied by policy")
			s.render(core("Pod", "cleanup", hook("post-delete", 0), ""))
			s.Requests = append(s.Requests, record.Request{At: at(22), By: helm, Verb: "create", Resource: "pods", Namespace: "tenant", Name: "cleanup", Code: 403, Message: "denied by policy"})
		}, want: lines{"error hook-failed Pod/cleanup", "error uninstall-failed Pod/cleanup"}},
		{name: "kept alive by a sidecar", tell: func(s *story) {
			pod := s.pod(stuck(s, "default", ""), "Running")
			s.ran(pod, 0)
			proxy := s.ran(pod, 143)
			proxy.Name, proxy.Finished = "proxy", at(31)
		}, want: want, says: lines{"Make proxy a native sidecar"}},
		{name: "success on a retry", tell: func(s *story) {
			pod := s.cleanup(rule("secrets", "get"), "flaky", "Succeeded")
			s.ran(pod, 1, "error: try again")
			s.ran(pod, 0)
		}, want: lines{"warning hook-failed Job/cleanup", "warning hook-log Job/cleanup"}},

		{name: "a native sidecar is killed at the end", tell: func(s *story) {
			pod := s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "default", "true", "initContainers: [{name: proxy, restartPolicy: Always}]"), 22, 25), "Succeeded")
			s.ran(pod, 0)
			proxy := s.ran(pod, 137)
			proxy.Name, proxy.Init = "proxy", true
		}},
		{name: "a node that is too small", tell: waiting("FailedScheduling", "0/1 nodes are available: 1 Insufficient cpu."),
			want: lines{"note hook-failed Job/cleanup", unjudged[0]}, verdict: judge.Inconclusive},
		{name: "an unreachable registry", tell: waiting("Failed", `Failed to pull image "tools:1": dial tcp: lookup registry.example: no such host`),
			want: unjudged, verdict: judge.Inconclusive},
		{name: "an image that may not be pulled", tell: waiting("ErrImageNeverPull", `Container image "tools:1" is not present with pull policy of Never`),
			want: unjudged, verdict: judge.Inconclusive},
		{name: "no network on embedded", tell: func(s *story) {
			s.Environment.Cluster = "embedded"
			s.ran(s.pod(stuck(s, "default", ""), "Failed"), 6, "curl: (6) Could not resolve host: shop")
		}, want: lines{"note hook-failed Job/cleanup", "note hook-log Job/cleanup", unjudged[0]}, verdict: judge.Inconclusive, says: lines{"--cluster kind"}},
		{name: "no credentials on embedded", tell: func(s *story) {
			s.Environment.Cluster = "embedded"
			s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1, `Get "http://localhost:8080/api": dial tcp: connection refused`)
		}, want: lines{want[0], "error hook-log Job/cleanup", want[1]}},
		{name: "no network on kind", tell: func(s *story) {
			s.ran(s.pod(stuck(s, "default", ""), "Failed"), 6, "curl: (6) Could not resolve host: shop")
		}, want: lines{want[0], "error hook-log Job/cleanup", want[1]}},
		{name: "a program that the toolbox lacks", tell: func(s *story) {
			s.ran(s.cleanup(rule("secrets", "get"), "jq", "Succeeded"), 0, "bash: line 1: jq: command not found").Mode = record.ModeToolbox
		}, want: lines{"note hook-log Job/cleanup"}, verdict: judge.Inconclusive},
	})
}

func TestHookLog(t *testing.T) {
	logs := func(log ...string) func(*story) {
		return func(s *story) { s.ran(s.cleanup(rule("secrets", "get"), "jq .", "Succeeded"), 0, log...) }
	}
	tell(t, []tale{
		{name: "a hidden error", tell: logs("starting", "bash: line 1: jq: command not found", "done"),
			want: lines{"error hook-log Job/cleanup"}, says: lines{"still exited 0", `has no "jq"`}},
		{name: "a kind that the cluster lacks", tell: logs(`error: the server doesn't have a resource type "widgets"`), want: lines{"warning hook-log Job/cleanup"}},
		{name: "look-alikes", tell: logs(`Error from server (NotFound): secrets "token" not found`, "finished with 0 errors", `configmap "error-pages" deleted`)},
	})
}

func TestPhasesFailed(t *testing.T) {
	tell(t, []tale{
		{name: "a crash loop", tell: func(s *story) {
			s.fail(record.PhaseInstall, "context deadline exceeded")
			pod := s.operator(rule("pods", "get"))
			s.ask(pod, 3.5, 403, "list", "Secret")
			s.ran(pod, 1, "error: cannot sync")
		}, want: lines{"error rbac-denied Deployment/operator", "error install-failed Deployment/operator"}, says: lines{"keeps crashing", "it said: error: cannot sync"}},
		{name: "a refused object", tell: func(s *story) {
			s.fail(record.PhaseInstall, `1 error occurred: Service "shop" is invalid: spec.ports: Required value`)
			s.render(core("Service", "shop", "", ""))
			s.Requests = append(s.Requests, record.Request{At: at(2), By: helm, Verb: "create", Resource: "services", Namespace: "tenant", Name: "shop", Code: 422,
				Message: `Service "shop" is invalid: spec.ports: Required value`})
		}, want: lines{"error install-failed Service/shop"}},
		{name: "nothing to uninstall", tell: func(s *story) {
			s.fail(record.PhaseInstall, `no matches for kind "Widget"`)
			s.fail(record.PhaseUninstall, "uninstall: Release not loaded: shop: release: not found")
		}, want: lines{"error install-failed Release/shop"}, says: lines{"crds/"}},
		{name: "the chart's own webhook", tell: func(s *story) { s.fail(record.PhaseInstall, "failed calling webhook: dial tcp: connection refused") },
			want: lines{"error install-failed Release/shop"}},
		{name: "a failed pre-delete hook leaves everything", tell: func(s *story) {
			s.fail(record.PhaseUninstall, "job failed")
			s.install(core("ConfigMap", "settings", "", ""), 2, never)
			s.ran(s.pod(s.install(runner("Job", "cleanup", hook("pre-delete", 0), "default", "false", ""), 22, never), "Failed"), 1)
		}, want: append(failing("hook-failed"), "warning leftover-hook Job/cleanup"), says: lines{"Nothing was removed."}},
		{name: "the cluster's own failure", tell: func(s *story) {
			s.fail(record.PhaseUninstall, "etcdserver: request timed out")
		}, want: lines{"note uninstall-failed Release/shop"}, verdict: judge.Inconclusive},
		{name: "too few nodes", tell: func(s *story) {
			s.fail(record.PhaseInstall, "context deadline exceeded")
			s.warn(s.operator(rule("pods", "get")), "FailedScheduling", "1 node(s) didn't match pod anti-affinity rules. preemption: none")
		}, want: lines{"note install-failed Deployment/operator"}, verdict: judge.Inconclusive, says: lines{"too small"}},
		{name: "a workload's image cannot be had", tell: func(s *story) {
			s.fail(record.PhaseInstall, "context deadline exceeded")
			s.warn(s.operator(rule("pods", "get")), "ErrImageNeverPull", "not present with pull policy of Never")
		}, want: lines{"note install-failed Deployment/operator"}, verdict: judge.Inconclusive},
	})
}

func TestAnAccountOfTheJobsNameAndWeightComesFirst(t *testing.T) {
	tell(t, []tale{{name: "so it had been deleted", tell: func(s *story) {
		s.install(core("ServiceAccount", "cleanup", hook("post-delete", 0), ""), 21, 21.5)
		s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", ""), 22, 25)
	}, want: lines{"error hook-serviceaccount Job/cleanup"}, says: lines{"which had been deleted", "code deleted"}}})
}
