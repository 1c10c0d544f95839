package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/fix/adopt"
)

func newRunCommand(streams Streams) *cobra.Command {
	var (
		c       config.Config
		saveDir string
	)
	command := &cobra.Command{
		Use:   "run PATH...",
		Short: "Install and uninstall charts, and report what went wrong",
		Long: `Install and uninstall each scenario, and report what went wrong.

A PATH is a chart (a folder, a .tgz file, an oci:// address or repository/name), a
kustomization, a scenario file, or a folder that holds any of those. Each
ci/*-values.yaml of a chart is one scenario, unless -f is given.`,
		Example: `  lifecycle run ./charts/shop
  lifecycle run ./charts --changed --output reports
  lifecycle run ./charts --baseline last-night --fail-on-new --output tonight
  lifecycle run oci://registry.example/shop --version 1.2.3 -f theirs.yaml --save-scenario tests/bug`,
		Args: requireArgument("a chart, a scenario file or a folder of them"),
		RunE: func(command *cobra.Command, paths []string) error {
			return run(command.Context(), streams, &c, paths, saveDir)
		},
	}
	command.Flags().StringVar(&saveDir, "save-scenario", "", "keep the run in `DIR` as a scenario that expects what was found")
	configure(command, &c, append(config.Groups(), config.BaselineFlags)...)
	return command
}

func run(ctx context.Context, streams Streams, c *config.Config, paths []string, saveDir string) error {
	stop := sayIfSlow(streams.Err, "Looking for scenarios.")
	scenarios, err := suite.Select(ctx, c, paths)
	stop()
	if err != nil {
		return err
	}
	if err := readBaseline(c); err != nil {
		return err
	}
	if err := prepareOutput(c); err != nil {
		return err
	}
	// The paths for --save-scenario are chosen first, so that an unusable folder is refused before any scenario runs.
	var saveFiles []string
	if saveDir != "" {
		if saveFiles, err = adopt.ScenarioFiles(saveDir, scenarios); err != nil {
			return err
		}
	}
	r, verdict := execute(ctx, streams, c, scenarios)
	if r == nil {
		return verdict
	}
	if err := saveScenarios(streams, c, saveFiles, scenarios, r); err != nil {
		return err
	}
	return verdict
}
