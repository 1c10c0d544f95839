package cli

import (
	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

func newSchemaCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of scenario.yaml and .lifecycle.yaml",
		Example: "  lifecycle schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := scenariofile.Schema()
			if err == nil {
				_, err = streams.Out.Write(schema)
			}
			return err
		},
	}
}
