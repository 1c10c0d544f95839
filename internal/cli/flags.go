package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// configure gives a command the groups' flags, after those it already has. They
// are shown under their titles, completed, and read from the environment.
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
		_, err := fmt.Fprintf(command.OutOrStderr(), "Usage:\n  %s\n\nExamples:\n%s\n%s", command.UseLine(), command.Example, usage.String())
		return err
	})
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := wordsOf(flag); words != nil {
			// This fails only for a flag that is unknown or already has its completion.
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		c.Overrides.Stdin = command.InOrStdin()
		if err := config.ApplyEnvironment(command.Flags()); err != nil {
			return err
		}
		takeFromHelm(c)
		// Reading a scenario may already build a kustomization.
		if sendLibraryLogs(io.Discard); c.Verbose {
			sendLibraryLogs(command.ErrOrStderr())
		}
		return nil
	}
}

func wordsOf(flag *pflag.Flag) []string {
	if choice, ok := flag.Value.(*config.Choice); ok {
		return choice.Words
	}
	if choices, ok := flag.Value.(*config.Choices); ok {
		return choices.Words
	}
	return map[string][]string{"probes": scenariofile.ProbeNames(), "installer": catalog.InstallerNames(), "workloads": {"simulated", "real"}, "helm-version": {"3", "4"}}[flag.Name]
}

// takeFromHelm recovers --kube-context, which Helm keeps for itself when it runs
// a plugin. Without this, a run would go to the current context instead.
func takeFromHelm(c *config.Config) {
	if os.Getenv("HELM_PLUGIN_NAME") != "" && c.Harness.Cluster == "existing" && c.Harness.KubeContext == "" {
		c.Harness.KubeContext = os.Getenv("HELM_KUBECONTEXT")
	}
}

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
	return fmt.Errorf("%w\nSee '%s --help'.", err, command.CommandPath()) //nolint:staticcheck // the second line is a sentence
}

// needs requires at least one argument, and says what it is.
func needs(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageError(command, errors.New("name "+what))
		}
		return nil
	}
}
