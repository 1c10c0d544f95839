package assert

import "github.com/lifecycle/lifecycle/pkg/record"

// Judge runs every check on a recording and its probes and gives the verdict.
func Judge(rec *record.Recording, failOn Severity) Result {
	env := rec.Environment
	result := Result{
		Name: rec.Scenario, Cluster: env.Cluster, Kubernetes: env.Kubernetes, Helm: env.Helm,
		Seconds: rec.End.Sub(rec.Start).Seconds(), Dir: rec.Release.Dir, Findings: []Finding{}, Unchecked: []string{},
		Verdict: Inconclusive, Reasons: []string{"The checks are not written yet."},
	}
	if rec.Skipped != "" {
		result.Verdict, result.Reasons = Skipped, []string{rec.Skipped}
	}
	return result
}
