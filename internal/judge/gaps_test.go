package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAnImageThatDidNotComeIsNotAlwaysWrong(t *testing.T) {
	pull := func(name, message, says string) tale {
		return tale{name: name, verdict: judge.Inconclusive, want: lines{"note uninstall-failed Job/cleanup"}, says: lines{says}, tell: func(s *story) {
			pod := s.pod(stuck(s, "default", ""), "Pending")
			s.warn(pod, "Failed", `Failed to pull image "tools:1": `+message)
			s.warn(pod, "Failed", "Error: ImagePullBackOff")
		}}
	}
	tell(t, []tale{
		pull("a login", "pull access denied, repository does not exist or may require authorization: server message: insufficient_scope", "wants a login"),
		pull("a platform", "no match for platform in manifest: not found", "not built for the node's platform. Load one that is with --load-image"),
		pull("an outage", "503 Service Unavailable - Server message: upstream: not found", "503 Service Unavailable"),
		{name: "a lone manifest of another platform", verdict: judge.Inconclusive, says: lines{"not built for the node's platform"},
			want: lines{"note hook-failed Job/cleanup", "note hook-log Job/cleanup", "note uninstall-failed Job/cleanup"}, tell: func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 255, "exec /bin/sh: exec format error")
			}},
	})
}

func TestAPodThatNeverStartedIsAGap(t *testing.T) {
	operated := func(s *story) *record.Object {
		owner := s.install(doc("example.com/v1", "Database", "db", "", ""), 2, 21)
		return s.pod(s.child(owner, record.LinkOwner, runner("StatefulSet", "db", "", "default", "serve", ""), 3, 22), "Pending")
	}
	tell(t, []tale{
		{name: "a plain Job", says: lines{"Job/seed never started."}, tell: func(s *story) {
			s.pod(s.install(runner("Job", "seed", "", "default", "seed", ""), 3, 21), "Pending")
		}},
		{name: "an operator's", says: lines{"StatefulSet/db never started."}, tell: func(s *story) { operated(s) }},
		{name: "an operator's, in an outage", verdict: judge.Inconclusive, says: lines{"StatefulSet/db did not run"}, tell: func(s *story) {
			s.warn(operated(s), "Failed", `Failed to pull image "tools:1": 429 Too Many Requests`)
		}},
	})
}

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
		{name: "a client that does not", tell: asks("exec", 0), want: denied},
		{name: "both are denied", tell: asks("attach", 403), want: denied},
		{name: "another subresource", tell: asks("proxy", 200), want: denied},
	})
}
