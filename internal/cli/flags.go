package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// configure adds groups of flags to a command, after its own flags, and binds them to c. It sets up their help and shell
// completion. It also adds a PreRunE that reads the LIFECYCLE_* environment variables and redirects the libraries' logs.
func configure(command *cobra.Command, c *config.Config, groups ...config.Group) {
	var usage strings.Builder
	if own := command.Flags(); own.HasFlags() {
		fmt.Fprintf(&usage, "\nFlags:\n%s", own.FlagUsages())
	}
	for _, group := range groups {
		flags := pflag.NewFlagSet(group.Title, pflag.ContinueOnError)
		flags.SortFlags = false
		group.Add(c, flags)
		command.Flags().AddFlagSet(flags)
		fmt.Fprintf(&usage, "\n%s:\n%s", group.Title, flags.FlagUsages())
	}
	command.SetUsageFunc(func(command *cobra.Command) error {
		const layout = "Usage:\n  %s\n\nExamples:\n%s\n%s"
		_, err := fmt.Fprintf(command.OutOrStderr(), layout, command.UseLine(), command.Example, usage.String())
		return err
	})
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := completionsOf(flag); words != nil {
			// This fails only for a flag that is unknown or already has its completion.
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		c.Overrides.Stdin = command.InOrStdin()
		if err := config.ApplyEnvironment(command.Flags()); err != nil {
			return err
		}
		takeKubeContextFromHelm(c)
		// The logs are redirected now, before the harness exists, because loading a scenario may build a
		// kustomization, and kustomize writes logs.
		c.SendMessagesTo(command.ErrOrStderr())
		routeLibraryLogs(c.Harness.Debug)
		return nil
	}
}

// completionsOf returns the values that a flag can take, or nil if they are not a fixed set.
func completionsOf(flag *pflag.Flag) []string {
	if choice, ok := flag.Value.(*config.Choice); ok {
		return choice.Words
	}
	if choices, ok := flag.Value.(*config.Choices); ok {
		return choices.Words
	}
	return map[string][]string{
		"probes":       scenariofile.ProbeNames(),
		"installer":    catalog.InstallerNames(),
		"workloads":    {"simulated", "real"},
		"helm-version": {"3", "4"},
	}[flag.Name]
}

// takeKubeContextFromHelm recovers --kube-context, which Helm removes from the arguments when it runs a plugin. Without this,
// the chart would be installed in the kubeconfig's current context instead.
func takeKubeContextFromHelm(c *config.Config) {
	if os.Getenv("HELM_PLUGIN_NAME") != "" && c.Harness.Cluster == "existing" && c.Harness.KubeContext == "" {
		c.Harness.KubeContext = os.Getenv("HELM_KUBECONTEXT")
	}
}

// flagError extends an error from parsing the flags. It suggests the flag that was probably meant, or else points to --help.
func flagError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if meant := suggest.Nearest(unknown.GetSpecifiedName(), names); meant != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, meant)
		}
	}
	return usageError(command, err)
}

func usageError(command *cobra.Command, err error) error {
	advice := fmt.Sprintf("See '%s --help'.", command.CommandPath())
	return fmt.Errorf("%w\n%s", err, advice)
}

// requireArgument returns a cobra validator that fails unless the command has at least one argument. what
// describes that argument in the error.
func requireArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageError(command, errors.New("name "+what))
		}
		return nil
	}
}
