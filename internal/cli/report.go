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

func newReportCommand(streams Streams) *cobra.Command {
	var c config.Config
	command := &cobra.Command{
		Use:   "report OUTPUT...",
		Short: "Merge the outputs of shards and versions into one report",
		Long: `Merge the outputs of several runs into one report, with a grid of scenarios and
versions. It exits as one run of them all would. A missing shard makes it inconclusive.

An OUTPUT is a folder that --output wrote, its report.json, or a folder of such folders.`,
		Example: "  lifecycle report shard-1 shard-2 --output merged\n  lifecycle report artifacts --format markdown\n" +
			"  lifecycle report tonight --baseline last-night --expand new",
		Args: requireArgument("the folders that --output wrote"),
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

// readReports loads the reports at the paths and merges them into one. If a path is a folder of --output folders, its
// subfolders that are in excluded are skipped, so that a command does not read its own output or its --baseline as an input.
func readReports(load func(string) (*report.Report, error), paths []string, excluded ...string) (*report.Report, error) {
	var reports []*report.Report
	for _, path := range paths {
		for _, name := range reportPathsIn(path, excluded) {
			r, err := load(name)
			if err != nil {
				return nil, err
			}
			reports = append(reports, r)
		}
	}
	return compare.Merge(reports...), nil
}

// readBaseline loads the earlier report that --baseline names into c. Call it before --output is written, because
// both flags may name the same folder.
func readBaseline(c *config.Config) (err error) {
	b := &c.Baseline
	if b.Path == "" {
		if b.FailOnNew {
			return errors.New("--fail-on-new needs --baseline, an earlier report to compare the findings with")
		}
		return nil
	}
	if b.Report, err = readReports(report.LoadFindings, []string{b.Path}, c.Output); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	return nil
}

// reportPathsIn returns the paths from which to load reports for one argument. For a folder of --output folders, those
// are its subfolders that are neither hidden nor excluded. For anything else, such as one --output folder or a
// report.json, the result is the path itself. A subfolder without a report is returned too, so that loading it fails:
// the CI job that should have written that report has died.
func reportPathsIn(path string, excluded []string) []string {
	if _, err := os.Stat(filepath.Join(path, "report.json")); err == nil {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	var subfolders []string
	for _, entry := range entries {
		folder := filepath.Join(path, entry.Name())
		isExcluded := slices.ContainsFunc(excluded, func(other string) bool { return isSameFile(folder, other) })
		if isFolder(folder) && !strings.HasPrefix(entry.Name(), ".") && !isExcluded {
			subfolders = append(subfolders, folder)
		}
	}
	if subfolders == nil {
		return []string{path}
	}
	return subfolders
}

// isSameFile reports whether two paths lead to the same existing file or folder, however they are spelt.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
