package judge_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const staying = "leftover-pvc PersistentVolumeClaim/data-db-0"

func TestVerdicts(t *testing.T) {
	with := func(policy record.Policy) func(*story) {
		return func(s *story) { database(s, ""); s.Policy = policy }
	}
	rules := func(rule record.Rule) []record.Rule { return []record.Rule{rule} }
	broken := record.Gap{Message: "The audit log broke off.", Blocking: true}
	found := lines{"error " + staying}
	tell(t, []tale{
		{name: "skipped", tell: func(s *story) { database(s, ""); s.Skipped = "needs kind" }, verdict: judge.Skipped, says: lines{"needs kind"}},
		{name: "allowed", tell: with(record.Policy{Allow: rules(record.Rule{Check: "leftover-pvc", Object: "*data-*", Reason: "Backups."})}), want: found, verdict: judge.Pass},
		{name: "another object is allowed", tell: with(record.Policy{Allow: rules(record.Rule{Check: "leftover-pvc", Object: "Secret/*"})}), want: found},
		{name: "expected", tell: with(record.Policy{Expect: rules(record.Rule{Check: "leftover-pvc", Message: "volumeClaimTemplates"})}), want: found, verdict: judge.Pass},
		{name: "expected in vain", tell: func(s *story) { s.Policy.Expect = rules(record.Rule{Check: "leftover"}) }, verdict: judge.Fail, says: lines{"Expected leftover"}},
		{name: "a gap comes before an unmet expectation", tell: func(s *story) {
			s.Policy.Expect, s.Gaps = rules(record.Rule{Check: "leftover"}), []record.Gap{broken}
		}, verdict: judge.Inconclusive},
		{name: "another severity", tell: with(record.Policy{Severity: map[string]string{"leftover-pvc": "warning"}}), want: lines{"warning " + staying}},
		{name: "a gap could have caused it", tell: func(s *story) { database(s, ""); s.Gaps = []record.Gap{broken} }, want: lines{"note " + staying}, verdict: judge.Inconclusive},
		{name: "no gap could have", tell: func(s *story) {
			s.render(core("ServiceAccount", "shop", "", ""))
			s.render(binding("shop", "", "default"))
			s.Gaps = []record.Gap{broken}
		}, want: lines{"error namespace-wrong RoleBinding/shop"}},
		{name: "an empty recording", tell: func(s *story) { s.Phases = nil }, verdict: judge.Inconclusive},
		{name: "no uninstall", tell: func(s *story) { s.Phases = s.Phases[:1] }, verdict: judge.Inconclusive},
	})
}

func TestGaps(t *testing.T) {
	simulate := func(s *story, pod *record.Object) {
		s.Environment.Cluster = "embedded"
		s.ran(pod, 0).Mode = record.ModeSimulated
	}
	tell(t, []tale{
		{name: "a simulated delete hook might have removed it", tell: func(s *story) {
			database(s, "")
			simulate(s, s.cleanup(rule(claims, "delete"), "clean", "Succeeded"))
		}, want: lines{"note " + staying}, verdict: judge.Inconclusive},
		{name: "it had no right to", tell: func(s *story) {
			database(s, "")
			simulate(s, s.cleanup(rule("secrets", "delete"), "clean", "Succeeded"))
		}, want: lines{"error " + staying}},
		{name: "a simulated install hook", tell: func(s *story) {
			simulate(s, s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "default", "true", ""), 2, 4), "Succeeded"))
		}, says: lines{"1 hook not run"}},
		{name: "a controller that the user chose to simulate", tell: func(s *story) { simulate(s, s.operator(rule("secrets", "create"))) }, says: lines{"1 controller not run"}},
		{name: "a controller that nobody chose to simulate", tell: func(s *story) {
			simulate(s, s.operator(rule("secrets", "create")))
			s.Environment.FellBack = true
		}, verdict: judge.Inconclusive},
		{name: "a workload that only reads", tell: func(s *story) {
			simulate(s, s.operator(rule("secrets", "get")))
			s.Environment.FellBack = true
		}, says: lines{"1 workload simulated"}},
		{name: "a finalizer whose controller was simulated", tell: func(s *story) {
			simulate(s, s.operator(rule("secrets", "patch")))
			s.install(core("Secret", "token", "", held("example.com/revoke")), 2, 21).Gone = at(never)
		}, want: lines{"note stuck-finalizer Secret/token"}, verdict: judge.Inconclusive},
		{name: "a delete hook's log is lost", tell: func(s *story) {
			s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0).LogLost = "the pod is gone"
		},
			verdict: judge.Inconclusive},
		{name: "the node's disk is too full for a hook to start", tell: func(s *story) {
			s.warn(s.cleanup(rule("pods", "get"), "true", "Pending"), "Failed", "Error: failed to create containerd container: no space left on device")
			s.fail(record.PhaseUninstall, "timed out waiting for the condition")
		}, want: lines{"note hook-failed Job/cleanup", "note uninstall-failed Job/cleanup"}, verdict: judge.Inconclusive, says: lines{"ran out of room"}},
		{name: "or to finish", tell: func(s *story) {
			s.ran(s.cleanup(rule("pods", "get"), "true", "Failed"), 1, "bash: cannot create temp file for here-document: No space left on device")
			s.fail(record.PhaseUninstall, "job cleanup failed")
		}, want: lines{"note hook-failed Job/cleanup", "note hook-log Job/cleanup", "note uninstall-failed Job/cleanup"}, verdict: judge.Inconclusive, says: lines{"ran out of room"}},
		{name: "a log that only says so is not believed", tell: func(s *story) {
			s.Environment.Capabilities.Known = true
			s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "error: write /cache/x: no space left on device")
		}, want: lines{"error hook-log Job/cleanup"}},
		{name: "a log names a toleration", tell: func(s *story) {
			s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "key: node.kubernetes.io/disk-pressure", "error: it broke")
		}, want: lines{"error hook-log Job/cleanup"}},
		{name: "one node was short of room, and nothing failed", tell: func(s *story) {
			s.warn(s.cleanup(rule("pods", "get"), "true", "Succeeded"), "FailedScheduling", "1 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }")
		}, says: lines{"ran out of room"}},
		{name: "a probe of a later release", tell: func(s *story) { s.probe("newfangled", func(*story) {}) },
			verdict: judge.Inconclusive, says: lines{"In the newfangled probe: "}},
		{name: "a log is cut", tell: func(s *story) {
			s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "…").Log[0].Cut = 1 << 20
		}, says: lines{"1 log cut"}},
		{name: "a webhook on embedded", tell: func(s *story) {
			s.Environment.Cluster = "embedded"
			s.install(webhook("", "tenant", "Fail"), 2, 21)
		}, says: lines{"1 webhook not called"}},
		{name: "a selector matched nothing", tell: func(s *story) {
			s.ask(s.cleanup(rule(claims, "list, delete"), "clean", "Succeeded"), 23, 200, "list", "PersistentVolumeClaim").Selector = "release=shop"
		}, says: lines{"Add an afterInstall PersistentVolumeClaim with the labels {release: shop}."}},
		{name: "a selector matched nothing, and the hook could not have deleted it", tell: func(s *story) {
			s.ask(s.cleanup(rule(claims, "list"), "kubectl delete pvc -l a=b", "Succeeded"), 23, 200, "list", "PersistentVolumeClaim").Selector = "a=b"
		}, says: lines{"1 selector not exercised"}},
		{name: "a role is emptied during the uninstall", tell: func(s *story) {
			simulate(s, s.operator(rule("secrets", "create")))
			role := s.objects[1]
			role.Before = role.State
			set(role, "rules: []")
		}, says: lines{"1 controller not run"}},
		{name: "a workload waits for what a simulated hook would make", tell: func(s *story) {
			s.fail(record.PhaseInstall, "context deadline exceeded")
			s.rights("setup", hook("pre-install", -1), rule("secrets", "create"), 1.5, 4)
			simulate(s, s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "setup", "true", ""), 2, 4), "Succeeded"))
			pod := s.pod(s.install(runner("Deployment", "shop", "", "default", "serve", "volumes: [{secret: {secretName: tls}}]"), 5, 21), "Pending")
			s.warn(pod, "FailedMount", `secret "tls" not found`)
		}, want: lines{"note install-failed Deployment/shop"}, verdict: judge.Inconclusive, says: lines{"Deployment/shop never started: it needs Secret/tls"}},
		{name: "afterInstall failed", tell: func(s *story) {
			s.Phases = append(s.Phases, record.Phase{Name: record.PhaseAfterInstall, Start: at(11), End: at(12), Error: "Service/shop never came"})
		}, verdict: judge.Inconclusive},
	})
}

func TestFailOnWarning(t *testing.T) {
	s := newStory()
	database(s, "")
	s.Policy = record.Policy{Severity: map[string]string{"leftover-pvc": "warning"}, Allow: []record.Rule{{Check: "leftover", Reason: "Old."}}}
	if result := judge.Judge(s.recording(), judge.Warning); result.Verdict != judge.Fail || len(result.UnusedAllow) != 1 {
		t.Errorf("want a failure and one unused entry, got %+v", result)
	}
}

func TestADoubtedWarningIsNoPassWhereWarningsFail(t *testing.T) {
	s := newStory()
	s.Policy.Severity = map[string]string{"hook-log": "warning"}
	s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "error: write /tmp/x: no space left on device")
	r := s.recording()
	if lenient, strict := judge.Judge(r, judge.Error).Verdict, judge.Judge(r, judge.Warning).Verdict; lenient != judge.Pass || strict != judge.Inconclusive {
		t.Errorf("got %s, and with --fail-on warning %s", lenient, strict)
	}
}

func TestListsAreNeverNull(t *testing.T) {
	for _, rec := range []*record.Recording{newStory().recording(), {Skipped: "no"}, {Probes: []*record.Recording{nil}}} {
		if text := must(json.Marshal(judge.Judge(rec, judge.Error))); strings.Contains(string(text), "null") {
			t.Errorf("null in %s", text)
		}
	}
}

// BenchmarkJudge shows that the time for each object does not grow with their number.
func BenchmarkJudge(b *testing.B) {
	for _, objects := range []int{200, 2000} {
		s := newStory()
		for i := range objects / 8 {
			name := fmt.Sprint("part-", i)
			s.rights(name, hook("post-delete", -1), rule(claims, "list, delete"), 21, never)
			pod := s.pod(s.install(runner("Job", name, hook("post-delete", 0), name, "kubectl delete pvc", ""), 22, 25), "Succeeded")
			s.ran(pod, 0, forbidden)
			s.ask(pod, 23, 403, "watch", "PersistentVolumeClaim")
			set := s.install(runner("StatefulSet", name, "", "default", "serve", ""), 2, 21)
			s.ran(s.pod(set, "Running"), 0).Mode = record.ModeSimulated
			s.child(set, record.LinkClaimTemplate, core("PersistentVolumeClaim", name, "", ""), 3, never)
		}
		rec := s.recording()
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			for b.Loop() {
				judge.Judge(rec, judge.Error)
			}
		})
	}
}

// FuzzTemplates holds that whatever a template looks like, a fix only ever quotes what it says.
func FuzzTemplates(f *testing.F) {
	s := newStory()
	cannotWait(s, rule(claims, "get, list, delete"))
	database(s, "")
	s.install(core("Secret", "key", "helm.sh/resource-policy: delete", ""), 2, never)
	s.install(core("Secret", "token", "helm.sh/hook: post-install", ""), 2, never)
	s.install(runner("Job", "setup", "helm.sh/hook: post-install", "default", "true", ""), 3, never)
	s.render(core("ServiceAccount", "shop", "", ""))
	s.render(binding("shop", "", "default"))
	s.render("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\n")
	for _, text := range s.Release.Files {
		f.Add(text, 2)
	}
	f.Add("kind: {{ .Values.kind }}\r\nmetadata: {name: a}\r\nrules: []", 0)
	f.Fuzz(func(t *testing.T, text string, line int) {
		rec := s.recording()
		for i := range rec.Release.Manifests {
			rec.Release.Manifests[i].Source = record.Source{File: "template", Line: line}
		}
		rec.Release.Files = map[string]string{"template": text}
		for _, finding := range judge.Judge(rec, judge.Error).Findings {
			for _, change := range strings.Split(finding.Fix, "\n")[1:] {
				if quoted, removed := strings.CutPrefix(change, "- "); removed && !strings.Contains(text, quoted) {
					t.Errorf("%s quotes %q, which is not in the template", finding.Check, quoted)
				}
			}
		}
	})
}

func TestEveryRowOfTheCatalogIsDefined(t *testing.T) {
	for i, check := range judge.Checks() {
		if check.Name != catalog.Checks[i].Name || check.Summary == "" || check.Doc == "" || len(check.Codes) == 0 {
			t.Errorf("%s lacks its definition or its codes", catalog.Checks[i].Name)
		}
	}
}

func TestAnEntryWithACodeMatchesOnlyThatFault(t *testing.T) {
	for code, want := range map[string]judge.Verdict{"run-time": judge.Pass, "rendered": judge.Fail} {
		s := newStory()
		s.object(core("Secret", "token", "", ""), 3, never)
		s.Policy.Allow = []record.Rule{{Check: "leftover", Code: code}}
		if got := judge.Judge(s.recording(), judge.Error).Verdict; got != want {
			t.Errorf("with %s allowed: got %s, want %s", code, got, want)
		}
	}
}

func TestAnInstallerIsKnownByItsTraits(t *testing.T) {
	tell(t, []tale{{name: "whatever its name", tell: func(s *story) {
		s.Environment.Installer, s.Environment.Traits = "new", record.Traits{Title: "Newcomer", RendersTemplates: true}
		s.install("apiVersion: v1\nkind: Secret\nmetadata:\n  name: token\n", 2, 21)
		s.foreign(record.PartyBystander, core("Secret", "other", "", ""), 22, helm)
	}, want: lines{"error collateral Secret/other", "error namespace-missing Secret/token"}, says: lines{"Newcomer deleted it"}}})
}

func TestAJobThatWaitsForWhatAnAbsentOperatorMakes(t *testing.T) {
	waits := func(code int) func(*story) {
		return func(s *story) {
			s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", ""), never, record.Actor{})
			s.install(doc("example.com/v1", "Widget", "shop", "", ""), 2, 21)
			s.rights("join", "", rule("secrets", "get"), 2, 21)
			s.ask(s.pod(s.install(runner("Job", "join", "", "join", "poll", ""), 3, 21), "Running"), 4, code, "get", "Secret/shop-ca")
			s.fail(record.PhaseInstall, "resource Job/tenant/join not ready")
		}
	}
	tell(t, []tale{
		{name: "it asks in vain", tell: waits(404), want: []string{"note install-failed Job/join"}, says: []string{"Nothing runs behind"}, verdict: judge.Inconclusive},
		{name: "it has what it asks for", tell: waits(200), want: []string{"error install-failed Job/join"}},
	})
}
