package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
		Example: "  lifecycle report shard-1 shard-2 --output merged\n  lifecycle report artifacts --format markdown\n" +
			"  lifecycle report tonight --baseline last-night --expand new",
		Args: needs("the folders that --output wrote"),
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

// readReports loads and merges the reports at the paths. Where a path is a folder of
// --output folders, the excluded ones are left out, such as the one that this command writes.
func readReports(load func(string) (*report.Report, error), paths []string, excluded ...string) (*report.Report, error) {
	var reports []*report.Report
	for _, path := range paths {
		for _, name := range outputFolders(path, excluded) {
			r, err := load(name)
			if err != nil {
				return nil, err
			}
			reports = append(reports, r)
		}
	}
	return compare.Merge(reports...), nil
}

// readBaseline loads the report of --baseline into c. Call it before --output is written, which may be the same folder.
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

// outputFolders returns path if it is an --output folder, and otherwise the folders in it. It keeps a folder
// without a report, so that loading it fails: the CI job that should have written the report has died.
func outputFolders(path string, excluded []string) []string {
	if _, err := os.Stat(filepath.Join(path, "report.json")); err == nil {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	var folders []string
	for _, entry := range entries {
		folder := filepath.Join(path, entry.Name())
		isExcluded := slices.ContainsFunc(excluded, func(other string) bool { return folder == filepath.Clean(other) })
		if isFolder(folder) && !strings.HasPrefix(entry.Name(), ".") && !isExcluded {
			folders = append(folders, folder)
		}
	}
	if folders == nil {
		return []string{path}
	}
	return folders
}
