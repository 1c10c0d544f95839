package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/fix"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func newCheckCommand(streams Streams) *cobra.Command {
	var c config.Config
	command := &cobra.Command{
		Use:   "check RECORDING...",
		Short: "Judge saved recordings again, with no cluster",
		Long: `Judge saved recordings again, with this build's checks and no cluster.

A RECORDING is a file from the recordings/ of --output, a folder of them, the
--output folder itself, or - for standard input.`,
		Example: "  lifecycle check reports/recordings/shop.json\n  lifecycle check reports --fail-on warning",
		Args:    requireArgument("a recording, or a folder that --output wrote"),
		RunE: func(command *cobra.Command, args []string) error {
			return checkRecordings(command.Context(), streams, &c, args)
		},
	}
	configure(command, &c, config.VerdictFlags, config.ReportFlags, config.BaselineFlags)
	return command
}

// checkRecordings judges the recordings at the paths, and writes their report.
func checkRecordings(ctx context.Context, streams Streams, c *config.Config, paths []string) error {
	if err := readBaseline(c); err != nil {
		return err
	}
	var outcomes []report.Scenario
	for _, path := range paths {
		files, err := recordingFiles(path)
		if err != nil {
			return err
		}
		for _, file := range files {
			// Reading standard input may block, and Ctrl-C must still end the program.
			recording, err := interrupt.Await(ctx, func() (*record.Recording, error) { return readRecording(file, streams.In) })
			if err != nil {
				return fmt.Errorf("%s: %w", file, userfile.Cause(err))
			}
			outcome := report.Judged(judge.Judge(recording, c.FailOn), recording)
			outcome.FailOn = c.FailOn
			outcome.DemandHooks(c.MinHookCoverage)
			outcome.SetRepairs(fix.Offered(outcome))
			outcomes = append(outcomes, outcome)
		}
	}
	return publish(streams, c, report.New(outcomes...))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// recordingFiles returns the recordings that a path names: a file, a folder of them, or an --output folder.
func recordingFiles(path string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	if inner := filepath.Join(path, "recordings"); isFolder(inner) {
		path = inner
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: there is no recording in this folder", path)
	}
	return files, nil
}

func readRecording(name string, stdin io.Reader) (*record.Recording, error) {
	if name == "-" {
		return record.Read(stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return record.Read(file)
}
