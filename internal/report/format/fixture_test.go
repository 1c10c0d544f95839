package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	name = filepath.Join("testdata", "golden", name)
	if *update {
		must(t, os.WriteFile(name, []byte(got), 0o666))
	}
	want, err := os.ReadFile(name)
	must(t, err)
	equal(t, string(want), got)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func render(t *testing.T, r *report.Report, format string) string {
	t.Helper()
	t.Setenv("CLICOLOR_FORCE", "")
	var b bytes.Buffer
	must(t, Write(&b, r, format))
	return b.String()
}

func at(seconds float64) time.Time {
	return time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

func ref(kind, name string) record.Ref {
	return record.Ref{Kind: kind, Namespace: "tenant-a", Name: name}
}

func object(kind, name string, created, gone float64) record.Object {
	o := record.Object{Ref: ref(kind, name), UID: kind + "/" + name, Party: record.PartyRelease}
	o.Created = record.Act{At: at(created), By: record.Actor{User: record.UserInstaller}}
	if gone > 0 {
		o.Deleted.At, o.Gone = at(gone), at(gone)
	}
	return o
}

// shopRecording has a cleanup hook that is denied a watch and then loses its ServiceAccount.
func shopRecording() *record.Recording {
	pod := object("Pod", "shop-cleanup-x7k2p", 3.2, 0)
	pod.Parent = "Job/shop-cleanup"
	pod.State = json.RawMessage(`{"spec":{"serviceAccountName":"shop-cleanup"},"status":{"phase":"Running"}}`)
	claim := object("PersistentVolumeClaim", "data-shop-0", 0.7, 5.6)
	claim.Parent, claim.Deleted.At = "StatefulSet/shop", at(3.9)
	bystander := object("Secret", "lifecycle-bystander", 0.1, 0)
	bystander.Party = record.PartyBystander
	hook := &record.Hook{Events: []string{"post-delete"}}
	return &record.Recording{
		Version: record.Version, Scenario: "shop", Start: at(0), End: at(7.4),
		Release: record.Release{Name: "shop", Namespace: "tenant-a", Manifests: []record.Manifest{
			{Ref: ref("Job", "shop-cleanup"), Hook: hook}, {Ref: ref("ServiceAccount", "shop-cleanup"), Hook: hook},
		}},
		Phases: []record.Phase{
			{Name: record.PhasePrepare, Start: at(0), End: at(0.5)}, {Name: record.PhaseInstall, Start: at(0.5), End: at(2.8)},
			{Name: record.PhaseUninstall, Start: at(2.8), End: at(6)}, {Name: record.PhaseSettle, Start: at(6), End: at(7.4)},
		},
		Objects: []record.Object{
			bystander, object("StatefulSet", "shop", 0.6, 2.9), claim,
			object("ServiceAccount", "shop-cleanup", 3, 5.9), object("Job", "shop-cleanup", 3.1, 0), pod,
		},
		Requests: []record.Request{
			{
				At: at(4), By: record.Actor{Pod: pod.UID}, Code: 403,
				Verb: "watch", Resource: "persistentvolumeclaims", Name: "data-shop-0",
			},
		},
		Events: []record.Event{{At: at(6.4), UID: pod.UID, Warning: true, Reason: "FailedMount", Message: "no token"}},
		Containers: []record.Container{{Pod: pod.UID, Name: "cleanup", Image: "kubectl", Started: at(3.5), Log: []record.Line{
			{At: at(3.6), Text: "Deleting claims"}, {At: at(4.3), Text: "error: watch is forbidden"},
		}}},
	}
}

func result(name string, verdict judge.Verdict, findings ...judge.Finding) judge.Result {
	return judge.Result{
		Name: name, Verdict: verdict, Cluster: "kind", Kubernetes: "1.34.3", Helm: "3.22.1", Seconds: 7.4,
		Dir: "charts/" + name, Findings: findings,
	}
}

func denial() judge.Finding {
	return judge.Finding{
		Check: "rbac-denied", Severity: judge.Error, Object: ref("Job", "shop-cleanup"), About: "a post-delete hook",
		Message:  "It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.",
		Evidence: []string{"+4.0s  403 watch persistentvolumeclaims/data-shop-0 as shop-cleanup  (3 times)"},
		Fix:      "Add watch to Role/shop-cleanup.\n- verbs: [get, list, delete]\n+ verbs: [get, list, delete, watch]",
		Diffs: []judge.Diff{{File: "templates/cleanup.yaml", Lines: []string{
			"@@ -20,2 +20,2 @@", "   - resources: [persistentvolumeclaims]",
			"-    verbs: [get, list, delete]", "+    verbs: [get, list, delete, watch]",
		}}},
		Source: record.Source{File: "templates/cleanup.yaml", Line: 21}, Where: judge.Where{UID: "Job/shop-cleanup", Seconds: 4},
	}
}

func shop() report.Scenario {
	return judged(result("shop", judge.Fail, denial(), judge.Finding{
		Check: "hook-log", Severity: judge.Error, Object: ref("Job", "shop-cleanup"), CausedBy: "rbac-denied Job/shop-cleanup",
		Message: "Its log has an error.", Evidence: []string{"+4.3s  error: watch is forbidden"}, Fix: "Mend the denial.",
		Source: record.Source{File: "templates/cleanup.yaml", Line: 40}, Where: judge.Where{Seconds: 4.3, Container: 1, Line: 2},
	}), shopRecording())
}

// crowded has the 14 objects without a namespace and 25 kept CRDs that must fit on a screen.
func crowded() report.Scenario {
	var findings []judge.Finding
	for i := range 14 {
		kind := []string{"ServiceAccount", "Deployment"}[i%2]
		findings = append(findings, judge.Finding{
			Check: "namespace-missing", Severity: judge.Warning, Object: record.Ref{Kind: kind, Name: fmt.Sprint("part-", i)},
			Message: "It has no namespace.", Evidence: []string{"rendered without metadata.namespace"},
			Fix:    "Set the namespace.\n+ namespace: {{ .Release.Namespace }}",
			Source: record.Source{File: fmt.Sprintf("templates/part %d.yaml", i), Line: 3},
			Diffs: []judge.Diff{{
				File:  fmt.Sprintf("templates/part %d.yaml", i),
				Lines: []string{"@@ -3 +3,2 @@", " metadata:", "+  namespace: {{ .Release.Namespace }}"},
			}},
		})
	}
	for i := range 25 {
		findings = append(findings, judge.Finding{
			Check: "keep-policy", Severity: judge.Note, Message: "It is kept on purpose.",
			Object: record.Ref{Kind: "CustomResourceDefinition", Name: fmt.Sprintf("kind%ds.example.com", i)},
		})
	}
	r := result("operator", judge.Pass, findings...)
	r.Caveat = "2 controllers not run"
	r.Gaps = []record.Gap{simulated("Deployment", "a"), simulated("Deployment", "b")}
	r.Unchecked = []string{r.Gaps[0].Message, r.Gaps[1].Message}
	return judged(r, nil)
}

// everything has one scenario of each outcome.
func everything() *report.Report {
	expected := denial()
	expected.Expected, expected.Probe = true, record.ProbeSlowDelete
	reproduced := result("bug", judge.Pass, expected)
	reproduced.Reproduced = true

	rules := []record.Rule{{Check: "leftover-pvc", Reason: "Backups outlive the release."}, {Check: "leftover", Object: "Lease/*"}}
	allowed := result("backup", judge.Pass, judge.Finding{
		Check: "leftover-pvc", Severity: judge.Error, Object: ref("PersistentVolumeClaim", "backup-0"),
		Message: "It outlives the release.", Fix: "Delete it.", Allowed: rules[0].Reason,
	})
	allowed.UnusedAllow = rules[1:]

	skipped := result("old", judge.Skipped)
	skipped.Reasons, skipped.Seconds = []string{"It needs Helm 4."}, 0
	invalid := report.Invalid("typo", errors.New("typo/scenario.yaml:3: unknown key \"chrat\"\n  did you mean \"chart\"?"))
	invalid.File = "typo/scenario.yaml"
	passing, failing := judged(result("flaky", judge.Pass), nil), judged(result("flaky", judge.Fail, denial()), nil)
	return report.New(
		shop(), judged(reproduced, nil),
		judged(allowed, &record.Recording{Version: 1, Scenario: "backup", Policy: record.Policy{Allow: rules}}),
		compare.Repeated([]report.Scenario{passing, failing, passing}), judged(skipped, nil),
		report.NotRun("offline", "The registry cannot be reached.", "Run it again."), invalid,
	)
}

// matrix merges two shards over two Kubernetes and two Helm versions, less one job.
func matrix() *report.Report {
	var reports []*report.Report
	for _, kubernetes := range []string{"1.34.3", "1.9.4"} {
		for _, helm := range []string{"4.2.0", "3.19.0"} {
			one, two := judged(result("shop", judge.Pass), shopRecording()), judged(result("api", judge.Pass), nil)
			if helm == "4.2.0" {
				one = shop()
			}
			for i, s := range []report.Scenario{one, two} {
				s.Kubernetes, s.Helm = kubernetes, helm
				r := report.New(s)
				r.Shards = []string{fmt.Sprintf("%d/2", i+1)}
				reports = append(reports, r)
			}
		}
	}
	return compare.Merge(reports[:len(reports)-1]...)
}

// markup is text that would act in each format if it were not escaped.
const markup = "x\x1b[2J\u009b\a\r\u202e\x00\xff</script><img src=x onerror=\"document.title='ran'\"><!-- ]]> &amp; {0} %0A\n" +
	"::error::forged\n  ::add-mask::y ##[group]z\n```\n# heading\n" +
	"[link](https://example.com) ![](//example.com/a.png) www.example.com | *a* @someone"

// marked has markup in every string that a chart or a scenario file can supply.
func marked() *report.Report {
	f := judge.Finding{
		Check: "hook-log", Code: markup, Severity: judge.Error, Object: ref(markup, markup), About: markup,
		Message: markup, Evidence: []string{markup}, Fix: markup, Source: record.Source{File: markup, Line: 1},
		Diffs:    []judge.Diff{{File: markup, Lines: []string{markup}}},
		CausedBy: markup, Where: judge.Where{UID: "Pod/shop-cleanup-x7k2p", Container: 1, Line: 1},
	}
	allowed := f
	allowed.Allowed = markup
	allowed.Withheld = markup
	r := result(markup, judge.Fail, f, f, allowed)
	r.Caveat, r.Reasons, r.Unchecked, r.Helm = markup, []string{markup}, []string{markup + "!"}, markup
	r.UnusedAllow = []record.Rule{{Check: markup, Object: markup}}
	recording := shopRecording()
	recording.Description, recording.Phases[0].Error, recording.Objects[5].Name = markup, markup, markup
	recording.Containers[0].Log[0].Text, recording.Events[0].Message, recording.Requests[0].Message = markup, markup, markup
	return report.New(judged(r, recording), report.Invalid(markup+"2", errors.New(markup)), shop())
}

// markedForms has that report in each layout: of several scenarios, of one, and compared and expanded.
func markedForms() []*report.Report {
	baseline, r := marked(), marked()
	baseline.Scenarios[0].Name += "3"
	compare.WithBaseline(r, baseline, true)
	return []*report.Report{marked(), report.New(marked().Scenarios[0]), expanded(r, "all")}
}

func expanded(r *report.Report, words ...string) *report.Report {
	r.Expand = words
	return r
}

func sample(severity judge.Severity, check, code, name string) judge.Finding {
	return judge.Finding{
		Check: check, Code: code, Severity: severity, Object: ref("Job", name), Message: "It has the fault " + code + ".",
		Evidence: []string{"proof of " + name}, Fix: "Mend " + name + ".",
		Source: record.Source{File: "templates/" + name + ".yaml", Line: 4},
	}
}

// hundred is a repository of charts. Most have warnings, and the n-th check is an error in every (n+3)-th chart.
func hundred() *report.Report {
	var scenarios []report.Scenario
	for i := 1; i <= 100; i++ {
		scenarios = append(scenarios, oneOfHundred(i))
	}
	return report.New(scenarios...)
}

var commonFaults = []string{
	"hook-serviceaccount not-created", "hook-dependency not-created", "rbac-denied missing-rule", "hook-failed exited",
	"hook-log errors", "hook-not-awaited removed-at-once", "cronjob-failed exited", "install-failed hook", "uninstall-failed hook",
	"collateral deleted", "upgrade-damage deleted", "stuck-finalizer held", "dead-webhook service-gone", "keep-policy by-design",
}

func oneOfHundred(i int) report.Scenario {
	r := result(fmt.Sprint("chart-", i), judge.Pass)
	if i%10 == 0 {
		r.Name = fmt.Sprintf("prometheus-operator-admission-webhook-%d/with_a_values_file_of_a_rather_long_name", i)
	}
	var repairs []int
	for n, fault := range commonFaults {
		check, code, _ := strings.Cut(fault, " ")
		if i%(n+3) == 0 {
			r.Verdict = judge.Fail
			if n%2 == 0 && i%4 != 0 {
				repairs = append(repairs, len(r.Findings))
			}
			r.Findings = append(r.Findings, sample(judge.Error, check, code, "cleanup"))
		}
	}
	for n := range i % 5 {
		repairs = append(repairs, len(r.Findings))
		r.Findings = append(r.Findings, sample(judge.Warning, "namespace-missing", "unset", fmt.Sprint("part-", n)))
	}
	if i%6 == 0 {
		r.Findings = append(r.Findings, sample(judge.Note, "keep-policy", "by-design", "kept"))
	}
	if i%2 == 0 {
		r.Caveat = "1 hook run in the toolbox, 2 controllers not run, 3 other gaps"
		r.Unchecked = []string{"Deployment/a was simulated."}
	}
	s := judged(r, nil)
	s.FailOn = judge.Error
	s.SetRepairs(repairs)
	if i%47 == 0 {
		s = report.NotRun(r.Name, "The registry cannot be reached.", "Run it again.")
	}
	return s
}

// compared has a finding that is new, one that is known, one that is gone, and two that are unconfirmed.
func compared() *report.Report {
	leak := func(name string) judge.Finding { return sample(judge.Error, "leftover", "rendered", name) }
	failed := func(name string, findings ...judge.Finding) report.Scenario {
		return judged(result(name, judge.Fail, findings...), nil)
	}
	offline := report.NotRun("offline", "The registry cannot be reached.", "Run it again.")
	r := report.New(failed("api", leak("old")), failed("shop", denial()), offline)
	baseline := report.New(
		failed("api", leak("old")), failed("shop", leak("mended")), failed("offline", leak("unseen")), failed("other", leak("far")),
	)
	compare.WithBaseline(r, baseline, true)
	return r
}

// judged adds to a result that a test wrote the fields that judge.Judge derives: IDs, causes, advice and gaps.
func judged(result judge.Result, recording *record.Recording) report.Scenario {
	idsByName := map[string]judge.ID{}
	for i := range result.Findings {
		f := &result.Findings[i]
		f.ID = judge.ID{Check: f.Check, Object: f.Object}
		f.Cause = idsByName[f.CausedBy]
		f.Advice = firstLine(f.Fix)
		idsByName[f.Check+" "+f.Object.String()] = f.ID
	}
	for _, line := range result.Unchecked[len(result.Gaps):] {
		result.Gaps = append(result.Gaps, record.Gap{Message: line})
	}
	return report.Judged(result, recording)
}

func simulated(kind, name string) record.Gap {
	return record.Gap{Kind: "workload-not-run", Object: ref(kind, name), Message: kind + "/" + name + " was simulated."}
}
