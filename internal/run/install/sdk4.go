package install

import (
	"context"
	"errors"
	"log/slog"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	helmkube "helm.sh/helm/v4/pkg/kube"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// SDK4 installs with the Helm 4 library that is built in. Its zero value does what the program does.
type SDK4 struct {
	// These have the last word on each action.
	install func(*action.Install, *chart4.Chart)
	upgrade func(*action.Upgrade, *chart4.Chart)
	// legacyWait takes Helm 3's readiness for kstatus.
	legacyWait bool
}

// SDK4Version returns that library's version.
func SDK4Version() string {
	return moduleVersion("helm.sh/helm/v4", common.DefaultCapabilities.HelmVersion.Version)
}

func configure4(t Target) (*action.Configuration, error) {
	getter, err := newClients(t)
	if err != nil {
		return nil, err
	}
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.NewTextHandler(t.Debug, &slog.HandlerOptions{Level: slog.LevelDebug})))
	return config, config.Init(getter, t.storage(), "secret")
}

func (s SDK4) waiting(ctx context.Context, wait bool) (helmkube.WaitStrategy, []helmkube.WaitOption) {
	options := []helmkube.WaitOption{helmkube.WithWaitContext(ctx)}
	switch {
	case !wait:
		return helmkube.HookOnlyStrategy, options
	case s.legacyWait:
		return helmkube.LegacyStrategy, options
	}
	return helmkube.StatusWatcherStrategy, options
}

// withCause says why a wait was ended, where Helm says only that it was.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Install implements Installer.
func (s SDK4) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := configure4(t)
	if err != nil {
		return nil, err
	}
	install, c := action.NewInstall(config), t.Helm4()
	install.ReleaseName, install.Namespace, install.Timeout = t.Release.Release, t.Namespace, t.Timeout
	install.DisableHooks, install.Replace = t.Install.NoHooks, t.Uninstall.KeepHistory
	if install.WaitStrategy, install.WaitOptions = s.waiting(ctx, !t.Install.NoWait); s.install != nil {
		s.install(install, c)
	}
	_, err = install.Run(c, chart.CopyValues(t.Values))
	return stored(ctx, t, withCause(ctx, err))
}

// Upgrade implements Installer.
func (s SDK4) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := configure4(t)
	if err != nil {
		return nil, err
	}
	upgrade, c := action.NewUpgrade(config), t.Helm4()
	upgrade.Namespace, upgrade.Timeout, upgrade.ResetValues, upgrade.DisableHooks = t.Namespace, t.Timeout, true, t.Install.NoHooks
	if upgrade.WaitStrategy, upgrade.WaitOptions = s.waiting(ctx, !t.Install.NoWait); s.upgrade != nil {
		s.upgrade(upgrade, c)
	}
	_, err = upgrade.Run(t.Release.Release, c, chart.CopyValues(t.Values))
	return stored(ctx, t, withCause(ctx, err))
}

// Rollback implements Historian.
func (s SDK4) Rollback(ctx context.Context, t Target) error {
	config, err := configure4(t)
	if err != nil {
		return err
	}
	rollback := action.NewRollback(config)
	rollback.Timeout, rollback.DisableHooks = t.Timeout, t.Install.NoHooks
	rollback.ServerSideApply = "auto"
	rollback.WaitStrategy, rollback.WaitOptions = s.waiting(ctx, !t.Install.NoWait)
	return withCause(ctx, rollback.Run(t.Release.Release))
}

// Uninstall implements Installer.
func (s SDK4) Uninstall(ctx context.Context, t Target) error {
	config, err := configure4(t)
	if err != nil {
		return err
	}
	uninstall := action.NewUninstall(config)
	uninstall.Timeout, uninstall.DeletionPropagation = t.Timeout, t.cascade()
	uninstall.DisableHooks, uninstall.KeepHistory = t.Uninstall.NoHooks, t.Uninstall.KeepHistory
	uninstall.IgnoreNotFound = true // an install may fail before there is a release
	uninstall.WaitStrategy, uninstall.WaitOptions = s.waiting(ctx, t.Uninstall.Wait)
	_, err = uninstall.Run(t.Release.Release)
	return withCause(ctx, err)
}
