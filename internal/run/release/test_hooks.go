package release

import (
	"context"
	"slices"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// These bound the wait for each test hook. Without a Service network, a test that waits for a workload waits in vain.
const (
	testTimeout               = time.Minute
	testTimeoutWithoutNetwork = 5 * time.Second
)

// RunTests runs the release's test hooks in a phase of their own, as "helm test" does. What they create and request belongs to
// record.PartyTest, so no check takes it for the release's. It does nothing if the installer runs no tests.
func (r *Release) RunTests(ctx context.Context) error {
	tester, canTest := r.Installer.(install.Tester)
	hasTests := slices.ContainsFunc(r.Rendered().Docs, func(doc manifest.Doc) bool { return doc.Hook.On("test") })
	if !canTest || !hasTests || r.Traits.Reconciles || r.target.Install.NoHooks {
		return nil
	}
	// A test may do anything, and nobody asked to run it on their own cluster.
	if !r.session.Guard.Permit(guard.DisposableCluster) {
		return nil
	}
	tests := &Release{Spec: r.Spec, Installer: r.Installer, Traits: r.Traits, session: r.session, target: r.target}
	tests.Party = record.PartyTest
	tests.target.Install.NoWait = true
	tests.target.Timeout = min(r.target.Timeout/2, testTimeout)
	if !r.session.Cluster.Info().Capabilities.ServiceNetwork {
		tests.target.Timeout = min(tests.target.Timeout, testTimeoutWithoutNetwork)
	}
	if err := tests.startProxy([]proxy.Interceptor{r.replaceImages}); err != nil {
		return err
	}
	r.session.Log.RunPhase(r.NewPhase(record.PhaseTest), func(phase *record.Phase) error {
		return tests.supervise(ctx, phase, "test", func(ctx context.Context) error { return tester.Test(ctx, tests.target) })
	})
	return nil
}
