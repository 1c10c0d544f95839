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

func newList(streams Streams) *cobra.Command {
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
	command.Flags().Var(config.NewChoice(func(v string) { c.Format = v }, "text", "json", "github"), "format", "how to print the list")
	command.Flags().UintVar(&shards, "shards", 0, "make the matrix of up to `N` shards, not of scenarios")
	configure(command, &c, config.ChartFlags, config.SelectionFlags)
	return command
}

type listed struct {
	Name        string `json:"name,omitempty"`
	Path        string `json:"path,omitempty"`
	Description string `json:"description,omitempty"`
	Error       string `json:"error,omitempty"`
	Shard       string `json:"shard,omitempty"`
}

func list(streams Streams, scenarios []*scenario.Scenario, format string, shards int) error {
	entries := []listed{}
	for _, s := range scenarios {
		entry := listed{Name: s.Name, Path: filepath.ToSlash(userfile.Display(s.File)), Description: s.Description}
		if s.Err != nil {
			entry.Error = s.Err.Error()
			complain(streams.Err, s.Err)
		}
		entries = append(entries, entry)
	}

	var out bytes.Buffer
	var err error
	switch format {
	case "github":
		var line []byte
		line, err = json.Marshal(map[string][]listed{"include": matrix(entries, shards)})
		out.WriteString(terminal.EscapeJSON(string(line)) + "\n")
	case "json":
		err = terminal.WriteJSON(&out, struct {
			Version   int      `json:"version"`
			Scenarios []listed `json:"scenarios"`
		}{1, entries})
	default:
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		for _, entry := range entries {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", terminal.CleanLine(entry.Name), terminal.CleanLine(entry.Path)) // Flush reports a failure
		}
		err = table.Flush()
	}
	if err != nil {
		return err
	}
	if _, err := out.WriteTo(streams.Out); err != nil {
		return err
	}
	// A matrix must still come about, or the valid scenarios would not run either.
	if format != "github" && slices.ContainsFunc(entries, func(e listed) bool { return e.Error != "" }) {
		return statusBadInput
	}
	return nil
}

func matrix(entries []listed, shards int) []listed {
	include := []listed{}
	count := min(shards, len(entries))
	for i, entry := range entries {
		switch {
		case shards == 0:
			include = append(include, listed{Name: entry.Name, Path: entry.Path})
		case i < count:
			include = append(include, listed{Shard: fmt.Sprintf("%d/%d", i+1, count)})
		}
	}
	return include
}
