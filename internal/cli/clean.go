package cli

import (
	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/run/cleanup"
)

func newCleanCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove the clusters and files of runs that have ended",
		Long: "Remove the clusters and files that a killed run or --keep left behind, " +
			"and what such a run made on an existing cluster.\nThose of a run that is still going are left alone.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := provide.Clean(command.Context(), streams.Out, cleanup.Resume); err != nil {
				printError(streams.Err, err)
				return statusFailed
			}
			return nil
		},
	}
}
