package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/config"
	"github.com/lifecycle/lifecycle/internal/report"
)

func newReport(streams Streams) *cobra.Command {
	var c config.Config
	command := &cobra.Command{
		Use:   "report OUTPUT...",
		Short: "Merge the outputs of shards and versions into one report",
		Long: `Merge the outputs of several runs into one report, with a grid of scenarios and
versions. It exits as one run of them all would. A missing shard makes it inconclusive.

An OUTPUT is a folder that --output wrote, its report.json, or a folder of such folders.`,
		Example: "  lifecycle report shard-1 shard-2 --output merged\n  lifecycle report artifacts --format markdown",
		Args:    needs("the folders that --output wrote"),
		RunE: func(_ *cobra.Command, args []string) error {
			var reports []*report.Report
			for _, arg := range args {
				for _, name := range outputFolders(arg, c.Output) {
					r, err := report.Load(name)
					if err != nil {
						return err
					}
					reports = append(reports, r)
				}
			}
			return publish(streams, &c, report.Merge(reports...))
		},
	}
	configure(command, &c, config.ReportFlags)
	return command
}

// outputFolders returns path, or its folders if it is not an output itself. One
// of them that has no report is an error later: a job died before it wrote one.
func outputFolders(path, merged string) []string {
	if _, err := os.Stat(filepath.Join(path, "report.json")); err == nil {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	var folders []string
	for _, entry := range entries {
		folder := filepath.Join(path, entry.Name())
		if isFolder(folder) && entry.Name()[0] != '.' && folder != filepath.Clean(merged) {
			folders = append(folders, folder)
		}
	}
	if folders == nil {
		return []string{path}
	}
	return folders
}
