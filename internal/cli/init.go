package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/adopt"
	"github.com/lifecycle/lifecycle/internal/config"
	"github.com/lifecycle/lifecycle/internal/suite"
	"github.com/lifecycle/lifecycle/internal/userfile"
	"github.com/lifecycle/lifecycle/pkg/assert"
)

func newInit(streams Streams) *cobra.Command {
	var (
		c      = config.Config{Format: "text"}
		accept bool
	)
	command := &cobra.Command{
		Use:   "init CHART",
		Short: "Write a .lifecycle.yaml, and accept today's findings in it",
		Long: `Write a commented .lifecycle.yaml into CHART, a chart's folder or a folder of charts.

With --accept, run CHART and add an "allow" entry for each error and warning, so that
only new faults fail from now on. All that an existing file holds is kept. The flags
other than --accept are those of run; they apply to that run and are not written.`,
		Example: "  lifecycle init ./charts/shop\n  lifecycle init ./charts --accept",
		Args:    cobra.MatchAll(needs("a chart's folder"), cobra.MaximumNArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			dir := args[0]
			if _, err := os.Stat(dir); err != nil {
				return fmt.Errorf("%s: %w", dir, userfile.Cause(err))
			} else if !isFolder(dir) {
				return fmt.Errorf("%s is not a folder", dir)
			}
			if accept {
				return acceptFindings(command.Context(), streams, &c, dir)
			}
			file, err := adopt.CreateDefaults(dir)
			if err == nil {
				say(streams.Out, "Wrote %s.", file)
			}
			return err
		},
	}
	command.Flags().BoolVar(&accept, "accept", false, "run CHART, and allow all that it finds")
	configure(command, &c, config.ChartFlags, config.ClusterFlags, config.RunFlags)
	return command
}

func acceptFindings(ctx context.Context, streams Streams, c *config.Config, dir string) error {
	c.FailOn = assert.Error
	scenarios, err := suite.Select(ctx, c, []string{dir})
	if err != nil {
		return err
	}
	r, verdict := execute(ctx, streams, c, scenarios)
	if r == nil || verdict == statusBadInput || ctx.Err() != nil {
		return verdict
	}
	file, added, err := adopt.Accept(dir, r.Scenarios)
	if err != nil {
		return err
	}
	if added == 0 {
		say(streams.Out, "There is nothing new to accept in %s.", file)
	} else {
		say(streams.Out, "Accepted findings in %s (new entries: %d). Give each its real reason, and remove it once it is fixed.", file, added)
	}
	for _, outcome := range r.Scenarios {
		if warnOfDoubts(streams, outcome) {
			err = statusInconclusive
		}
	}
	return err
}
