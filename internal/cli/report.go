package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
)

func newReport(streams Streams) *cobra.Command {
	var c config.Config
	command := &cobra.Command{
		Use:   "report OUTPUT...",
		Short: "Merge the outputs of shards and versions into one report",
		Long: `Merge the outputs of several runs into one report, with a grid of scenarios and
versions. It exits as one run of them all would. A missing shard makes it inconclusive.

An OUTPUT is a folder that --output wrote, its report.json, or a folder of such folders.`,
		Example: "  lifecycle report shard-1 shard-2 --output merged\n  lifecycle report artifacts --format markdown\n  lifecycle report tonight --baseline last-night --expand new",
		Args:    needs("the folders that --output wrote"),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := readBaseline(&c); err != nil {
				return err
			}
			r, err := readReports(report.Load, args, c.Output, c.Baseline.Path)
			if err != nil {
				return err
			}
			return publish(streams, &c, r)
		},
	}
	configure(command, &c, config.ReportFlags, config.BaselineFlags)
	return command
}

// readReports merges the reports at the paths. In a folder of outputs, it passes over the others.
func readReports(load func(string) (*report.Report, error), paths []string, others ...string) (*report.Report, error) {
	var reports []*report.Report
	for _, path := range paths {
		for _, name := range outputFolders(path, others) {
			r, err := load(name)
			if err != nil {
				return nil, err
			}
			reports = append(reports, r)
		}
	}
	return compare.Merge(reports...), nil
}

// readBaseline reads --baseline before any work, and before --output can replace it.
func readBaseline(c *config.Config) (err error) {
	b := &c.Baseline
	if b.Path == "" {
		if b.FailOnNew {
			return errors.New("--fail-on-new needs --baseline, the report that tells new from known")
		}
		return nil
	}
	if b.Report, err = readReports(report.LoadFindings, []string{b.Path}, c.Output); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	return nil
}

// outputFolders returns path, or its folders if it is not an output itself. One
// of them that has no report is an error later: a job died before it wrote one.
func outputFolders(path string, others []string) []string {
	if _, err := os.Stat(filepath.Join(path, "report.json")); err == nil {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	var folders []string
	for _, entry := range entries {
		folder := filepath.Join(path, entry.Name())
		other := slices.ContainsFunc(others, func(other string) bool { return folder == filepath.Clean(other) })
		if isFolder(folder) && entry.Name()[0] != '.' && !other {
			folders = append(folders, folder)
		}
	}
	if folders == nil {
		return []string{path}
	}
	return folders
}
