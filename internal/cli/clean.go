package cli

import (
	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cluster/provide"
)

func newClean(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove the clusters and files of runs that have ended",
		Long:  "Remove the clusters and files that a killed run or --keep left behind.\nThose of a run that is still going are left alone.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := provide.Clean(command.Context(), streams.Out); err != nil {
				complain(streams.Err, err)
				return statusFailed
			}
			return nil
		},
	}
}
