package config_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/harness"
)

// parse parses flags with only the given variables of ours in the environment.
func parse(t *testing.T, variables, flags string) (*config.Config, error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "LIFECYCLE_") {
			t.Setenv(name, "")
		}
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return config.Parse(strings.Fields(flags))
}

func TestParse(t *testing.T) {
	for name, test := range map[string]struct {
		variables, flags string
		change           func(*config.Config)
	}{
		"the defaults": {change: func(*config.Config) {}},
		"flags": {flags: "--cluster kind --pull never --timeout 90s --parallel 4 --shard 2/3 --fail-on warning",
			change: func(c *config.Config) {
				c.Harness = harness.Options{Cluster: "kind", PullNever: true, Timeout: 90 * time.Second}
				c.Parallel, c.Selection.Shard, c.FailOn = 4, config.Shard{Index: 2, Count: 3}, judge.Warning
			}},
		"only lists of files are split at commas": {flags: "-f a,b -f c --set x=1,y=2 --scenario a,b", change: func(c *config.Config) {
			c.Overrides.ValuesFiles, c.Overrides.Set, c.Selection.Names = []string{"a", "b", "c"}, []string{"x=1,y=2"}, []string{"a,b"}
		}},
		"variables": {variables: "LIFECYCLE_FAIL_ON=warning LIFECYCLE_KEEP=true", change: func(c *config.Config) {
			c.FailOn, c.Harness.Keep = judge.Warning, true
		}},
		"a variable replaces a default": {
			variables: "LIFECYCLE_REPEAT=3 LIFECYCLE_PROBES=retry", flags: "--repeat 2 --probes all",
			change: func(c *config.Config) { c.Repeat, c.Overrides.Probes = 3, []string{"retry"} },
		},
		"an empty variable is unset": {
			variables: "LIFECYCLE_REPEAT=", flags: "--repeat 2", change: func(c *config.Config) { c.Repeat = 2 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := &config.Config{
				Harness:   harness.Options{Cluster: "auto", Timeout: 5 * time.Minute},
				Selection: config.Selection{TargetBranch: "main", Remote: "origin"},
				FailOn:    judge.Error, Repeat: 1, Format: "text",
			}
			test.change(want)
			got, err := parse(t, test.variables, test.flags)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("error %v; -want +got:\n%s", err, diff)
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	const count, shard = "give a whole number from 1 to 10000", "give I/N with I from 1 to N"
	for _, test := range []struct{ variables, flags, want string }{
		{flags: "--cluster knid", want: `did you mean "kind"?`},
		{flags: "--pull always", want: "it is one of: missing, never"},
		{flags: "--parallel 0", want: count},
		{flags: "--parallel 10001", want: count},
		{flags: "--repeat many", want: count},
		{flags: "--shard 0/2", want: shard},
		{flags: "--shard 3/2", want: shard},
		{flags: "--shard 1", want: shard},
		{flags: "charts", want: `"charts" is not a flag`},
		{variables: "LIFECYCLE_TIMEOUT=soon", want: `LIFECYCLE_TIMEOUT: invalid argument "soon"`},
	} {
		if _, err := parse(t, test.variables, test.flags); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s%s: error %v, want %q", test.variables, test.flags, err, test.want)
		}
	}
}

func TestCommandLineWinsOverTheEnvironment(t *testing.T) {
	t.Setenv("LIFECYCLE_FORMAT", "junit")
	t.Setenv("LIFECYCLE_OUTPUT", "reports")
	var c config.Config
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	config.ReportFlags.Add(&c, flags)
	err := errors.Join(flags.Parse([]string{"--format", "json"}), config.ApplyEnvironment(flags))
	if err != nil || c.Format != "json" || c.Output != "reports" {
		t.Errorf("format %q, output %q, error %v", c.Format, c.Output, err)
	}
}
