package e2e

import (
	"context"
	"strings"
	"testing"

	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/harness"
	"github.com/lifecycle/lifecycle/pkg/record"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

// An Option adds a step of your own to each scenario.
type Option func(*steps)

// steps are the steps that the Options have added.
type steps struct {
	beforeUninstall []func(context.Context, Live) error
	assessments     []assessment
}

type assessment struct {
	name   string
	assess func(*testing.T, *record.Recording, assert.Result)
}

// Live describes a release while it is installed, and gives access to its cluster.
type Live struct {
	// Scenario is the scenario's name.
	Scenario  string
	Release   string
	Namespace string
	// Client has an administrator's permissions. An object that it creates must be gone after the uninstall, like one that the
	// scenario's "afterInstall" steps create.
	Client klient.Client
}

// BeforeUninstall calls step while the release is installed, after the scenario's "afterInstall" steps. An error from step
// fails the test, but the release is still uninstalled.
func BeforeUninstall(step func(ctx context.Context, live Live) error) Option {
	return func(s *steps) { s.beforeUninstall = append(s.beforeUninstall, step) }
}

// Assess adds a subtest with assertions of your own on each scenario that ran.
func Assess(name string, assess func(t *testing.T, recording *record.Recording, result assert.Result)) Option {
	return func(s *steps) { s.assessments = append(s.assessments, assessment{name, assess}) }
}

// Features returns a Feature for each scenario at path, for an Environment of your own. It calls t.Fatal if
// path or the suite's flags are invalid.
func (s *Suite) Features(t *testing.T, path string, options ...Option) []features.Feature {
	t.Helper()
	if s.err != nil {
		t.Fatal(s.err)
	}
	scenarios, err := suite.Select(t.Context(), s.config, []string{path})
	if err != nil {
		t.Fatal(err)
	}
	var extra steps
	for _, option := range options {
		option(&extra)
	}
	var all []features.Feature
	for _, sc := range scenarios {
		all = append(all, s.feature(sc, extra))
	}
	return all
}

// feature returns the Feature of one scenario. The scenario runs in the Feature's Setup, because Setup is called no
// matter which assessments "go test -run" selects. There is no Teardown, since a failed Setup would skip it. The
// harness removes what the scenario created instead.
func (s *Suite) feature(sc *scenario.Scenario, extra steps) features.Feature {
	var outcome report.Scenario
	builder := features.New(sc.Name).Setup(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		outcome = s.run(ctx, sc, extra)
		s.addOutcome(outcome)
		var text strings.Builder
		if err := format.WriteScenario(&text, outcome); err != nil {
			t.Fatal(err)
		}
		switch {
		case outcome.Verdict == assert.Skipped:
			t.Skip(text.String())
		case outcome.Verdict == assert.Pass:
			t.Log("\n" + text.String())
		case outcome.Recording == nil:
			t.Fatal("\n" + text.String())
		default:
			t.Error("\n" + text.String())
		}
		return ctx
	})
	for _, a := range extra.assessments {
		builder.Assess(a.name, func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			a.assess(t, outcome.Recording, outcome.Result)
			return ctx
		})
	}
	return builder.Feature()
}

func (s *Suite) run(ctx context.Context, sc *scenario.Scenario, extra steps) report.Scenario {
	job := s.suite.Plan(ctx, sc)
	if job.Err == nil && len(extra.beforeUninstall) > 0 {
		job.Plan.BeforeUninstall = func(ctx context.Context, live harness.Live) error {
			client, err := klient.New(live.Config)
			if err != nil {
				return err
			}
			installed := Live{Scenario: sc.Name, Release: live.Release, Namespace: live.Namespace, Client: client}
			for _, step := range extra.beforeUninstall {
				if err := step(ctx, installed); err != nil {
					return err
				}
			}
			return nil
		}
	}
	wait := s.suite.Launch(ctx, job)
	return wait()
}
