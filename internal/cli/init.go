package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/fix/adopt"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

func newInitCommand(streams Streams) *cobra.Command {
	var (
		c      = config.Config{Format: "text"}
		accept bool
	)
	command := &cobra.Command{
		Use:   "init CHART [REPORT]",
		Short: "Write a .lifecycle.yaml, and accept today's findings in it",
		Long: `Write a commented .lifecycle.yaml into CHART, a chart's folder or a folder of charts.

With --accept, run CHART and add an "allow" entry for each error and warning, so that
only new faults fail from now on. All that an existing file holds is kept. The flags
other than --accept are those of run; they apply to that run and are not written.

Given a REPORT, an --output folder or its report.json, --accept runs nothing and takes
the findings of CHART's scenarios from there.`,
		Example: "  lifecycle init ./charts/shop\n  lifecycle init ./charts --accept\n  lifecycle init ./charts --accept reports",
		Args:    cobra.MatchAll(requireArgument("a chart's folder"), cobra.MaximumNArgs(2)),
		RunE: func(command *cobra.Command, args []string) error {
			dir := args[0]
			info, err := os.Stat(dir)
			if err != nil {
				return fmt.Errorf("%s: %w", dir, userfile.Cause(err))
			}
			if !info.IsDir() {
				return fmt.Errorf("%s is not a folder", dir)
			}
			switch {
			case accept && len(args) > 1:
				return acceptReport(command.Context(), streams, &c, dir, args[1])
			case accept:
				return acceptRun(command.Context(), streams, &c, dir)
			case len(args) > 1:
				return usageError(command, fmt.Errorf("name one folder; or pass --accept, if %s is a report", args[1]))
			}
			file, err := adopt.CreateDefaults(dir)
			if err == nil {
				say(streams.Out, "Wrote %s.", file)
			}
			return err
		},
	}
	command.Flags().BoolVar(&accept, "accept", false, "allow all that REPORT has, or else that a run of CHART finds")
	configure(command, &c, config.ChartFlags, config.ClusterFlags, config.RunFlags)
	return command
}

// acceptRun runs the scenarios in dir, and adds "allow" entries for their findings to the .lifecycle.yaml there.
func acceptRun(ctx context.Context, streams Streams, c *config.Config, dir string) error {
	c.FailOn = judge.Error
	scenarios, err := suite.Select(ctx, c, []string{dir})
	if err != nil {
		return err
	}
	r, verdict := execute(ctx, streams, c, scenarios)
	if r == nil || verdict == statusBadInput || ctx.Err() != nil {
		return verdict
	}
	return acceptOutcomes(streams, dir, scenarios, r.Scenarios)
}

// acceptReport is like acceptRun, but runs nothing. It takes the findings of the scenarios in dir from the report at path.
func acceptReport(ctx context.Context, streams Streams, c *config.Config, dir, path string) error {
	r, err := readReports(report.LoadFindings, []string{path})
	if err != nil {
		return err
	}
	scenarios, err := suite.Select(ctx, c, []string{dir})
	if err != nil {
		return err
	}
	outcomes, missing := adopt.OutcomesOf(scenarios, r)
	if len(outcomes) == 0 {
		return fmt.Errorf("%s has none of the scenarios of %s", path, dir)
	}
	err = acceptOutcomes(streams, dir, scenarios, outcomes)
	if len(missing) > 0 {
		say(streams.Err, "%s lacks %s, which may have more findings.", path, prose.ShortList(missing))
		return cmp.Or[error](err, statusInconclusive)
	}
	return err
}

// acceptOutcomes adds "allow" entries for the outcomes' findings to the .lifecycle.yaml in dir. It returns statusInconclusive
// if a scenario will not pass even with those entries.
func acceptOutcomes(streams Streams, dir string, scenarios []*scenario.Scenario, outcomes []report.Scenario) error {
	file, added, err := adopt.Accept(dir, scenarios, outcomes)
	if err != nil {
		return err
	}
	if added == 0 {
		say(streams.Out, "There is nothing new to accept in %s.", file)
	} else {
		say(streams.Out, "Accepted findings in %s (new entries: %d). Give each its real reason, and remove it once it is fixed.",
			file, added)
	}
	for _, outcome := range outcomes {
		if adopt.NeverInstalls(outcome) {
			say(streams.Err, "%s cannot be installed. With that allowed it passes, but its uninstall is not tested: "+
				"mend it, or give it values with which it installs.", outcome.Name)
		}
		if warnIfIncomplete(streams, outcome) {
			err = statusInconclusive
		}
	}
	return err
}
