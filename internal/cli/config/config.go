// Package config defines the flags of "lifecycle run", which the command line and package e2e share. Each flag can also be set
// through the environment variable LIFECYCLE_<FLAG>.
package config

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/pkg/harness"
)

// DefaultTimeout is the default of --timeout, and the same as Helm's.
const DefaultTimeout = 5 * time.Minute

// Config holds the values of all flags. Adding a Group of flags to it sets their defaults.
type Config struct {
	Harness   harness.Options
	Overrides scenario.Overrides
	Selection Selection

	FailOn judge.Severity
	// MinHookCoverage is the percentage of each scenario's hooks that must really run.
	MinHookCoverage int
	Parallel        int
	Repeat          int
	Verbose         bool

	Format string
	Output string
	Expand []string

	Baseline Baseline
}

// Baseline holds the flags --baseline and --fail-on-new, which compare the findings with those of an earlier report.
type Baseline struct {
	Path string
	// FailOnNew makes a scenario fail only for findings that are not in the earlier report.
	FailOnNew bool
	// Report is the report at Path. It is nil until the command has read it.
	Report *report.Report
}

// Selection holds the flags that choose which of the scenarios at the given paths are run.
type Selection struct {
	// Names are globs on a scenario's name.
	Names          []string
	ExcludedCharts []string
	Changed        bool
	TargetBranch   string
	Remote         string
	Shard          Shard
}

// A Group is a set of related flags, which the help shows under one title. Add binds them to a Config.
type Group struct {
	Title string
	Add   func(*Config, *pflag.FlagSet)
}

// The groups of flags.
var (
	ChartFlags     = Group{"Chart flags", (*Config).addChartFlags}
	ClusterFlags   = Group{"Cluster flags", (*Config).addClusterFlags}
	RunFlags       = Group{"Run flags", (*Config).addRunFlags}
	SelectionFlags = Group{"Selection flags", (*Config).addSelectionFlags}
	VerdictFlags   = Group{"Verdict flags", (*Config).addVerdictFlags}
	ReportFlags    = Group{"Report flags", (*Config).addReportFlags}
	BaselineFlags  = Group{"Baseline flags", (*Config).addBaselineFlags}
)

// Groups returns the flags that "lifecycle run" shares with "lifecycle fix" and package e2e: all except BaselineFlags.
func Groups() []Group {
	return []Group{ChartFlags, ClusterFlags, RunFlags, SelectionFlags, VerdictFlags, ReportFlags}
}

func (c *Config) addChartFlags(flags *pflag.FlagSet) {
	o := &c.Overrides
	flags.StringSliceVarP(&o.ValuesFiles, "values", "f", nil,
		"a values `FILE` or address, or - for standard input; may be repeated")
	flags.StringArrayVar(&o.Set, "set", nil, "set values as Helm does: `KEY=VALUE`,...")
	flags.StringArrayVar(&o.SetString, "set-string", nil, "set values that stay strings: `KEY=VALUE`,...")
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "the namespace's `NAME`; a fresh random one if not given")
	flags.StringVar(&o.Release, "release", "", "the release's `NAME`; the chart's if not given")
	flags.StringVar(&o.Repo, "repo", "", "the `URL` of the repository in which each PATH names a chart")
	flags.StringVar(&o.Version, "version", "", "the `VERSION` of a chart from a repository or registry")
	flags.StringVar(&o.Installer, "installer", "",
		"do as this `TOOL` does: helm, flux, argocd, or template, which renders, then applies from another namespace")
	flags.StringArrayVar(&o.Images, "image", nil,
		"replace an image everywhere, as `OLD=NEW`; in OLD, * matches anything; may be repeated")
	flags.StringVar(&o.Workloads, "workloads", "", "one of `simulated|real`: whether the embedded cluster runs long-running pods")
}

func (c *Config) addClusterFlags(flags *pflag.FlagSet) {
	o := &c.Harness
	addChoice(flags, "cluster", "which cluster to run on", func(v string) { o.Cluster = v },
		cluster.Auto, cluster.Kind, cluster.Embedded, cluster.Existing)
	flags.StringVar(&o.KubernetesVersion, "kubernetes-version", "",
		"the Kubernetes `VERSION`; "+cluster.DefaultVersion+" if not given")
	flags.StringVar(&o.NodeImage, "node-image", "", "kind's node `IMAGE`")
	flags.StringVar(&o.KubernetesBinaries, "kubernetes-binaries", "", "a `DIR` with the embedded cluster's Kubernetes programs")
	flags.Var(cliflag.NewMapStringBool(&o.FeatureGates), "feature-gates", "turn features of Kubernetes on or off: `NAME=true,...`")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` of --cluster existing")
	flags.StringVar(&o.KubeContext, "kube-context", "", "the context `NAME` of --cluster existing")
	addChoice(flags, "pull", "with never, no image registry is contacted", func(v string) { o.PullNever = v == "never" },
		"missing", "never")
	flags.BoolFunc("offline", "download nothing: no image, chart, dependency, schema or program", func(text string) error {
		offline, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("give true or false")
		}
		return download.SetOffline(offline)
	})
	flags.StringSliceVar(&c.Overrides.LoadImages, "load-image", nil,
		"load a local `IMAGE` or image archive, and run its pods; may be repeated")
	flags.BoolVar(&o.Keep, "keep", false, "leave the cluster up, and say how to reach it")
}

func (c *Config) addRunFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&c.Overrides.Probes, "probes", nil, "further lifecycles to run: a `LIST` of probes, or all")
	flags.BoolFunc("variants", "also test the values that switch on more of a chart; on for a chart without -f, unless =false",
		func(text string) error {
			on, err := strconv.ParseBool(text)
			if err != nil {
				return errors.New("give true or false")
			}
			c.Overrides.Variants = &on
			return nil
		})
	flags.StringVar(&c.Overrides.UpgradeFrom, "upgrade-from", "",
		"run the upgrade probe from this `CHART`, or from this version of a remote one")
	flags.StringVar(&c.Harness.HelmBinary, "helm-binary", "",
		"drive the Helm 3 or 4 program at `PATH` in place of the built-in Helm")
	flags.StringVar(&c.Harness.HelmVersion, "helm-version", "", "which built-in Helm to use, `3|4`; 3 if not given")
	flags.DurationVar(&c.Harness.Timeout, "timeout", DefaultTimeout,
		"the longest `DURATION` of each of the installer's waits, as in Helm")
	flags.Var((*count)(&c.Parallel), "parallel",
		"run up to `N` lifecycles at once; what the cluster and the machine can bear if not given")
	addCount(flags, &c.Repeat, "repeat", "run each scenario `N` times, and say how often each finding shows")
	flags.BoolVarP(&c.Verbose, "verbose", "v", false, "also show what Helm, the cluster and the Kubernetes client log")
}

func (c *Config) addSelectionFlags(flags *pflag.FlagSet) {
	s := &c.Selection
	flags.StringArrayVar(&s.Names, "scenario", nil, "only scenarios whose name matches `GLOB`; may be repeated")
	flags.StringSliceVar(&s.ExcludedCharts, "excluded-charts", nil, "leave out the charts in folders of these `NAMES`")
	flags.BoolVar(&s.Changed, "changed", false, "only scenarios whose files differ from --target-branch")
	flags.StringVar(&s.TargetBranch, "target-branch", "main", "the `BRANCH` that --changed compares with")
	flags.StringVar(&s.Remote, "remote", "origin", "the `NAME` of the git remote that has --target-branch")
	flags.Var(&s.Shard, "shard", "only the I-th of N equal parts, counted from 1")
}

func (c *Config) addVerdictFlags(flags *pflag.FlagSet) {
	addChoice(flags, "fail-on", "the least severity that fails a scenario", func(v string) { c.FailOn = judge.Severity(v) },
		string(judge.Error), string(judge.Warning))
	flags.Var((*percentage)(&c.MinHookCoverage), "min-hook-coverage",
		"fail a scenario unless this `PERCENT` of its hooks really ran")
}

func (c *Config) addReportFlags(flags *pflag.FlagSet) {
	addChoice(flags, "format", "what goes to standard output", func(v string) { c.Format = v }, format.Names()...)
	flags.StringVar(&c.Output, "output", "", "also write every report, and the recordings, to `DIR`")
	flags.Var(&Choices{Words: format.Expandable(), chosen: &c.Expand}, "expand",
		"show these rows of a summary in full: a `LIST` of checks or severities, or all")
}

func (c *Config) addBaselineFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Baseline.Path, "baseline", "",
		"say what is new and what is gone since this `REPORT`: an --output folder or its report.json")
	flags.BoolVar(&c.Baseline.FailOnNew, "fail-on-new", false, "let only the findings that --baseline lacks fail a scenario")
}

// Variable returns the name of a flag's environment variable.
func Variable(flag string) string {
	return "LIFECYCLE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// ApplyEnvironment gives each flag that is not yet set the value of its environment variable. An empty variable counts as
// unset, since CI systems pass an absent input as empty.
func ApplyEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := Variable(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

// Parse returns the configuration for package e2e. defaults holds flags in the syntax of "lifecycle run". Unlike on the command
// line, an environment variable overrides the flag that it stands for.
func Parse(defaults []string) (*Config, error) {
	c := &Config{}
	flags := pflag.NewFlagSet("lifecycle", pflag.ContinueOnError)
	for _, group := range Groups() {
		group.Add(c, flags)
	}
	if err := ApplyEnvironment(flags); err != nil {
		return nil, err
	}
	err := flags.ParseAll(defaults, func(flag *pflag.Flag, value string) error {
		if os.Getenv(Variable(flag.Name)) != "" {
			return nil
		}
		return flags.Set(flag.Name, value)
	})
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	return c, err
}
