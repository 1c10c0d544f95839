// Package cli is the command line of lifecycle, with one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// status is an exit status. A command returns one as its error when it has already printed its
// messages, so that Run prints nothing more.
type status int

const (
	statusFailed       status = 1
	statusBadInput     status = 2
	statusInconclusive status = 3
)

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run runs a command line, without the program's name, and returns its exit status.
func Run(ctx context.Context, streams Streams, args []string) int {
	ctx, stop := interrupt.Context(ctx)
	defer stop()

	root := newRootCommand(streams)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)

	code, isStatus := errors.AsType[status](err)
	isInterruption := errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))
	if err != nil && !isStatus && !isInterruption {
		code = statusBadInput
		printError(streams.Err, err)
	}
	if ctx.Err() != nil {
		return interrupt.ExitStatus(ctx)
	}
	return int(code)
}

// say prints a line for the user, with control characters escaped. It ignores a failure, since there is nowhere to report one.
func say(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, terminal.Clean(strings.TrimRight(fmt.Sprintf(format, args...), "\n")))
}

// printError prints an error for the user. It masks the passwords that can be recognised from the
// message alone, such as one in a URL.
func printError(w io.Writer, err error) { say(w, "error: %v", new(redact.Secrets).MaskError(err)) }

func newRootCommand(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "lifecycle",
		Short: "Find out what goes wrong when a Helm chart is uninstalled",
		Long: `lifecycle installs a Helm chart on a throwaway cluster, uninstalls it, and says
what went wrong, what proves it and how to fix it.

Every flag can also be set in the environment: --fail-on is LIFECYCLE_FAIL_ON.`,
		Example:       "  lifecycle run ./charts/shop",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if plugin := os.Getenv("HELM_PLUGIN_NAME"); plugin != "" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "helm " + plugin}
	}
	root.Flags().Bool("version", false, "print the version") // cobra's own flag would take -v, which means --verbose here
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		newRunCommand(streams), newFixCommand(streams), newCheckCommand(streams), newExplainCommand(streams),
		newInitCommand(streams), newListCommand(streams), newReportCommand(streams), newDoctorCommand(streams),
		newCleanCommand(streams), newSchemaCommand(streams), newVersionCommand(streams),
	)
	return root
}
