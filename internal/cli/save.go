package cli

import (
	"strings"

	cliflag "k8s.io/component-base/cli/flag"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/fix/adopt"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// saveScenarios writes the files of --save-scenario. files, scenarios and r.Scenarios are in the same order.
func saveScenarios(streams Streams, c *config.Config, files []string, scenarios []*scenario.Scenario, r *report.Report) error {
	for i, file := range files {
		outcome := r.Scenarios[i]
		if outcome.Recording == nil || outcome.Verdict == judge.Skipped {
			say(streams.Err, "%s did not run, so it was not saved.", outcome.Name)
			continue
		}
		if err := adopt.SaveScenario(file, scenarios[i], outcome, describeRun(c)); err != nil {
			return err
		}
		say(streams.Err, "Saved %s. It holds the run's values: check it for secrets before you commit it.", userfile.Display(file))
		warnIfIncomplete(streams, outcome)
	}
	return nil
}

// warnIfIncomplete prints the reasons why a scenario will not pass even when all its findings are allowed, such as something
// that could not be observed. It reports whether there were any.
func warnIfIncomplete(streams Streams, outcome report.Scenario) (warned bool) {
	doubts := adopt.Doubts(outcome)
	if len(doubts) > 0 {
		say(streams.Err, "%s will not pass yet, and may have more findings, since this run could not see it all:\n  %s",
			outcome.Name, strings.Join(doubts, "\n  "))
	}
	return len(doubts) > 0
}

// describeRun returns the command-line options that a saved scenario must record so that it can be run again in the same way.
func describeRun(c *config.Config) adopt.Run {
	o := c.Harness
	run := adopt.Run{
		FailOn:          c.FailOn,
		ChoseKubernetes: o.KubernetesVersion != "" || o.NodeImage != "" || o.KubernetesBinaries != "",
		ChoseHelm:       o.HelmBinary != "",
	}
	if o.Cluster == cluster.Kind || o.Cluster == cluster.Embedded {
		run.Flags = append(run.Flags, "--cluster", o.Cluster)
	}
	if download.Offline() {
		run.Flags = append(run.Flags, "--offline")
	} else if o.PullNever {
		run.Flags = append(run.Flags, "--pull", "never")
	}
	if len(o.FeatureGates) > 0 {
		run.Flags = append(run.Flags, "--feature-gates", cliflag.NewMapStringBool(&o.FeatureGates).String())
	}
	if o.Timeout != config.DefaultTimeout {
		run.Flags = append(run.Flags, "--timeout", o.Timeout.String())
	}
	return run
}
