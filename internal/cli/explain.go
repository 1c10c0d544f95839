package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

func newExplainCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:       "explain [CHECK]",
		Short:     "Say what a check means, why it matters, and how to fix or allow it",
		Long:      "Say what a check means, why it matters, and how to fix or allow it.\nWith no CHECK, list them all.",
		Example:   "  lifecycle explain rbac-denied",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: scenariofile.CheckNames(),
		RunE: func(_ *cobra.Command, args []string) error {
			text := listChecks()
			if len(args) == 1 {
				names := scenariofile.CheckNames()
				if err := suggest.OneOf("check", args[0], names); err != nil {
					return err
				}
				text = explain(judge.Checks()[slices.Index(names, args[0])])
			}
			_, err := io.WriteString(streams.Out, text)
			return err
		},
	}
}

func listChecks() string {
	var text strings.Builder
	for _, check := range judge.Checks() {
		fmt.Fprintf(&text, "%-20s %s\n", check.Name, check.Summary)
	}
	return text.String() + "\nFor more, run 'lifecycle explain CHECK'.\n"
}

func explain(check *judge.Check) string {
	const width = 96
	return wordwrap.WrapString(fmt.Sprintf(`%s: %s

%s

Codes: %s.

To accept one finding, or to change the check's severity, put this in .lifecycle.yaml or scenario.yaml:

    allow:
      - {check: %[1]s, object: Kind/name, reason: Why it is meant to be so.}
    severity: {%[1]s: warning}
`, check.Name, check.Summary, strings.TrimSpace(check.Doc), strings.Join(check.Codes, ", ")), width)
}
