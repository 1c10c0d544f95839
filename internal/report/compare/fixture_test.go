package compare

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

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

func result(name string, verdict judge.Verdict, findings ...judge.Finding) judge.Result {
	return judge.Result{
		Name: name, Verdict: verdict, Cluster: "kind", Kubernetes: "1.34.3", Helm: "3.22.1", Dir: "charts/" + name, Findings: findings,
	}
}

// run returns the outcome of a scenario, and gives each finding an ID.
func run(name string, verdict judge.Verdict, findings ...judge.Finding) report.Scenario {
	for i, f := range findings {
		findings[i].ID = judge.ID{Check: f.Check, Object: f.Object}
	}
	return report.Judged(result(name, verdict, findings...), nil)
}

// night returns a run of the scenario "shop", which fails if it has an open error.
func night(findings ...judge.Finding) report.Scenario {
	s := run("shop", judge.Pass, findings...)
	if slices.ContainsFunc(findings, s.IsFailedBy) {
		s.Verdict = judge.Fail
	}
	return s
}

// asFirstRelease removes from a scenario's findings what the first release did not store.
func asFirstRelease(s report.Scenario) report.Scenario {
	for i := range s.Findings {
		s.Findings[i].ID = judge.ID{}
		s.Findings[i].Code = ""
	}
	return s
}

func leak(name string) judge.Finding {
	object := record.Ref{Kind: "Job", Namespace: "tenant-a", Name: name}
	return judge.Finding{Check: "leftover", Code: "rendered", Severity: judge.Error, Object: object}
}

func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

// stored writes a report to a file and loads it again.
func stored(t *testing.T, r *report.Report) *report.Report {
	t.Helper()
	data, err := json.Marshal(r)
	must(t, err)
	path := filepath.Join(t.TempDir(), report.JSONFile)
	must(t, os.WriteFile(path, data, 0o666))
	loaded, err := report.Load(path)
	must(t, err)
	return loaded
}

func outcomeOf(r *report.Report) string {
	counts, _ := r.CountChanges()
	text := fmt.Sprintf("%s: %d new, %d gone, %d known", r.Verdict(), counts.New, counts.Gone, counts.Known)
	if counts.Unconfirmed > 0 {
		text += fmt.Sprintf(", %d unconfirmed", counts.Unconfirmed)
	}
	return text + "."
}
