package judge_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestNamespaces(t *testing.T) {
	without := func(text string) string {
		return strings.Replace(text, "  namespace: {{ .Release.Namespace }}\n", "", 1)
	}
	in := func(namespace, text string) string {
		return strings.Replace(text, "{{ .Release.Namespace }}", namespace, 1)
	}
	account, settings := core("ServiceAccount", "shop", "", ""), core("ConfigMap", "settings", "", "")
	tell(t, []tale{
		{
			name:  "a split release",
			tell:  func(s *story) { s.render(without(account)); s.render(settings) },
			want:  lines{"error namespace-missing ServiceAccount/shop"},
			codes: "splits-release",
			says:  lines{"yaml:4,", "\n+ namespace: {{ .Release.Namespace }}"},
		},
		{
			name:  "none has one",
			tell:  func(s *story) { s.render(without(account)) },
			want:  lines{"warning namespace-missing ServiceAccount/shop"},
			codes: "unset",
		},
		{
			name: "only a hook has one",
			tell: func(s *story) {
				s.render(without(account))
				s.render(core("ConfigMap", "settings", hook("pre-install", 0), ""))
			},
			want:  lines{"warning namespace-missing ServiceAccount/shop"},
			codes: "unset",
		},
		{
			name: "a hook lacks one",
			tell: func(s *story) {
				s.render(account)
				s.render(without(core("ConfigMap", "settings", hook("pre-install", 0), "")))
			},
			want:  lines{"warning namespace-missing ConfigMap/settings"},
			codes: "unset",
		},
		{
			name: "under the template installer",
			tell: func(s *story) {
				s.Environment.Installer, s.Release.ContextNamespace = "template", "context"
				s.install(without(account), 2, 21)
				s.install(binding("shop", "", "tenant"), 2, 21)
			},
			want:  lines{"error namespace-missing ServiceAccount/shop", "error namespace-wrong RoleBinding/shop"},
			codes: "splits-release reference",
			says:  lines{"created in namespace context, not in tenant", "caused by namespace-missing ServiceAccount/shop"},
		},
		{
			name: "cluster-scoped kinds and test hooks",
			tell: func(s *story) {
				s.render(settings)
				s.render(doc("cert-manager.io/v1", "ClusterIssuer", "shop", "", ""))
				s.render(without(core("Pod", "test", "helm.sh/hook: test", "")))
			},
		},
		{
			name: "a kind whose scope is a guess",
			tell: func(s *story) {
				s.render(settings)
				s.render(without(doc("example.com/v1", "Widget", "shop", "", "")))
				s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", ""),
					never, record.Actor{})
			},
		},

		{
			name: "a hard-coded namespace",
			tell: func(s *story) {
				s.Release.NamespacesInValues = lines{"default"}
				s.render(in("default", settings))
			},
			want:  lines{"error namespace-wrong ConfigMap/settings"},
			codes: "fixed",
			says:  lines{"- namespace: default\n+ namespace: {{ .Release.Namespace }}"},
		},
		{
			name: "a webhook's Service",
			tell: func(s *story) {
				s.render(core("Service", "webhook", "", ""))
				s.render(webhook("", "default", "Fail"))
			},
			want:  lines{"error namespace-wrong ValidatingWebhookConfiguration/shop"},
			codes: "reference",
		},
		{
			name:  "a system namespace",
			tell:  func(s *story) { s.render(in("kube-system", settings)) },
			want:  lines{"note namespace-wrong ConfigMap/settings"},
			codes: "system",
		},
		{
			name: "only OpenShift's own namespaces are system namespaces",
			tell: func(s *story) {
				s.render(in("openshifter", settings))
				s.render(in("openshift", account))
				s.render(in("openshift-monitoring", core("Service", "metrics", "", "")))
			},
			want: lines{
				"error namespace-wrong ConfigMap/settings",
				"note namespace-wrong Service/metrics",
				"note namespace-wrong ServiceAccount/shop",
			},
			codes: "fixed system system",
		},
		{
			name: "a cluster-scoped object refers to the context's namespace",
			tell: func(s *story) {
				s.Environment.Installer, s.Release.ContextNamespace = "template", "context"
				s.render(core("Service", "webhook", "", ""))
				s.render(webhook("", "context", "Fail"))
			},
			want:  lines{"error namespace-wrong ValidatingWebhookConfiguration/shop"},
			says:  lines{"- namespace: context\n+ namespace: {{ .Release.Namespace }}"},
			omits: lines{"metadata.namespace"},
		},
		{
			name: "a reference to an object in a third namespace",
			tell: func(s *story) {
				s.render(core("Namespace", "jobs", "", ""))
				s.render(in("jobs", account))
				s.render(binding("shop", "", "default"))
			},
			want:  lines{"error namespace-wrong RoleBinding/shop"},
			says:  lines{"the same namespace as ServiceAccount/shop, which is in jobs."},
			omits: lines{".Release.Namespace"},
		},
		{
			name: "one from the values",
			tell: func(s *story) {
				s.Release.NamespacesInValues = lines{"monitoring"}
				m := s.render(in("monitoring", settings))
				s.Release.Files[m.Source.File] = in("{{ .Values.namespace }}", settings)
			},
			want:  lines{"note namespace-wrong ConfigMap/settings"},
			codes: "from-values",
		},
		{
			name: "one that the chart creates",
			tell: func(s *story) { s.render(core("Namespace", "jobs", "", "")); s.render(in("jobs", settings)) },
		},
		{
			name: "the authentication reader",
			tell: func(s *story) {
				s.render(in("kube-system", binding("extension-apiserver-authentication-reader", "", "tenant")))
			},
		},
		{name: "a subject that is not the release's", tell: func(s *story) { s.render(binding("prometheus", "", "monitoring")) }},
	})
}

func TestOnlyTheNamespaceIsReplacedInAScript(t *testing.T) {
	const release = "{{ .Release.Namespace }}"
	const nextLine = "\n              "
	// Each script has NS where the namespace "default" is meant.
	for _, script := range []string{
		"kubectl patch serviceaccount default -n NS",
		"kubectl -n NS patch serviceaccount default",
		`kubectl patch serviceaccount "default" --namespace="NS"`,
		"kubectl patch sa/default -nNS",
		"kubectl get sa default" + nextLine + "kubectl patch sa default --namespace NS",
		"kubectl patch sa default -n \\" + nextLine + "NS",
		`target_ns=NS; kubectl patch sa default -n "$target_ns"`,
		`for ns in NS; do kubectl patch sa default -n "$ns"; done`,
		"curl -X PATCH https://api/api/v1/namespaces/NS/serviceaccounts/default",
		"patch-account.sh NS",
	} {
		s := newStory()
		pod := s.cleanup(rule("serviceaccounts", "patch"), strings.ReplaceAll(script, "NS", "default"), "Succeeded")
		s.ask(pod, 23, 403, "patch", "ServiceAccount/default").Namespace = "default"
		const file = "templates/job-cleanup.yaml"
		text := s.Release.Files[file]
		for _, e := range judge.Judge(s.recording(), judge.Error).Findings[0].Edits {
			text = strings.Replace(text, strings.Join(e.Old, "\n"), strings.Join(e.New, "\n"), 1)
		}
		if want := strings.ReplaceAll(script, "NS", release); !strings.Contains(text, want+"\n") {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestTheNamespaceInArgumentsAndEnvironment(t *testing.T) {
	denied := func(container string) func(*story) {
		return func(s *story) {
			text := runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "true", "")
			text = text[:strings.Index(text, "          args:")] + "          " + strings.ReplaceAll(container, "\n", "\n          ")
			s.rights("cleanup", hook("post-delete", -1), rule("secrets", "get"), 21, 26)
			s.ask(s.pod(s.install(text, 22, 25), "Succeeded"), 23, 403, "get", "Secret/default").Namespace = "default"
		}
	}
	want := lines{"error rbac-denied Job/cleanup"}
	tell(t, []tale{
		{
			name:  "a list on one line",
			tell:  denied(`args: ["get", "secret", "default", "-n", "default"]`),
			want:  want,
			codes: "fixed-namespace",
			says:  lines{`+ args: ["get", "secret", "default", "-n", "{{ .Release.Namespace }}"]`},
		},
		{
			name:  "a list with an item on each line",
			tell:  denied("args:\n- secret\n- default\n- -n\n- default"),
			want:  want,
			codes: "fixed-namespace",
			says:  lines{"yaml:21,", "+ - {{ .Release.Namespace }}"},
		},
		{
			name:  "a variable",
			tell:  denied("env:\n- name: SECRET\n  value: default\n- name: NAMESPACE\n  value: default"),
			want:  want,
			codes: "fixed-namespace",
			says:  lines{"yaml:21,", "+ value: {{ .Release.Namespace }}"},
		},
	})
}
