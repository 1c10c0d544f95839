package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/fix"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/progress"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

type fixFlags struct{ write, destroyData, keepData bool }

func newFixCommand(streams Streams) *cobra.Command {
	var (
		c     config.Config
		flags fixFlags
	)
	command := &cobra.Command{
		Use:   "fix PATH...",
		Short: "Repair charts, prove it on a cluster, and print the diff",
		Long: `Run each scenario, edit a copy of its chart, and run it again, until nothing that can
be repaired is left. An edit stays only if its finding is gone, no new one has come, and
a release of the unedited chart upgrades to it with nothing lost.

The diff goes to standard output, for git apply at the root of the repository. All else
goes to standard error. The exit status is that of a run on the repaired chart.`,
		Example: `  lifecycle fix ./charts/shop
  lifecycle fix ./charts --probes all --write`,
		Args: requireArgument("a chart, a scenario file or a folder of them"),
		RunE: func(command *cobra.Command, paths []string) error {
			if flags.destroyData && flags.keepData {
				return usageError(command, errors.New("pass --destroy-data or --keep-data, not both"))
			}
			return runFix(command.Context(), streams, &c, paths, flags)
		},
	}
	command.Flags().BoolVar(&flags.write, "write", false, "change the files too: all of them or none")
	command.Flags().BoolVar(&flags.destroyData, "destroy-data", false,
		"allow repairs that have the uninstall remove PVCs, custom resources and other data")
	command.Flags().BoolVar(&flags.keepData, "keep-data", false, "have the chart declare that the PVCs it leaves are meant to stay")
	configure(command, &c, config.Groups()...)
	return command
}

// runFix is the body of "lifecycle fix": it repairs the charts at the paths, and prints the report and the diff.
func runFix(ctx context.Context, streams Streams, c *config.Config, paths []string, flags fixFlags) error {
	scenarios, err := suite.Select(ctx, c, paths)
	if err = cmp.Or(err, prepareOutput(c)); err != nil {
		return err
	}
	display := progress.New(streams.Err, 0)
	defer display.Close()
	s, err := newSuite(c, display)
	if err != nil {
		return err
	}
	result := fix.Repair(ctx, scenarios, fix.Options{
		DestroyData: flags.destroyData,
		KeepData:    flags.keepData,
		Say:         func(format string, args ...any) { say(display, format, args...) },
		Run: func(ctx context.Context, scenarios []*scenario.Scenario) (outcomes []report.Scenario) {
			for finished := range launch(ctx, s, nil, scenarios, func(o report.Scenario) { display.Done(o.Name, o.Verdict) }) {
				outcome := <-finished
				outcome.SetRepairs(nil) // printAndApplyRepairs reports on the repairs in more detail
				outcomes = append(outcomes, outcome)
			}
			return outcomes
		},
	})
	r := s.Report(ctx, result.Outcomes)
	closeErr := s.Close()
	display.Close()
	if ctx.Err() != nil {
		say(streams.Err, "Interrupted. No file was changed.")
		return statusAfterCleanUp(streams, nil, closeErr)
	}
	verdict := publish(Streams{Out: streams.Err, Err: streams.Err}, c, r)
	if err := printAndApplyRepairs(streams, result, flags.write); err != nil {
		verdict = err
	}
	return statusAfterCleanUp(streams, verdict, closeErr)
}

// printAndApplyRepairs prints which findings were repaired and which remain, and then the diff. If write is
// set, it also changes the chart's files.
func printAndApplyRepairs(streams Streams, result fix.Result, write bool) error {
	for _, line := range result.Repaired {
		say(streams.Err, "repaired: %s", line)
	}
	for _, line := range result.Left {
		say(streams.Err, "left: %s", line)
	}
	diff := fix.Diff(result.Patches)
	// On a terminal, the control characters in a template are escaped, because the terminal would interpret them. Any other
	// output gets the exact bytes, which git apply needs.
	if terminal.Detect(streams.Out).Width > 0 {
		diff = terminal.Clean(diff)
	}
	if _, err := io.WriteString(streams.Out, diff); err != nil {
		return fmt.Errorf("cannot write the diff: %w", err)
	}
	files := prose.Count(len(result.Patches), "file")
	switch {
	case len(result.Patches) == 0:
		say(streams.Err, "No file needs or can take an edit.")
	case !write:
		say(streams.Err, "The diff changes %s. Pass --write to make it.", files)
	default:
		if err := fix.Write(result.Patches); err != nil {
			return err
		}
		say(streams.Err, "Changed %s.", files)
	}
	return nil
}
