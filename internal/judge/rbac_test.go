package judge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestKubectlFallsBackFromAWebSocket(t *testing.T) {
	asks := func(subresource string, fallback int) func(*story) {
		return func(s *story) {
			pod := s.operator(rule("pods/"+subresource, "create"))
			s.ask(pod, 4, 403, "get", "Pod/db").Subresource = subresource
			if fallback != 0 {
				s.ask(pod, 4.1, fallback, "create", "Pod/db").Subresource = subresource
			}
		}
	}
	denied := lines{"error rbac-denied Deployment/operator"}
	tell(t, []tale{
		{name: "exec", tell: asks("exec", 101)},
		{name: "port-forward", tell: asks("portforward", 101)},
		{name: "a client that does not", tell: asks("exec", 0), want: denied, codes: "missing-rule"},
		{name: "both are denied", tell: asks("attach", 403), want: denied, codes: "missing-rule"},
		{name: "another subresource", tell: asks("proxy", 200), want: denied, codes: "missing-rule"},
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
		{
			name: "a fixed namespace",
			tell: func(s *story) {
				s.ask(s.cleanup(rule("secrets", "get"), "kubectl -n shop-system get secret a", "Succeeded"), 23, 403, "get",
					"Secret/a").Namespace = "shop-system"
			},
			want:  lines{"error rbac-denied Job/cleanup"},
			codes: "fixed-namespace",
			says:  lines{"code fixed-namespace", "+ kubectl -n {{ .Release.Namespace }} get secret a"},
		},
		{
			name: "one in which it silently finds nothing",
			tell: func(s *story) {
				s.install(core("Secret", "a", "", ""), 2, 21)
				s.ask(s.cleanup(rule("secrets", "get"), "kubectl delete secret a --namespace=default", "Succeeded"), 23, 404, "delete",
					"Secret/a").Namespace = "default"
			},
			want:  lines{"error namespace-wrong Job/cleanup"},
			codes: "script",
			says:  lines{"--namespace={{ .Release.Namespace }}"},
		},
		{
			name:  "a denial that came late is still real",
			tell:  func(s *story) { s.ask(s.operator(rule("pods", "get")), 23, 403, "get", "Secret/a") },
			want:  denied,
			codes: "missing-rule",
		},
		{
			name: "no rule goes into a leader-election Role",
			tell: func(s *story) {
				s.ask(s.operator(rule("leases, events", "get")), 4, 403, "get", "Secret/a")
			},
			want:  denied,
			codes: "missing-rule",
			says:  lines{"Add a Role that allows get on secrets", "+   name: operator-access"},
		},
		{
			name:  "a name that came from the release's",
			tell:  leaves("shop-token", record.Word{Text: "shop-token", Template: "{{ .Release.Name }}-token"}),
			want:  lines{"error leftover Secret/shop-token"},
			codes: "run-time",
			says:  lines{"secret {{ .Release.Name }}-token "},
		},
		{
			name: "one that only looks so",
			tell: leaves("shop-token", record.Word{Text: "shop", Template: "{{ .Release.Name }}"},
				record.Word{Text: "shop-token", Template: "shop-token"}),
			want:  lines{"error leftover Secret/shop-token"},
			codes: "run-time",
			says:  lines{"secret shop-token "},
		},
		{
			name:  "a random namespace in a name",
			tell:  leaves("key-tenant"),
			want:  lines{"error leftover Secret/key-tenant"},
			codes: "run-time",
			says:  lines{"secret key-{{ .Release.Namespace }} "},
		},
		{
			name: "a finalizer needs its operator",
			tell: func(s *story) {
				s.object(doc("example.com/v1", "Widget", "a", "", "  finalizers: [example.com/drain]\n"), 3, never)
			},
			want:  lines{"error leftover Widget/a"},
			codes: "run-time",
			says:  lines{"in a `pre-delete` hook", "That destroys the data. To keep"},
		},
		{
			name: "a workload without its account",
			tell: func(s *story) {
				s.warn(s.install(runner("Deployment", "shop", "", "nobody", "serve", ""), 2, 21), "FailedCreate", "forbidden")
				s.fail(record.PhaseInstall, "it gave no reason")
			},
			want:  lines{"error install-failed Deployment/shop"},
			codes: "not-ready",
			says:  lines{"It needs ServiceAccount/nobody, which nothing creates."},
		},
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

const (
	claims    = "persistentvolumeclaims"
	forbidden = `E1225 12:00:01.000000 7 reflector.go:205] "Failed to watch" err="persistentvolumeclaims \"data\" ` +
		`is forbidden: User \"system:serviceaccount:tenant:cleanup\" cannot watch ` +
		`resource \"persistentvolumeclaims\" in API group \"\" in the namespace \"tenant\""`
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
		r.Message = `services "frontend" is forbidden: cannot set blockOwnerDeletion ` +
			`if an ownerReference refers to a resource you can't set finalizers on`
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
		r.Admission, r.Message = true,
			`is attempting to grant RBAC permissions not currently held: {APIGroups:[""], Resources:["secrets"], Verbs:["*"]}`
	}
	tell(t, []tale{
		{
			name:  "a hook cannot wait",
			tell:  func(s *story) { cannotWait(s, rule(claims, "get, list, delete")) },
			want:  swallowed,
			codes: "missing-rule errors",
			says: lines{
				"It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.",
				"+22.2s  403 watch persistentvolumeclaims/data as cleanup  (2 times)",
				"templates/role-cleanup.yaml:13, In Role/cleanup, allow watch on persistentvolumeclaims.\n" +
					"- verbs: [get, list, delete]\n+ verbs: [get, list, delete, watch]",
				`+22.5s  Failed to watch: persistentvolumeclaims "data" is forbidden`, "caused by rbac-denied Job/cleanup"},
		},
		{
			name: "an aggregated role gets the rule in a source",
			tell: func(s *story) {
				s.install(doc(rbacVersion, "ClusterRole", "all", "",
					"aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: shop}}]}"), 2, 22)
				s.install(doc(rbacVersion, "ClusterRole", "core", "", "  labels: {part: shop}\n"+rule("pods", "get")), 2, 22)
				s.install(strings.Replace(binding("operator", "", "tenant"), "{kind: Role, name: operator}",
					"{kind: ClusterRole, name: all}", 1), 2, 22)
				s.ask(s.pod(s.install(runner("Deployment", "operator", "", "operator", "run", ""), 3, 21), "Running"), 4, 403, "list", "Pod")
			},
			want:  operator,
			codes: "missing-rule",
			says:  lines{"In ClusterRole/core, allow list on pods"},
		},
		{
			name:  "the edit keeps the quotes",
			tell:  func(s *story) { cannotWait(s, rule(`"`+claims+`"`, `"get", "list", "delete"`)) },
			want:  swallowed,
			codes: "missing-rule errors",
			says:  lines{`+ verbs: ["get", "list", "delete", "watch"]`},
		},
		{
			name: "the edit follows a block list",
			tell: func(s *story) {
				cannotWait(s, "rules:\n- apiGroups:\n  - \"\"\n  verbs:\n  - get\n  - list\n  - delete\n  resources:\n  - "+claims+"\n")
			},
			want:  swallowed,
			codes: "missing-rule errors",
			says:  lines{"yaml:16,", "\n+ - watch"},
		},
		{
			name:  "a named rule that lacks one of the names is left alone",
			tell:  func(s *story) { named(s, "a", "b") },
			want:  operator,
			codes: "missing-rule",
			says:  lines{"allow delete on secrets named a and b.", "+     resourceNames: [\"a\", \"b\"]\n+     verbs: [delete]"},
		},
		{
			name:  "a denial on another name adds a rule for that name",
			tell:  func(s *story) { named(s, "b") },
			want:  operator,
			codes: "missing-rule",
			says:  lines{"+     resourceNames: [\"b\"]\n+     verbs: [delete]"},
		},
		{
			name:  "the named rule that covers the names is extended",
			tell:  func(s *story) { named(s, "a") },
			want:  operator,
			codes: "missing-rule",
			says:  lines{"yaml:14,", "+ verbs: [get, delete]"},
		},
		{
			name:  "a missing wildcard is quoted",
			tell:  func(s *story) { escalates(s, rule("secrets", "get")) },
			want:  operator,
			codes: "missing-rule",
			says:  lines{`+ verbs: [get, "*"]`},
		},
		{
			name: "in a block list too",
			tell: func(s *story) {
				escalates(s, "rules:\n- apiGroups: [\"\"]\n  resources: [secrets]\n  verbs:\n  - get\n")
			},
			want:  operator,
			codes: "missing-rule",
			says:  lines{`+ - "*"`},
		},
		{
			name:  "a wider rule is not extended",
			tell:  func(s *story) { cannotWait(s, rule(claims+", secrets", "get, list, delete")) },
			want:  swallowed,
			codes: "missing-rule errors",
			says:  lines{"+   - apiGroups: [\"\"]\n+     resources: [persistentvolumeclaims]\n+     verbs: [watch]"},
		},
		{
			name: "without an audit log",
			tell: func(s *story) {
				cannotWait(s, rule(claims, "get, list, delete"))
				s.Environment.Audit, s.Requests = false, nil
			},
			want:  swallowed,
			codes: "missing-rule errors",
			says:  lines{"no audit log", "+ verbs: [get, list, delete, watch]"},
		},
		{
			name: "a denied delete also gets what kubectl needs next",
			tell: func(s *story) {
				s.ask(s.cleanup(rule("secrets", "get"), "kubectl delete secret token || true", "Succeeded"), 23, 403, "delete",
					"Secret/token")
			},
			want:  lines{"error rbac-denied Job/cleanup"},
			codes: "missing-rule",
			says:  lines{"+ verbs: [get, list, watch, delete]"},
		},
		{
			name: "a controller at cluster scope",
			tell: func(s *story) {
				r := s.ask(s.operator(rule("pods", "list")), 4, 403, "list", "Pod")
				r.Namespace, r.By.Agent = "", "manager/v0.0.0"
			},
			want:  operator,
			codes: "missing-rule",
			says:  lines{"may not list pods at cluster scope", "Add a ClusterRole that allows list and watch on pods"},
		},
		{
			name:  "the right is on the owner",
			tell:  func(s *story) { blocked(s, record.Ref{Group: "example.com", Kind: "Cluster", Name: "main"}) },
			want:  operator,
			codes: "missing-rule",
			says: lines{
				"+   - apiGroups: [example.com]\n+     resources: [clusters/finalizers]\n+     verbs: [update]",
				"needed on the owner",
			},
		},
		{
			name:  "the owner is not known",
			tell:  func(s *story) { blocked(s) },
			want:  operator,
			codes: "missing-rule",
			says:  lines{"of the owner's kind, not of services"},
		},
		{
			name: "granting what it does not hold",
			tell: func(s *story) {
				r := s.ask(s.operator(rule("pods", "get")), 4, 403, "create", "Role/child")
				r.Admission, r.Message = true, "is attempting to grant RBAC permissions not currently held:\n"+
					`{APIGroups:[""], Resources:["secrets"], Verbs:["get" "list"]}`
			},
			want:  operator,
			codes: "missing-rule",
			says:  lines{"allow get and list on secrets"},
		},
		{
			name: "the binding names another namespace",
			tell: func(s *story) {
				s.install(core("ServiceAccount", "operator", "", ""), 2, 22)
				s.install(doc(rbacVersion, "Role", "operator", "", rule("pods", "list")), 2, 22)
				s.install(binding("operator", "", "default"), 2, 22)
				s.ask(s.pod(s.install(runner("Deployment", "operator", "", "operator", "run", ""), 3, 21), "Running"), 4, 403, "list", "Pod")
			},
			want:  lines{"error namespace-wrong RoleBinding/operator", operator[0]},
			codes: "reference wrong-binding",
			says:  lines{"The binding is what is wrong", "- namespace: default\n+ namespace: {{ .Release.Namespace }}"},
		},
		{
			name: "the binding's role does not exist",
			tell: func(s *story) {
				s.install(binding("operator", "", "tenant"), 2, 22)
				s.ask(s.pod(s.install(runner("Deployment", "operator", "", "operator", "run", ""), 3, 21), "Running"), 4, 403, "list", "Pod")
			},
			want:  operator,
			codes: "wrong-binding",
			says:  lines{"refers to Role/operator, which does not exist"},
		},

		{
			name: "kubectl looks at its namespace after a NotFound",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "get"), "kubectl get secret token || true", "Succeeded")
				s.ask(pod, 23, 404, "get", "Secret/token")
				s.ask(pod, 23.1, 403, "get", "Namespace/tenant")
			},
		},
		{
			name: "but a look of its own is a fault",
			tell: func(s *story) {
				s.ask(s.cleanup(rule("secrets", "get"), "kubectl get ns", "Succeeded"), 23, 403, "get", "Namespace/tenant")
			},
			want:  lines{"error rbac-denied Job/cleanup"},
			codes: "missing-rule",
		},
		{
			name: "auth can-i",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "get"), "kubectl auth can-i delete pods", "Succeeded")
				s.ran(pod, 0, "no")
				s.ask(pod, 23, 201, "create", "SelfSubjectAccessReview")
			},
		},
		{
			name: "a denial that clears, in the log too",
			tell: func(s *story) {
				cannotWait(s, rule(claims, "get, list, delete, watch"))
				s.ask(s.objects[len(s.objects)-1], 23, 200, "watch", "PersistentVolumeClaim/data")
			},
		},
		{
			name: "but not because another workload gets through",
			tell: func(s *story) {
				s.ask(s.operator(rule("pods", "list")), 9, 200, "list", "Pod")
				s.ask(s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "operator", "true", ""), 1.1, 1.9), "Succeeded"), 1.5,
					403, "list", "Pod")
			},
			want:  lines{"error hook-serviceaccount Job/setup", "error rbac-denied Job/setup"},
			codes: "not-a-hook lapsed-grant",
		},
		{name: "a binding that is only new", tell: func(s *story) { s.ask(s.operator(rule("pods", "list")), 3.1, 403, "list", "Pod") }},
		{
			name: "another admission's refusal",
			tell: func(s *story) {
				r := s.ask(s.operator(rule("pods", "create")), 9, 403, "create", "Pod/worker")
				r.Admission, r.Message = true, "exceeded quota"
			},
		},
		{
			name: "another party's pod",
			tell: func(s *story) {
				s.ask(s.operator(rule("pods", "get")), 9, 403, "list", "Secret").By.Party = record.PartyRequired
			},
		},
		{
			name:  "after its workload was deleted",
			tell:  func(s *story) { s.ask(s.operator(rule("pods", "list")), 23, 403, "list", "Pod") },
			want:  lines{"note rbac-denied Deployment/operator"},
			codes: "while-stopping",
		},
	})
}
