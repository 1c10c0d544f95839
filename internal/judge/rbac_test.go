package judge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	claims    = "persistentvolumeclaims"
	forbidden = `E1225 12:00:01.000000 7 reflector.go:205] "Failed to watch" err="persistentvolumeclaims \"data\" is forbidden: User \"system:serviceaccount:tenant:cleanup\" cannot watch resource \"persistentvolumeclaims\" in API group \"\" in the namespace \"tenant\""`
)

// cannotWait is the first founding bug.
func cannotWait(s *story, rules string) {
	pod := s.cleanup(rules, "kubectl delete pvc data", "Succeeded")
	s.ran(pod, 0, forbidden)
	s.ask(pod, 22.1, 200, "delete", "PersistentVolumeClaim/data")
	s.ask(pod, 22.2, 403, "watch", "PersistentVolumeClaim/data")
	s.ask(pod, 22.3, 403, "watch", "PersistentVolumeClaim/data")
}

func TestRBACDenied(t *testing.T) {
	swallowed := lines{"error rbac-denied Job/cleanup", "error hook-log Job/cleanup"}
	operator := lines{"error rbac-denied Deployment/operator"}
	blocked := func(s *story, owners ...record.Ref) {
		pod := s.operator(rule("services", "create"))
		s.serve("example.com", "Cluster")
		r := s.ask(pod, 4, 403, "create", "Service/frontend")
		r.Admission, r.Owners = true, owners
		r.Message = `services "frontend" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on`
	}
	named := func(s *story, names ...string) {
		const only = "  - apiGroups: [\"\"]\n    resources: [secrets]\n    resourceNames: [%s]\n    verbs: [get]\n"
		pod := s.operator("rules:\n" + fmt.Sprintf(only, "z") + fmt.Sprintf(only, "a"))
		for _, name := range names {
			s.ask(pod, 4, 403, "delete", "Secret/"+name).By.Agent = "operator"
		}
	}
	escalates := func(s *story, rules string) {
		r := s.ask(s.operator(rules), 4, 403, "create", "Role/all")
		r.Admission, r.Message = true, `is attempting to grant RBAC permissions not currently held: {APIGroups:[""], Resources:["secrets"], Verbs:["*"]}`
	}
	tell(t, []tale{
		{name: "a hook cannot wait", tell: func(s *story) { cannotWait(s, rule(claims, "get, list, delete")) }, want: swallowed, says: lines{
			"It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.",
			"+22.2s  403 watch persistentvolumeclaims/data as cleanup  (2 times)",
			"templates/role-cleanup.yaml:13, In Role/cleanup, allow watch on persistentvolumeclaims.\n- verbs: [get, list, delete]\n+ verbs: [get, list, delete, watch]",
			`+22.5s  Failed to watch: persistentvolumeclaims "data" is forbidden`, "caused by rbac-denied Job/cleanup"}},
		{name: "an aggregated role gets the rule in a source", tell: func(s *story) {
			s.install(doc(rbacVersion, "ClusterRole", "all", "", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: shop}}]}"), 2, 22)
			s.install(doc(rbacVersion, "ClusterRole", "core", "", "  labels: {part: shop}\n"+rule("pods", "get")), 2, 22)
			s.install(strings.Replace(binding("operator", "", "tenant"), "{kind: Role, name: operator}", "{kind: ClusterRole, name: all}", 1), 2, 22)
			s.ask(s.pod(s.install(runner("Deployment", "operator", "", "operator", "run", ""), 3, 21), "Running"), 4, 403, "list", "Pod")
		}, want: operator, says: lines{"In ClusterRole/core, allow list on pods"}},
		{name: "the edit keeps the quotes", tell: func(s *story) { cannotWait(s, rule(`"`+claims+`"`, `"get", "list", "delete"`)) },
			want: swallowed, says: lines{`+ verbs: ["get", "list", "delete", "watch"]`}},
		{name: "the edit follows a block list", tell: func(s *story) {
			cannotWait(s, "rules:\n- apiGroups:\n  - \"\"\n  verbs:\n  - get\n  - list\n  - delete\n  resources:\n  - "+claims+"\n")
		}, want: swallowed, says: lines{"yaml:16,", "\n+ - watch"}},
		{name: "a named rule that lacks one of the names is left alone", tell: func(s *story) { named(s, "a", "b") }, want: operator,
			says: lines{"allow delete on secrets named a and b.", "+     resourceNames: [\"a\", \"b\"]\n+     verbs: [delete]"}},
		{name: "a denial on another name adds a rule for that name", tell: func(s *story) { named(s, "b") }, want: operator,
			says: lines{"+     resourceNames: [\"b\"]\n+     verbs: [delete]"}},
		{name: "the named rule that covers the names is extended", tell: func(s *story) { named(s, "a") }, want: operator,
			says: lines{"yaml:14,", "+ verbs: [get, delete]"}},
		{name: "a missing wildcard is quoted", tell: func(s *story) { escalates(s, rule("secrets", "get")) }, want: operator, says: lines{`+ verbs: [get, "*"]`}},
		{name: "in a block list too", tell: func(s *story) {
			escalates(s, "rules:\n- apiGroups: [\"\"]\n  resources: [secrets]\n  verbs:\n  - get\n")
		}, want: operator, says: lines{`+ - "*"`}},
		{name: "a wider rule is not extended", tell: func(s *story) { cannotWait(s, rule(claims+", secrets", "get, list, delete")) },
			want: swallowed, says: lines{"+   - apiGroups: [\"\"]\n+     resources: [persistentvolumeclaims]\n+     verbs: [watch]"}},
		{name: "without an audit log", tell: func(s *story) {
			cannotWait(s, rule(claims, "get, list, delete"))
			s.Environment.Audit, s.Requests = false, nil
		}, want: swallowed, says: lines{"no audit log", "+ verbs: [get, list, delete, watch]"}},
		{name: "a denied delete also gets what kubectl needs next", tell: func(s *story) {
			s.ask(s.cleanup(rule("secrets", "get"), "kubectl delete secret token || true", "Succeeded"), 23, 403, "delete", "Secret/token")
		}, want: lines{"error rbac-denied Job/cleanup"}, says: lines{"+ verbs: [get, list, watch, delete]"}},
		{name: "a controller at cluster scope", tell: func(s *story) {
			r := s.ask(s.operator(rule("pods", "list")), 4, 403, "list", "Pod")
			r.Namespace, r.By.Agent = "", "manager/v0.0.0"
		}, want: operator, says: lines{"may not list pods at cluster scope", "Add a ClusterRole that allows list and watch on pods"}},
		{name: "the right is on the owner", tell: func(s *story) { blocked(s, record.Ref{Group: "example.com", Kind: "Cluster", Name: "main"}) },
			want: operator, says: lines{"+   - apiGroups: [example.com]\n+     resources: [clusters/finalizers]\n+     verbs: [update]", "needed on the owner"}},
		{name: "the owner is not known", tell: func(s *story) { blocked(s) }, want: operator, says: lines{"of the owner's kind, not of services"}},
		{name: "granting what it does not hold", tell: func(s *story) {
			r := s.ask(s.operator(rule("pods", "get")), 4, 403, "create", "Role/child")
			r.Admission, r.Message = true, "is attempting to grant RBAC permissions not currently held:\n"+`{APIGroups:[""], Resources:["secrets"], Verbs:["get" "list"]}`
		}, want: operator, says: lines{"allow get and list on secrets"}},
		{name: "the binding names another namespace", tell: func(s *story) {
			s.install(core("ServiceAccount", "operator", "", ""), 2, 22)
			s.install(doc(rbacVersion, "Role", "operator", "", rule("pods", "list")), 2, 22)
			s.install(binding("operator", "", "default"), 2, 22)
			s.ask(s.pod(s.install(runner("Deployment", "operator", "", "operator", "run", ""), 3, 21), "Running"), 4, 403, "list", "Pod")
		}, want: lines{"error namespace-wrong RoleBinding/operator", operator[0]}, says: lines{"The binding is what is wrong", "- namespace: default\n+ namespace: {{ .Release.Namespace }}"}},
		{name: "the binding's role does not exist", tell: func(s *story) {
			s.install(binding("operator", "", "tenant"), 2, 22)
			s.ask(s.pod(s.install(runner("Deployment", "operator", "", "operator", "run", ""), 3, 21), "Running"), 4, 403, "list", "Pod")
		}, want: operator, says: lines{"refers to Role/operator, which does not exist"}},

		{name: "kubectl looks at its namespace after a NotFound", tell: func(s *story) {
			pod := s.cleanup(rule("secrets", "get"), "kubectl get secret token || true", "Succeeded")
			s.ask(pod, 23, 404, "get", "Secret/token")
			s.ask(pod, 23.1, 403, "get", "Namespace/tenant")
		}},
		{name: "but a look of its own is a fault", tell: func(s *story) {
			s.ask(s.cleanup(rule("secrets", "get"), "kubectl get ns", "Succeeded"), 23, 403, "get", "Namespace/tenant")
		}, want: lines{"error rbac-denied Job/cleanup"}},
		{name: "auth can-i", tell: func(s *story) {
			pod := s.cleanup(rule("secrets", "get"), "kubectl auth can-i delete pods", "Succeeded")
			s.ran(pod, 0, "no")
			s.ask(pod, 23, 201, "create", "SelfSubjectAccessReview")
		}},
		{name: "a denial that clears, in the log too", tell: func(s *story) {
			cannotWait(s, rule(claims, "get, list, delete, watch"))
			s.ask(s.objects[len(s.objects)-1], 23, 200, "watch", "PersistentVolumeClaim/data")
		}},
		{name: "but not because another workload gets through", tell: func(s *story) {
			s.ask(s.operator(rule("pods", "list")), 9, 200, "list", "Pod")
			s.ask(s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "operator", "true", ""), 1.1, 1.9), "Succeeded"), 1.5, 403, "list", "Pod")
		}, want: lines{"error hook-serviceaccount Job/setup", "error rbac-denied Job/setup"}},
		{name: "a binding that is only new", tell: func(s *story) { s.ask(s.operator(rule("pods", "list")), 3.1, 403, "list", "Pod") }},
		{name: "another admission's refusal", tell: func(s *story) {
			r := s.ask(s.operator(rule("pods", "create")), 9, 403, "create", "Pod/worker")
			r.Admission, r.Message = true, "exceeded quota"
		}},
		{name: "another party's pod", tell: func(s *story) {
			s.ask(s.operator(rule("pods", "get")), 9, 403, "list", "Secret").By.Party = record.PartyRequired
		}},
		{name: "after its workload was deleted", tell: func(s *story) { s.ask(s.operator(rule("pods", "list")), 23, 403, "list", "Pod") },
			want: lines{"note rbac-denied Deployment/operator"}},
	})
}

func TestNamespaces(t *testing.T) {
	without := func(text string) string {
		return strings.Replace(text, "  namespace: {{ .Release.Namespace }}\n", "", 1)
	}
	in := func(namespace, text string) string {
		return strings.Replace(text, "{{ .Release.Namespace }}", namespace, 1)
	}
	account, settings := core("ServiceAccount", "shop", "", ""), core("ConfigMap", "settings", "", "")
	tell(t, []tale{
		{name: "a split release", tell: func(s *story) { s.render(without(account)); s.render(settings) },
			want: lines{"error namespace-missing ServiceAccount/shop"}, says: lines{"yaml:4,", "\n+ namespace: {{ .Release.Namespace }}"}},
		{name: "none has one", tell: func(s *story) { s.render(without(account)) }, want: lines{"warning namespace-missing ServiceAccount/shop"}},
		{name: "only a hook has one", tell: func(s *story) {
			s.render(without(account))
			s.render(core("ConfigMap", "settings", hook("pre-install", 0), ""))
		}, want: lines{"warning namespace-missing ServiceAccount/shop"}},
		{name: "a hook lacks one", tell: func(s *story) {
			s.render(account)
			s.render(without(core("ConfigMap", "settings", hook("pre-install", 0), "")))
		}, want: lines{"warning namespace-missing ConfigMap/settings"}},
		{name: "under the template installer", tell: func(s *story) {
			s.Environment.Installer, s.Release.ContextNamespace = "template", "context"
			s.install(without(account), 2, 21)
			s.install(binding("shop", "", "tenant"), 2, 21)
		}, want: lines{"error namespace-missing ServiceAccount/shop", "error namespace-wrong RoleBinding/shop"},
			says: lines{"created in namespace context, not in tenant", "caused by namespace-missing ServiceAccount/shop"}},
		{name: "cluster-scoped kinds and test hooks", tell: func(s *story) {
			s.render(settings)
			s.render(doc("cert-manager.io/v1", "ClusterIssuer", "shop", "", ""))
			s.render(without(core("Pod", "test", "helm.sh/hook: test", "")))
		}},
		{name: "a kind whose scope is a guess", tell: func(s *story) {
			s.render(settings)
			s.render(without(doc("example.com/v1", "Widget", "shop", "", "")))
			s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", ""), never, record.Actor{})
		}},

		{name: "a hard-coded namespace", tell: func(s *story) {
			s.Release.NamespacesInValues = lines{"default"}
			s.render(in("default", settings))
		}, want: lines{"error namespace-wrong ConfigMap/settings"}, says: lines{"- namespace: default\n+ namespace: {{ .Release.Namespace }}"}},
		{name: "a webhook's Service", tell: func(s *story) {
			s.render(core("Service", "webhook", "", ""))
			s.render(webhook("", "default", "Fail"))
		}, want: lines{"error namespace-wrong ValidatingWebhookConfiguration/shop"}},
		{name: "a system namespace", tell: func(s *story) { s.render(in("kube-system", settings)) }, want: lines{"note namespace-wrong ConfigMap/settings"}},
		{name: "one from the values", tell: func(s *story) {
			s.Release.NamespacesInValues = lines{"monitoring"}
			m := s.render(in("monitoring", settings))
			s.Release.Files[m.Source.File] = in("{{ .Values.namespace }}", settings)
		}, want: lines{"note namespace-wrong ConfigMap/settings"}},
		{name: "one that the chart creates", tell: func(s *story) { s.render(core("Namespace", "jobs", "", "")); s.render(in("jobs", settings)) }},
		{name: "the authentication reader", tell: func(s *story) {
			s.render(in("kube-system", binding("extension-apiserver-authentication-reader", "", "tenant")))
		}},
		{name: "a subject that is not the release's", tell: func(s *story) { s.render(binding("prometheus", "", "monitoring")) }},
	})
}
