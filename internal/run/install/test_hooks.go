package install

import (
	"context"
	"errors"

	action3 "helm.sh/helm/v3/pkg/action"
	action4 "helm.sh/helm/v4/pkg/action"
)

// Tester is an installer that can run a release's test hooks.
type Tester interface {
	Test(context.Context, Target) error
}

// Test implements Tester.
func (SDK) Test(ctx context.Context, t Target) error {
	config, err := configure(ctx, t)
	if err != nil {
		return err
	}
	test := action3.NewReleaseTesting(config)
	test.Namespace = t.Namespace
	test.Timeout = t.Timeout
	_, err = test.Run(t.Release.Release)
	return err
}

// Test implements Tester.
func (s SDK4) Test(ctx context.Context, t Target) error {
	config, err := s.configure(ctx, t)
	if err != nil {
		return err
	}
	test := action4.NewReleaseTesting(config)
	test.Namespace = t.Namespace
	test.Timeout = t.Timeout
	_, test.WaitOptions = s.waitSettings(ctx, true)
	_, applyDeletePolicies, err := test.Run(t.Release.Release)
	return errors.Join(withCause(ctx, err), applyDeletePolicies())
}

// Test implements Tester.
func (p *Program) Test(ctx context.Context, t Target) error {
	return p.run(ctx, t, func(string) ([]string, error) { return []string{"test", t.Release.Release}, nil })
}
