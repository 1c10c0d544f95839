package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestEverySARIFResultHasARelativeFile(t *testing.T) {
	template := record.Source{File: "templates/job.yaml", Line: 7}
	for _, test := range []struct {
		dir, file string
		source    record.Source
		want      string
	}{
		{"charts/shop", "", record.Source{}, "charts/shop/Chart.yaml:1"},
		{"", "tests/scenario.yaml", template, "tests/scenario.yaml:1"},
		{"", "", template, "shop/templates/job.yaml:7"},
		{"", "", record.Source{}, "shop/Chart.yaml:1"},
		{"/elsewhere/shop", "", template, "shop/templates/job.yaml:7"},
	} {
		f := denial()
		f.Source = test.source
		s := report.Scenario{Result: result("shop", judge.Fail, f), File: test.file}
		s.Dir = test.dir
		at := validSARIF(t, report.New(s)).Results[0].Locations[0].PhysicalLocation
		equal(t, test.want, fmt.Sprint(*at.ArtifactLocation.URI, ":", *at.Region.StartLine))
	}
}

// validSARIF checks a report's SARIF against the OASIS schema, which go-sarif embeds.
func validSARIF(t *testing.T, r *report.Report) *sarif.Run {
	t.Helper()
	data := []byte(render(t, r, "sarif"))
	// The schema is applied to the parsed log, so parsing must not drop an unknown key.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&sarif.Report{}))
	log, err := sarif.FromBytes(data)
	must(t, err)
	must(t, log.Validate())
	return log.Runs[0]
}

func TestSARIF(t *testing.T) {
	validSARIF(t, report.New())
	validSARIF(t, marked())
	run := validSARIF(t, everything())
	equal(t, len(judge.Checks()), len(run.Tool.Driver.Rules))
	equal(t, false, *run.Invocations[0].ExecutionSuccessful)
	at := run.Results[0].Locations[0].PhysicalLocation
	equal(t, "charts/shop/templates/cleanup.yaml", *at.ArtifactLocation.URI)
	equal(t, 21, *at.Region.StartLine)
	var levels []string
	for _, result := range run.Results {
		levels = append(levels, result.Level+strings.Repeat(" suppressed", len(result.Suppressions)))
	}
	equal(t, []string{"error", "error", "note suppressed", "note suppressed", "error"}, levels)

	run = validSARIF(t, report.New(crowded()))
	equal(t, "charts/operator/templates/part%200.yaml", *run.Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI)
	equal(t, 39, len(run.Results))
	equal(t, 2, len(validSARIF(t, matrix()).Results)) // once, not once for each version
}

func TestAFaultThatOneScenarioAllowsStaysOpenForAnother(t *testing.T) {
	allowed := denial()
	allowed.Allowed = "Known."
	r := report.New(judged(result("shop", judge.Pass, allowed), nil), judged(result("shop", judge.Fail, denial()), nil))
	alerts := alertsOf(r)
	equal(t, 1, len(alerts))
	equal(t, "", alerts[0].Allowed)
}

func TestAProbesFindingKeepsItsFingerprint(t *testing.T) {
	key := func(suffix string) alertKey {
		lifecycle := func(namespace string, probe record.Probe) *record.Recording {
			return &record.Recording{
				Probe: probe, Release: record.Release{Name: "shop", Namespace: namespace}, RandomNamespaces: []string{namespace},
				Environment: record.Environment{Capabilities: record.Capabilities{Known: true}},
				Phases:      []record.Phase{{Name: record.PhaseUninstall}},
			}
		}
		rec, probe := lifecycle("test-"+suffix, ""), lifecycle("other-"+suffix, record.ProbeUpgrade)
		probe.Phases = append(probe.Phases, record.Phase{Name: record.PhaseUpgrade})
		probe.Objects = []record.Object{{
			Ref: ref("Secret", "other-"+suffix+"-key"), Party: record.PartyRelease, Created: record.Act{At: time.Unix(1, 0)},
		}}
		rec.Probes = []*record.Recording{probe}
		return alertsOf(report.New(report.Judged(judge.Judge(rec, judge.Error), nil)))[0].key
	}
	equal(t, "*-key", key("a1").fault.ID.Object.Name)
	equal(t, key("a1").fingerprint(), key("b2").fingerprint())
}

// fingerprints returns the fingerprint of each SARIF result.
func fingerprints(t *testing.T, scenarios ...report.Scenario) []string {
	t.Helper()
	var all []string
	for _, result := range validSARIF(t, report.New(scenarios...)).Results {
		equal(t, 2, len(result.PartialFingerprints))
		equal(t, result.PartialFingerprints[fingerprintName], result.PartialFingerprints["primaryLocationLineHash"])
		all = append(all, result.PartialFingerprints[fingerprintName])
	}
	return all
}

// withValues returns a run of the chart "shop" with one of its values files.
func withValues(values string, findings ...judge.Finding) report.Scenario {
	s := judged(result("shop", judge.Fail, findings...), nil)
	s.Name += "/" + values
	return s
}

func TestTwoFaultsOfOneCheckOnOneObjectAreTwoResults(t *testing.T) {
	first := sample(judge.Warning, "hook-portability", "tolerations", "cleanup")
	for name, change := range map[string]func(*judge.Finding){
		"code":      func(f *judge.Finding) { f.Code = "node-selector" },
		"detail":    func(f *judge.Finding) { f.Detail = "secrets" },
		"namespace": func(f *judge.Finding) { f.Object.Namespace = "kube-system" },
		"API group": func(f *judge.Finding) { f.Object.Group = "batch.volcano.sh" },
		"release":   func(f *judge.Finding) { f.Release = "database" },
	} {
		t.Run(name, func(t *testing.T) {
			second := first
			change(&second)
			both := fingerprints(t, withValues("a", first), withValues("b", second))
			if len(both) != 2 || both[0] == both[1] {
				t.Fatalf("want two results with different fingerprints, got %q", both)
			}
			equal(t, both, fingerprints(t, withValues("a", first, second)))
			// Mending either fault leaves the other's fingerprint as it was.
			equal(t, both[1:], fingerprints(t, withValues("a"), withValues("b", second)))
			equal(t, both[:1], fingerprints(t, withValues("a", first), withValues("b")))
		})
	}
}

func TestOneFaultInSeveralNamespacesIsOneResult(t *testing.T) {
	in := func(namespace, release, name string) report.Scenario {
		s := withValues(namespace, denial())
		s.Namespace = namespace
		s.Findings[0].ID.Release = release
		s.Findings[0].ID.Object = record.Ref{Kind: "Job", Namespace: namespace, Name: name}
		return s
	}
	equal(t, 1, len(fingerprints(t, in("prod", "shop", "clean-prod"), in("staging", "store", "clean-staging"))))
	equal(t, 1, len(fingerprints(t, in("prod", "shop", "shop-cleanup"), in("shop", "shop", "shop-cleanup"))))
}

// Code scanning closes each alert whose fingerprint changes, and opens another.
func TestAFingerprintStaysFromReleaseToRelease(t *testing.T) {
	moved := denial()
	moved.Source.Line += 10
	moved.Message = "It is worded differently."
	equal(t, []string{"6807ecdefc0fe11eb74db5340b11ac6e"}, fingerprints(t, withValues("a", denial())))
	equal(t, []string{"6807ecdefc0fe11eb74db5340b11ac6e"}, fingerprints(t, withValues("b", moved)))
}
