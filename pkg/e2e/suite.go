// Package e2e runs scenarios as Go tests, on sigs.k8s.io/e2e-framework.
//
// A [Suite] has one cluster, which it starts when the first scenario needs it.
// Each scenario is a Feature, and so a subtest that "go test -run" can select.
// It fails if its verdict is fail or inconclusive, and also if there is no
// cluster available. docs/go-api.md has more.
package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/assert"
)

// Suite runs scenarios on one cluster. It is safe for concurrent use.
type Suite struct {
	config *config.Config
	suite  *suite.Suite
	// err is an error in the flags or the environment. Every use of the suite fails with it.
	err error
	// env is the Environment in which Test runs the features.
	env env.Environment

	// mu guards outcomes, which has an entry for each scenario that has ended.
	mu       sync.Mutex
	outcomes []report.Scenario

	finish    sync.Once
	finishErr error
}

// New returns a suite. It does not start a cluster. The flags are those of "lifecycle run", such as "--cluster=kind". They are
// defaults: the environment variable LIFECYCLE_<FLAG> overrides each.
func New(flags ...string) *Suite {
	s := &Suite{env: env.NewParallel()}
	if s.config, s.err = config.Parse(flags); s.err != nil {
		return s
	}
	s.config.SendMessagesTo(terminal.CleanWriter(os.Stderr))
	if s.config.Output != "" {
		if s.err = format.PrepareDir(s.config.Output); s.err != nil {
			return s
		}
	}
	s.suite, s.err = suite.New(s.config)
	return s
}

// Run is all that a TestMain needs. It runs the tests, removes the cluster,
// even after Ctrl-C, and returns the exit status.
func (s *Suite) Run(m *testing.M) int {
	ctx, stop := interrupt.Context(context.Background())
	defer stop()
	s.env = s.env.WithContext(ctx).Finish(s.Finish)
	code := s.env.Run(m)
	// The framework drops the errors of its Finish functions.
	if _, err := s.Finish(ctx, nil); err != nil {
		fmt.Fprintln(os.Stderr, "lifecycle:", err)
		code = max(code, 1)
	}
	if ctx.Err() != nil {
		return interrupt.ExitStatus(ctx)
	}
	return code
}

// Setup is an env.Func for an Environment of your own. It starts the cluster
// now, and gives cfg a client for it, so that other features can use it too.
func (s *Suite) Setup(ctx context.Context, cfg *envconf.Config) (context.Context, error) {
	if s.err != nil {
		return ctx, s.err
	}
	if err := s.suite.Start(ctx); err != nil {
		return ctx, fmt.Errorf("no cluster is available: %w", err)
	}
	client, err := klient.New(s.suite.Config())
	if err == nil {
		cfg.WithClient(client)
	}
	return ctx, err
}

// Finish is an env.Func that removes the cluster and writes the reports of --output. It returns an error if either
// fails, or if every scenario was skipped. An Environment ignores that error, so call Finish again to get it: every
// further call returns the result of the first.
func (s *Suite) Finish(ctx context.Context, _ *envconf.Config) (context.Context, error) {
	s.finish.Do(func() {
		s.finishErr = s.err
		if s.err == nil {
			s.finishErr = errors.Join(s.suite.Close(), s.writeReport(ctx))
		}
	})
	return ctx, s.finishErr
}

func (s *Suite) writeReport(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortStableFunc(s.outcomes, func(a, b report.Scenario) int { return strings.Compare(a.Name, b.Name) })
	var err error
	if s.config.Output != "" {
		err = format.WriteDir(s.config.Output, s.suite.Report(ctx, s.outcomes))
	}
	anyRan := slices.ContainsFunc(s.outcomes, func(o report.Scenario) bool { return o.Verdict != assert.Skipped })
	if len(s.outcomes) > 0 && !anyRan {
		err = cmp.Or(err, errors.New("every scenario was skipped, so nothing was tested"))
	}
	return err
}

// addOutcome keeps an outcome for the report that Finish writes.
func (s *Suite) addOutcome(outcome report.Scenario) {
	if s.config.Output == "" {
		outcome.Recording = nil // only the output folder needs it, and it is large
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes = append(s.outcomes, outcome)
}

// Test runs the scenarios at path as subtests of t, one at a time unless
// --parallel says otherwise. path is anything that "lifecycle run" takes.
func (s *Suite) Test(t *testing.T, path string, options ...Option) {
	t.Helper()
	features := s.Features(t, path, options...)
	if s.config.Parallel > 1 {
		s.env.TestInParallel(t, features...)
	} else {
		s.env.Test(t, features...)
	}
}
