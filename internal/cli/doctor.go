package cli

import (
	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/doctor"
)

func newDoctorCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say which clusters can run here, and what is missing",
		Long:  "Say which clusters can run here, and what is missing. It exits 3 if none can.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !doctor.Run(command.Context(), streams.Out) {
				return statusInconclusive
			}
			return nil
		},
	}
}
