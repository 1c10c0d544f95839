package judge_test

import (
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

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
		{name: "one event of a list", tell: dropped("helm.sh/hook: pre-install, post-uninstall"), want: want, says: lines{"+ helm.sh/hook: pre-install,post-delete"}},
		{name: "no comma", tell: dropped("helm.sh/hook: pre-install pre_upgrade"), want: want, says: lines{"+ helm.sh/hook: pre-install,pre-upgrade"}},
		{name: "nothing like an event", tell: dropped("helm.sh/hook: nightly"), want: want, says: lines{"Write one of pre-install,"}},
		{name: "a policy", tell: rendered("helm.sh/hook: pre-delete\nhelm.sh/hook-delete-policy: 'hook-failed,hook-success'"), want: want,
			says: lines{"+ helm.sh/hook-delete-policy: 'hook-failed,hook-succeeded'"}},
		{name: "a weight", tell: rendered("helm.sh/hook: pre-delete\nhelm.sh/hook-weight: \"-5.0\""), want: want, says: lines{`+ helm.sh/hook-weight: "-5"`}},
		{name: "a key", tell: rendered("helm.sh/hooks: pre-delete"), want: want, says: lines{"+ helm.sh/hook: pre-delete"}},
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
		{name: "a node selector", tell: both("nodeSelector: {arch: a}", ""), want: want, says: lines{"code node-selector", "+   nodeSelector: {arch: a}"}},
		{name: "pull secrets", tell: both("imagePullSecrets: [{name: a}]", ""), want: want, says: lines{"code pull-secrets"}},
		{name: "from its account", tell: both("imagePullSecrets: [{name: a}]", "", core("ServiceAccount", "bye", "", "imagePullSecrets: [{name: a}]"))},
		{name: "a wider toleration", tell: both("tolerations: [{key: a, value: b}]", "tolerations: [{operator: Exists}]")},
		{name: "only one workload has it", tell: both("tolerations: [{key: a}]", "", runner("StatefulSet", "db", "", "default", "serve", ""))},
		{name: "a quota", tell: both("", "", core("ResourceQuota", "room", "", "spec: {hard: {limits.cpu: 1}}")), want: want, says: lines{"does not state limits.cpu"}},
		{name: "no way to the API server", tell: both("", "", binding("bye", "", "tenant"), policy("{policyTypes: [Egress], egress: [{ports: [{port: 53}]}, {to: [{podSelector: {}}]}]}")),
			want: want, says: lines{"keeps it from the API server"}},
		{name: "a way there", tell: both("", "", binding("bye", "", "tenant"), policy("{egress: [{ports: [{port: 6443}]}]}"))},
		{name: "no way to a Service", tell: both("", "", service, policy("{podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]}")),
			want: want, says: lines{"keeps it from Service/db"}},
	})
}

func TestLeftoverChange(t *testing.T) {
	changed := func(kind, name string, d record.Difference) func(*story) {
		return func(s *story) {
			d.Act = record.Act{At: at(5), By: actor(s.operator(rule("pods", "get")))}
			s.foreign(record.PartyCluster, core(kind, name, "", ""), never, record.Actor{}).Unrestored = []record.Difference{d}
		}
	}
	label := record.Difference{Field: "metadata.labels.tier", Old: `"a"`, New: `"b"`}
	tell(t, []tale{
		{name: "both values", tell: changed("ConfigMap", "shared", label), want: lines{"error leftover-change ConfigMap/shared"},
			says: lines{`Deployment/operator changed metadata.labels.tier from "a" to "b"`}},
		{name: "a label on its own namespace", tell: changed("Namespace", "tenant", label), want: lines{"warning leftover-change Namespace/tenant"}},
	})
}

func TestAFindingThatRestsOnAGuess(t *testing.T) {
	stumbles := func(line string) func(*story) {
		return func(s *story) {
			s.probe(record.ProbePlanted, func(s *story) {
				s.Planted = []record.Plant{{Ref: s.foreign(record.PartyPlanted, core("Secret", "guess", "", ""), never, record.Actor{}).Ref}}
				pod := s.cleanup(rule("secrets", "list"), "clean", "Succeeded")
				s.ask(pod, 23, 200, "list", "Secret")
				s.ran(pod, 0, line)
			})
		}
	}
	tell(t, []tale{
		{name: "may be the guess's fault", tell: stumbles("error: resource name may not be empty"), want: lines{"warning hook-log Job/cleanup"}, says: lines{"rests on a guess: Secret/guess"}},
		{name: "or cannot be", tell: stumbles("bash: line 2: kubctl: command not found"), want: lines{"error hook-log Job/cleanup"}, says: lines{"rests on a guess"}},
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
		{name: "unless every try failed", tell: logs(loop, failure, failure, failure), want: want},
		{name: "or the error is another command's", tell: logs(loop, failure, "rm: cannot remove '/a': Permission denied"), want: want, says: lines{"rm: cannot"}},
		{name: "a request that went through later", tell: func(s *story) {
			pod := s.cleanup(rule("secrets", "update"), "clean", "Succeeded")
			s.ask(pod, 23, 409, "update", "Secret/a").Message = "the object has been modified"
			s.ask(pod, 24, 200, "update", "Secret/a")
			s.ran(pod, 0, "Error from server (Conflict): the object has been modified")
		}},
	})
}

func TestRightCauses(t *testing.T) {
	denied := lines{"error rbac-denied Deployment/operator"}
	leaves := func(name string, words ...record.Word) func(*story) {
		return func(s *story) {
			s.Release.Words = words
			s.object(core("Secret", name, "", ""), 3, never)
		}
	}
	tell(t, []tale{
		{name: "a fixed namespace", tell: func(s *story) {
			s.ask(s.cleanup(rule("secrets", "get"), "kubectl -n shop-system get secret a", "Succeeded"), 23, 403, "get", "Secret/a").Namespace = "shop-system"
		}, want: lines{"error rbac-denied Job/cleanup"}, says: lines{"code fixed-namespace", "+ kubectl -n {{ .Release.Namespace }} get secret a"}},
		{name: "one in which it silently finds nothing", tell: func(s *story) {
			s.install(core("Secret", "a", "", ""), 2, 21)
			s.ask(s.cleanup(rule("secrets", "get"), "kubectl delete secret a --namespace=default", "Succeeded"), 23, 404, "delete", "Secret/a").Namespace = "default"
		}, want: lines{"error namespace-wrong Job/cleanup"}, says: lines{"--namespace={{ .Release.Namespace }}"}},
		{name: "a denial that came late is still real", tell: func(s *story) { s.ask(s.operator(rule("pods", "get")), 23, 403, "get", "Secret/a") }, want: denied},
		{name: "no rule goes into a leader-election Role", tell: func(s *story) {
			s.ask(s.operator(rule("leases, events", "get")), 4, 403, "get", "Secret/a")
		}, want: denied, says: lines{"Add a Role that allows get on secrets", "+   name: operator-access"}},
		{name: "a name that came from the release's", tell: leaves("shop-token", record.Word{Text: "shop-token", Template: "{{ .Release.Name }}-token"}),
			want: lines{"error leftover Secret/shop-token"}, says: lines{"secret {{ .Release.Name }}-token "}},
		{name: "one that only looks so", tell: leaves("shop-token", record.Word{Text: "shop", Template: "{{ .Release.Name }}"}, record.Word{Text: "shop-token", Template: "shop-token"}),
			want: lines{"error leftover Secret/shop-token"}, says: lines{"secret shop-token "}},
		{name: "a random namespace in a name", tell: leaves("key-tenant"), want: lines{"error leftover Secret/key-tenant"}, says: lines{"secret key-{{ .Release.Namespace }} "}},
		{name: "a finalizer needs its operator", tell: func(s *story) {
			s.object(doc("example.com/v1", "Widget", "a", "", "  finalizers: [example.com/drain]\n"), 3, never)
		}, want: lines{"error leftover Widget/a"}, says: lines{"in a `pre-delete` hook", "That destroys the data. To keep"}},
		{name: "a workload without its account", tell: func(s *story) {
			s.warn(s.install(runner("Deployment", "shop", "", "nobody", "serve", ""), 2, 21), "FailedCreate", "forbidden")
			s.fail(record.PhaseInstall, "it gave no reason")
		}, want: lines{"error install-failed Deployment/shop"}, says: lines{"It needs ServiceAccount/nobody, which nothing creates."}},
	})
}

func TestUpgradeDamage(t *testing.T) {
	upgraded := func(tell func(*story)) func(*story) {
		return func(s *story) {
			s.probe(record.ProbeUpgrade, func(s *story) {
				s.Phases = slices.Insert(s.Phases, 1, record.Phase{Name: record.PhaseUpgrade, Start: at(11), End: at(15)})
				tell(s)
			})
		}
	}
	tell(t, []tale{
		{name: "a claim that is a hook", tell: upgraded(func(s *story) {
			claim := core("PersistentVolumeClaim", "data", "helm.sh/hook: pre-install,pre-upgrade", "")
			s.install(claim, 2, 12)
			s.object(claim, 13, 21)
		}), want: lines{"error upgrade-damage PersistentVolumeClaim/data"}, says: lines{"code recreated"}},
		{name: "an object that became a hook", tell: upgraded(func(s *story) {
			s.render(core("Service", "web", "helm.sh/hook: pre-install", ""))
			s.object(core("Service", "web", "", ""), 2, 12)
		}), want: lines{"error upgrade-damage Service/web"}, says: lines{"code became-hook"}},
		{name: "one that is dropped and not needed", tell: upgraded(func(s *story) {
			s.install(core("ConfigMap", "old", "", ""), 2, 12)
			s.Release.Manifests[0].Superseded = true
		})},
	})
}

func TestWhatFixMustNotWrite(t *testing.T) {
	for name, test := range map[string]struct {
		verb, about, namespace string
		withheld               bool
	}{
		"a namespace's Secrets":  {"list", "Secret", "tenant", false},
		"a cluster's Secrets":    {"list", "Secret", "", true},
		"acting as someone else": {"impersonate", "ServiceAccount/a", "tenant", true},
	} {
		s := newStory()
		s.ask(s.operator(rule("pods", "get")), 4, 403, test.verb, test.about).Namespace = test.namespace
		if f := judge.Judge(s.recording(), judge.Error).Findings[0]; len(f.Edits) == 0 || (f.Withheld != "") != test.withheld {
			t.Errorf("%s: got %+v", name, f)
		}
	}
}
