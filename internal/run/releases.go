package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
)

// Open implements script.Lifecycle.
func (l *lifecycle) Open(ctx context.Context, spec release.Spec) (*release.Release, error) {
	r, err := l.openUnlisted(ctx, spec)
	if err != nil {
		return nil, err
	}
	l.releases.Add(r)
	return r, nil
}

// openUnlisted is like Open, but does not add the release to l.releases, so the recording does not describe it.
func (l *lifecycle) openUnlisted(ctx context.Context, spec release.Spec) (*release.Release, error) {
	r, err := release.Open(ctx, l.environment, spec)
	if err != nil {
		return nil, err
	}
	return r, l.render(ctx, r, spec.Bundle)
}

// RenderUpgrade implements script.Lifecycle.
func (l *lifecycle) RenderUpgrade(ctx context.Context, r *release.Release, to *plan.Bundle) error {
	l.images.KeepTags(r.Rendered(), to.RaisedVersions)
	return l.render(ctx, r, to)
}

// render renders a bundle for a release, and gets the cluster ready for its objects.
func (l *lifecycle) render(ctx context.Context, r *release.Release, b *plan.Bundle) error {
	if err := r.Render(ctx, b, reservingProvider{l.standInCRDs, l}); err != nil {
		return err
	}
	if err := provoke.AfterRender(ctx, l, l.provocations, r); err != nil {
		return err
	}
	if err := l.addOns.Prepare(ctx, r.Rendered()); err != nil {
		return err
	}
	l.helmReleases.startIfNeeded(ctx, r.Rendered())
	if err := r.AwaitNamespaces(ctx); err != nil {
		return err
	}
	err := r.CheckExistingCluster(ctx)
	if errors.As(err, &guard.ConflictError{}) {
		return inputError{fmt.Errorf("%s: %w", l.plan.Scenario.File, err)}
	}
	return err
}

// reservingProvider reserves the footprint of each rendering before stand-in CRDs are created for it.
type reservingProvider struct {
	release.TypeProvider
	lifecycle *lifecycle
}

func (p reservingProvider) ProvideRenderedTypes(ctx context.Context, r *release.Release) (bool, error) {
	l := p.lifecycle
	if err := l.Reserve(ctx, footprinter{l.plan, l.cluster}.ofObjects(r.Rendered(), r.Namespace)); err != nil {
		return false, err
	}
	return p.TypeProvider.ProvideRenderedTypes(ctx, r)
}

func (l *lifecycle) interceptorsFor(r *release.Release) []proxy.Interceptor {
	return append([]proxy.Interceptor{l.images.Intercept}, provoke.Interceptors(l, l.provocations, r)...)
}
