package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

func newListCommand(streams Streams) *cobra.Command {
	var (
		c      config.Config
		shards uint
	)
	command := &cobra.Command{
		Use:   "list [PATH...]",
		Short: "List the scenarios that run would run",
		Long: `List the scenarios that run would run, in the current folder if no PATH is given.

--format github prints one line for a GitHub Actions matrix. Each of its entries has
a "name", for run's --scenario with the same paths, or with --shards a "shard", for
run's --shard. An invalid scenario is listed too, so that its own job fails.`,
		Example: "  lifecycle list ./charts\n  lifecycle list ./charts --changed --format github --shards 4",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			if shards > 0 && c.Format != "github" {
				return usageError(command, errors.New("--shards goes with --format github"))
			}
			scenarios, err := suite.Select(command.Context(), &c, paths)
			if err != nil {
				return err
			}
			return list(streams, scenarios, c.Format, int(shards))
		},
	}
	formats := config.NewChoice(func(v string) { c.Format = v }, "text", "json", "github")
	command.Flags().Var(formats, "format", "how to print the list")
	command.Flags().UintVar(&shards, "shards", 0, "make the matrix of up to `N` shards, not of scenarios")
	configure(command, &c, config.ChartFlags, config.SelectionFlags)
	return command
}

// listEntry is a scenario in the JSON list, or a job in the GitHub Actions matrix.
type listEntry struct {
	Name        string `json:"name,omitempty"`
	Path        string `json:"path,omitempty"`
	Description string `json:"description,omitempty"`
	Error       string `json:"error,omitempty"`
	LeftOut     string `json:"leftOut,omitempty"`
	Shard       string `json:"shard,omitempty"`
}

// list prints the scenarios in a format, and the reason for each that is invalid or cannot be installed.
func list(streams Streams, scenarios []*scenario.Scenario, format string, shards int) error {
	entries := []listEntry{}
	for _, s := range scenarios {
		entry := listEntry{Name: s.Name, Path: filepath.ToSlash(userfile.Display(s.File)), Description: s.Description}
		if s.Err != nil {
			entry.Error = s.Err.Error()
			printError(streams.Err, s.Err)
		}
		if s.LeftOut != nil {
			entry.LeftOut = s.LeftOut.Error()
			_, _ = fmt.Fprintln(streams.Err, "left out:", terminal.CleanLine(entry.LeftOut)) // the list matters more
		}
		entries = append(entries, entry)
	}

	var out bytes.Buffer
	var err error
	switch format {
	case "github":
		var line []byte
		line, err = json.Marshal(map[string][]listEntry{"include": matrix(entries, shards)})
		out.WriteString(terminal.EscapeJSON(string(line)) + "\n")
	case "json":
		err = terminal.WriteJSON(&out, struct {
			Version   int         `json:"version"`
			Scenarios []listEntry `json:"scenarios"`
		}{1, entries})
	default:
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		for _, entry := range entries {
			// Flush reports a failure to write.
			_, _ = fmt.Fprintf(table, "%s\t%s\n", terminal.CleanLine(entry.Name), terminal.CleanLine(entry.Path))
		}
		err = table.Flush()
	}
	if err != nil {
		return err
	}
	if _, err := out.WriteTo(streams.Out); err != nil {
		return err
	}
	// With --format github, an invalid scenario does not fail the command. The CI step that builds the matrix must succeed, or
	// the jobs of the valid scenarios would not run either.
	if format != "github" && slices.ContainsFunc(entries, func(e listEntry) bool { return e.Error != "" }) {
		return statusBadInput
	}
	return nil
}

// matrix returns the jobs of a GitHub Actions matrix: one for each scenario, or one for each shard if shards is not 0.
func matrix(entries []listEntry, shards int) []listEntry {
	jobs := []listEntry{}
	if shards == 0 {
		for _, entry := range entries {
			jobs = append(jobs, listEntry{Name: entry.Name, Path: entry.Path})
		}
		return jobs
	}
	count := min(shards, len(entries)) // no shard is empty
	for i := range count {
		jobs = append(jobs, listEntry{Shard: fmt.Sprintf("%d/%d", i+1, count)})
	}
	return jobs
}
