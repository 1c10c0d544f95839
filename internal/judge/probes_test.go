package judge_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestProbes(t *testing.T) {
	bug := func(s *story) { cannotWait(s, rule(claims, "get, list, delete")) }
	want := lines{"error rbac-denied Job/cleanup", "error hook-log Job/cleanup"}
	tell(t, []tale{
		{
			name:  "a finding is not repeated",
			tell:  func(s *story) { bug(s); s.probe(record.ProbeSlowDelete, bug) },
			want:  want,
			codes: "missing-rule errors",
			says:  lines{"probe , caused by rbac"},
		},
		{
			name:  "the first probe is named",
			tell:  func(s *story) { s.probe(record.ProbeRetry, bug); s.probe(record.ProbeSlowDelete, bug) },
			want:  want,
			codes: "missing-rule errors",
			says:  lines{"probe retry"},
		},
		{
			name: "an allowed finding does not hide another on its object",
			tell: func(s *story) {
				s.Policy.Allow = []record.Rule{{Check: "rbac-denied", Message: "secrets", Reason: "Known."}}
				s.ask(s.cleanup(rule(claims, "get"), "true", "Succeeded"), 23, 403, "get", "Secret/token")
				s.probe(record.ProbeSlowDelete, bug)
			},
			want:  append(want, want[0]),
			codes: "missing-rule errors missing-rule",
		},
		{
			name: "a staged failure is not the chart's",
			tell: func(s *story) {
				s.probe(record.ProbeFailedInstall, func(s *story) {
					s.Phases[0].Staged, s.Phases[0].Error = true, "refused"
					s.ran(s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "default", "true", ""), 2, never), "Failed"), 1,
						"error: cut off")
				})
			},
		},
		{
			name: "a hook is in its own way on a retry",
			tell: func(s *story) {
				s.probe(record.ProbeRetry, func(s *story) {
					s.addPhase(record.Phase{Name: record.PhaseUninstall, Start: at(11), End: at(15), Staged: true, Error: "cut off"})
					onlyOnSuccess := strings.Replace(hook("pre-delete", 0), "before-hook-creation,", "", 1)
					s.pod(s.install(runner("Job", "cleanup", onlyOnSuccess, "default", "true", ""), 12, never), "Succeeded")
					const exists = `jobs.batch "cleanup" already exists`
					s.fail(record.PhaseUninstall, "warning: Hook pre-delete failed: "+exists)
					s.Requests = append(s.Requests, record.Request{At: at(21), By: helm, Verb: "create", Group: "batch", Resource: "jobs",
						Namespace: "probed", Name: "cleanup", Code: 409, Message: exists})
				})
			},
			want:  lines{"error uninstall-failed Job/cleanup"},
			codes: "refused",
			says:  lines{"+ helm.sh/hook-delete-policy: hook-succeeded,before-hook-creation"},
		},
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
		{
			name:  "may be the guess's fault",
			tell:  stumbles("error: resource name may not be empty"),
			want:  lines{"warning hook-log Job/cleanup"},
			codes: "errors",
			says:  lines{"rests on a guess: Secret/guess"},
		},
		{
			name:  "or cannot be",
			tell:  stumbles("bash: line 2: kubctl: command not found"),
			want:  lines{"error hook-log Job/cleanup"},
			codes: "errors",
			says:  lines{"rests on a guess"},
		},
	})
}
