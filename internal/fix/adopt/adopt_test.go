package adopt

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func leftover(name string, severity judge.Severity) judge.Finding {
	ref := record.Ref{Kind: "Secret", Name: name}
	return judge.Finding{ID: judge.ID{Check: "leftover", Object: ref}, Check: "leftover", Severity: severity, Object: ref}
}

func outcome(findings ...judge.Finding) report.Scenario {
	return report.Judged(judge.Result{Findings: findings}, &record.Recording{
		Environment: record.Environment{Cluster: "embedded", Kubernetes: "1.30.3", Helm: "3.18.6"},
		Release:     record.Release{Name: "shop", Namespace: "test-x7k2q", ChartVersion: "1.10.0"},
	})
}

func equal(t *testing.T, got, want any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestARuleMatchesTheNextRunToo(t *testing.T) {
	found := leftover("token-b4z9d", judge.Error)
	found.Code = "run-time"
	found.ID.Object.Name = "a/token-*"
	want := []scenariofile.Rule{{Check: "leftover", Code: "run-time", Object: "Secret/a*token-*", Reason: "why"}}
	equal(t, rulesFor([]judge.Finding{found}, judge.Error, "why"), want)
}

func TestAcceptAddsNothingThatAGlobAlreadyAllows(t *testing.T) {
	testfiles.Tree{".lifecycle.yaml": "allow:\n  - {check: leftover, object: Secret/token-*}\n"}.Enter(t)
	found := outcome(leftover("token-a", judge.Error), leftover("token-b-*", judge.Error), leftover("key", judge.Error))
	path, added, err := Accept(".", nil, []report.Scenario{found})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, added, 1)
	equal(t, strings.Contains(testfiles.Read(t, path), "Secret/key"), true)
}

func TestDoubtsOutlastAFailure(t *testing.T) {
	failed := outcome(leftover("a", judge.Error))
	failed.Verdict = judge.Fail
	failed.Recording.Gaps = []record.Gap{{Message: "The audit log has a gap.", Blocking: true}}
	if doubts := Doubts(failed); !slices.Contains(doubts, "The audit log has a gap.") {
		t.Errorf("got %q", doubts)
	}
	equal(t, Doubts(report.NotRun("shop", "No cluster.", "")), []string{"No cluster."})
}

func TestAcceptKeepsWhatIsThere(t *testing.T) {
	const entry = "- {check: leftover, object: Secret/a, reason: Known fault; not fixed yet.}\n"
	for name, test := range map[string]struct{ before, after string }{
		"empty":      {"", "allow:\n  " + entry},
		"no allow":   {"# Ours.\nvalues:   {a: 1.10}", "# Ours.\nvalues:   {a: 1.10}\nallow:\n  " + entry},
		"no entries": {"allow: # none yet\nrelease: a\n", "allow: # none yet\n  " + entry + "release: a\n"},
		"block": {
			"allow:\n- check: hook-log # why\n\n# The name.\nrelease:  a\n",
			"allow:\n- check: hook-log # why\n" + entry + "\n# The name.\nrelease:  a\n",
		},
		"indented":     {"allow:\n    - check: hook-log\n", "allow:\n    - check: hook-log\n    " + entry},
		"CRLF":         {"release: a\r\n", strings.ReplaceAll("release: a\nallow:\n  "+entry, "\n", "\r\n")},
		"flow":         {"# Ours.\nallow: [{check: hook-log}] # why\n", "# Ours.\nallow: # why\n  - {check: hook-log}\n  " + entry},
		"empty flow":   {"allow: []\nvalues: {a: yes}\n", "allow:\n  " + entry + "values: {a: yes}\n"},
		"document end": {"release: a\n...\n", "release: a\nallow:\n  " + entry},
	} {
		t.Run(name, func(t *testing.T) {
			testfiles.Tree{".lifecycle.yaml": test.before}.Enter(t)
			allowed := leftover("allowed", judge.Error)
			allowed.Allowed = "Meant."
			path, added, err := Accept(".", nil, []report.Scenario{
				outcome(leftover("a", judge.Warning), leftover("noted", judge.Note), allowed), outcome(leftover("a", judge.Error)),
			})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, added, 1)
			equal(t, testfiles.Read(t, path), test.after)
		})
	}
}

func TestAcceptPutsEachEntryUnderItsChart(t *testing.T) {
	const entry = "- {check: leftover, object: Secret/a, reason: Known fault; not fixed yet.}\n"
	const shop = "  - name: shop\n    allow:\n      " + entry
	const blog = "  - name: blog\n    release: b\n"
	for name, test := range map[string]struct{ before, after string }{
		"empty":         {"", "charts:\n" + shop},
		"another chart": {"charts:\n" + blog + "\n# Why.\nrelease: a\n", "charts:\n" + blog + shop + "\n# Why.\nrelease: a\n"},
		"no allow":      {"charts:\n  - name: shop\n" + blog, "charts:\n" + shop + blog},
		"other entries": {
			"charts:\n- name: shop\n  allow:\n  - check: hook-log\n  release: a\n",
			"charts:\n- name: shop\n  allow:\n  - check: hook-log\n  " + entry + "  release: a\n",
		},
		"flow":    {"charts: [{name: blog}]\n", "charts:\n  - {name: blog}\n" + shop},
		"covered": {"charts: [{name: s*, allow: [{check: leftover}]}]\n", "charts: [{name: s*, allow: [{check: leftover}]}]\n"},
	} {
		t.Run(name, func(t *testing.T) {
			testfiles.Tree{
				".lifecycle.yaml":    test.before,
				"shop-v2/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
				"blog/Chart.yaml":    "{apiVersion: v2, name: blog, version: 1.0.0}",
			}.Enter(t)
			scenarios, err := scenario.Load([]string{"."}, scenario.Overrides{})
			if err != nil {
				t.Fatal(err)
			}
			found := outcome(leftover("a", judge.Error))
			found.Name = "shop"
			if _, _, err := Accept(".", scenarios, []report.Scenario{found}); err != nil {
				t.Fatal(err)
			}
			equal(t, testfiles.Read(t, ".lifecycle.yaml"), test.after)
		})
	}
}

func TestAcceptChangesNothingElse(t *testing.T) {
	const shared = "allow: &rules\n  - check: hook-log\nexpect: *rules\n"
	testfiles.Tree{".lifecycle.yaml": shared}.Enter(t)
	_, _, err := Accept(".", nil, []report.Scenario{outcome(leftover("a", judge.Error))})
	if err == nil || !strings.Contains(err.Error(), "object: Secret/a") {
		t.Errorf("got %v, want the entries to add by hand", err)
	}
	equal(t, testfiles.Read(t, ".lifecycle.yaml"), shared)
}

func TestAcceptWritesThroughALink(t *testing.T) {
	testfiles.Tree{"shared.yaml": ""}.Enter(t)
	if err := os.Symlink("shared.yaml", ".lifecycle.yml"); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Accept(".", nil, []report.Scenario{outcome(leftover("a", judge.Error))}); err != nil {
		t.Fatal(err)
	}
	if text := testfiles.Read(t, "shared.yaml"); !strings.Contains(text, "Secret/a") {
		t.Errorf("the linked file holds %q", text)
	}
}

func TestTemplateIsValidUncommented(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# ([a-z]\w*:| )`).ReplaceAll(defaultsTemplate, []byte("$1"))
	file, err := scenariofile.Parse("template", text)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []int{len(file.Allow), len(file.Requires), len(file.Images)}, []int{1, 1, 1})
}

func loadOne(t *testing.T, path string, overrides scenario.Overrides) *scenario.Scenario {
	t.Helper()
	scenarios, err := scenario.Load([]string{path}, overrides)
	if err != nil {
		t.Fatal(err)
	}
	if scenarios[0].Err != nil {
		t.Fatal(scenarios[0].Err)
	}
	return scenarios[0]
}

func TestSavedScenarioLoadsAsItRan(t *testing.T) {
	original := loadOne(t, "../../plan/scenario/testdata/v1", scenario.Overrides{
		Set:       []string{`big=10000000,a\.b.list[1].n=3,gone=null`},
		SetString: []string{"on=yes,tag=1.10,date=2024-01-02,time=12:30:45"},
	})
	ran := outcome(leftover("a", judge.Error), leftover("b", judge.Warning))
	ran.UsedAllow = original.Policy.Allow
	path := filepath.Join(t.TempDir(), "new", "scenario.yaml")
	if err := SaveScenario(path, original, ran, Run{FailOn: judge.Error}); err != nil {
		t.Fatal(err)
	}
	original.Policy.Expect = []record.Rule{{Check: "leftover", Object: "Secret/a"}}
	ignored := cmpopts.IgnoreFields(scenario.Scenario{}, "Name", "Target", "File", "Inputs")
	equal(t, loadOne(t, path, scenario.Overrides{}), original, ignored)

	if _, err := ScenarioFiles(filepath.Dir(path), []*scenario.Scenario{original}); err == nil {
		t.Error("a second save would overwrite the first")
	}
}

func TestSavedScenarioHoldsToChosenVersions(t *testing.T) {
	original := loadOne(t, "shop", scenario.Overrides{Repo: "https://user:password@charts.example.com", Version: "^1"})
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	run := Run{FailOn: judge.Error, ChoseKubernetes: true, ChoseHelm: true, Flags: []string{"--pull", "never"}}
	if err := SaveScenario(path, original, outcome(leftover("a", judge.Error)), run); err != nil {
		t.Fatal(err)
	}
	equal(t, testfiles.Read(t, path), `# Recorded on embedded with Kubernetes 1.30.3 and Helm 3.18.6. To repeat that, in this folder:
#   lifecycle run . --pull never --kubernetes-version 1.30.3 --helm-binary PATH/TO/helm-3.18.6
# It passes while the fault is there. Once that is fixed, remove "expect".
version: 1
chart:
  repo: https://charts.example.com
  name: shop
  version: 1.10.0
only:
  helm: ~3.18
  kubernetes: ~1.30
expect:
  - check: leftover
    object: Secret/a
`)
}

func TestNeverInstalls(t *testing.T) {
	with := func(probe record.Probe) report.Scenario {
		failure := judge.Finding{Check: "install-failed", Severity: judge.Error, Probe: probe}
		return report.Scenario{Result: judge.Result{Findings: []judge.Finding{failure}}}
	}
	if !NeverInstalls(with("")) || NeverInstalls(with(record.ProbeUpgrade)) {
		t.Error("want only a failure with the scenario's own values to count")
	}
}
