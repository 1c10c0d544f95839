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
		{
			name:    "skipped",
			tell:    func(s *story) { database(s, ""); s.Skipped = "needs kind" },
			verdict: judge.Skipped,
			says:    lines{"needs kind"},
		},
		{
			name:    "allowed",
			tell:    with(record.Policy{Allow: rules(record.Rule{Check: "leftover-pvc", Object: "*data-*", Reason: "Backups."})}),
			want:    found,
			codes:   "claim-template",
			verdict: judge.Pass,
		},
		{
			name:  "another object is allowed",
			tell:  with(record.Policy{Allow: rules(record.Rule{Check: "leftover-pvc", Object: "Secret/*"})}),
			want:  found,
			codes: "claim-template",
		},
		{
			name:    "expected",
			tell:    with(record.Policy{Expect: rules(record.Rule{Check: "leftover-pvc", Message: "volumeClaimTemplates"})}),
			want:    found,
			codes:   "claim-template",
			verdict: judge.Pass,
		},
		{
			name:    "expected in vain",
			tell:    func(s *story) { s.Policy.Expect = rules(record.Rule{Check: "leftover"}) },
			verdict: judge.Fail,
			says:    lines{"Expected leftover"},
		},
		{
			name: "a gap comes before an unmet expectation",
			tell: func(s *story) {
				s.Policy.Expect, s.Gaps = rules(record.Rule{Check: "leftover"}), []record.Gap{broken}
			},
			verdict: judge.Inconclusive,
		},
		{
			name:  "another severity",
			tell:  with(record.Policy{Severity: map[string]string{"leftover-pvc": "warning"}}),
			want:  lines{"warning " + staying},
			codes: "claim-template",
		},
		{
			name:    "a gap could have caused it",
			tell:    func(s *story) { database(s, ""); s.Gaps = []record.Gap{broken} },
			want:    lines{"note " + staying},
			codes:   "claim-template",
			verdict: judge.Inconclusive,
		},
		{
			name: "no gap could have",
			tell: func(s *story) {
				s.render(core("ServiceAccount", "shop", "", ""))
				s.render(binding("shop", "", "default"))
				s.Gaps = []record.Gap{broken}
			},
			want:  lines{"error namespace-wrong RoleBinding/shop"},
			codes: "reference",
		},
		{name: "an empty recording", tell: func(s *story) { s.Phases = nil }, verdict: judge.Inconclusive},
		{name: "no uninstall", tell: func(s *story) { s.Phases = s.Phases[:1] }, verdict: judge.Inconclusive},
	})
}

func TestFailOnWarning(t *testing.T) {
	s := newStory()
	database(s, "")
	s.Policy = record.Policy{Severity: map[string]string{"leftover-pvc": "warning"},
		Allow: []record.Rule{{Check: "leftover", Reason: "Old."}}}
	if result := judge.Judge(s.recording(), judge.Warning); result.Verdict != judge.Fail || len(result.UnusedAllow) != 1 {
		t.Errorf("want a failure and one unused entry, got %+v", result)
	}
}

func TestADoubtedWarningIsNoPassWhereWarningsFail(t *testing.T) {
	s := newStory()
	s.Policy.Severity = map[string]string{"hook-log": "warning"}
	s.ran(s.cleanup(rule("pods", "get"), "true", "Succeeded"), 0, "error: write /tmp/x: no space left on device")
	r := s.recording()
	if lenient, strict := judge.Judge(r, judge.Error).Verdict,
		judge.Judge(r, judge.Warning).Verdict; lenient != judge.Pass || strict != judge.Inconclusive {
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
		for _, found := range judge.Judge(rec, judge.Error).Findings {
			for _, change := range strings.Split(found.Fix, "\n")[1:] {
				if quoted, removed := strings.CutPrefix(change, "- "); removed && !strings.Contains(text, quoted) {
					t.Errorf("%s quotes %q, which is not in the template", found.Check, quoted)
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
