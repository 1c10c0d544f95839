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

// SDK4 installs with the Helm 4 library that is built in. Its zero value does what the Helm 4 program does.
type SDK4 struct {
	// adjustInstall, adjustUpgrade and adjustRollback, if set, may change an action and its chart just before it runs.
	adjustInstall  func(*action.Install, *chart4.Chart)
	adjustUpgrade  func(*action.Upgrade, *chart4.Chart)
	adjustRollback func(*action.Rollback)
	// adjustConfig, if set, may change the configuration of each action.
	adjustConfig func(context.Context, *action.Configuration)
	// legacyWait uses Helm 3's rules for readiness in place of kstatus.
	legacyWait bool
}

// SDK4Version returns the version of the Helm 4 library that is built in.
func SDK4Version() string {
	return moduleVersion("helm.sh/helm/v4", common.DefaultCapabilities.HelmVersion.Version)
}

func (s SDK4) configure(ctx context.Context, t Target) (*action.Configuration, error) {
	getter, err := newClientGetter(t)
	if err != nil {
		return nil, err
	}
	logger := slog.NewTextHandler(t.Debug, &slog.HandlerOptions{Level: slog.LevelDebug})
	config := action.NewConfiguration(action.ConfigurationSetLogger(logger))
	if err := config.Init(getter, t.storageNamespace(), "secret"); err != nil {
		return nil, err
	}
	if s.adjustConfig != nil {
		s.adjustConfig(ctx, config)
	}
	return config, nil
}

func (s SDK4) waitSettings(ctx context.Context, wait bool) (helmkube.WaitStrategy, []helmkube.WaitOption) {
	options := []helmkube.WaitOption{helmkube.WithWaitContext(ctx)}
	switch {
	case !wait:
		return helmkube.HookOnlyStrategy, options
	case s.legacyWait:
		return helmkube.LegacyStrategy, options
	}
	return helmkube.StatusWatcherStrategy, options
}

// withCause replaces Helm's "context canceled" with the reason why the wait was ended.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Install implements Installer.
func (s SDK4) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := s.configure(ctx, t)
	if err != nil {
		return nil, err
	}
	c := t.Helm4()
	install := action.NewInstall(config)
	install.ReleaseName = t.Release.Release
	install.Namespace = t.Namespace
	install.Timeout = t.Timeout
	install.DisableHooks = t.Install.NoHooks
	install.Replace = t.Uninstall.KeepHistory
	install.WaitStrategy, install.WaitOptions = s.waitSettings(ctx, !t.Install.NoWait)
	if s.adjustInstall != nil {
		s.adjustInstall(install, c)
	}
	_, err = install.Run(c, chart.CopyValues(t.Values))
	return readBack(ctx, t, withCause(ctx, err))
}

// Upgrade implements Installer.
func (s SDK4) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := s.configure(ctx, t)
	if err != nil {
		return nil, err
	}
	c := t.Helm4()
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace = t.Namespace
	upgrade.Timeout = t.Timeout
	upgrade.ResetValues = true
	upgrade.DisableHooks = t.Install.NoHooks
	upgrade.WaitStrategy, upgrade.WaitOptions = s.waitSettings(ctx, !t.Install.NoWait)
	if s.adjustUpgrade != nil {
		s.adjustUpgrade(upgrade, c)
	}
	_, err = upgrade.Run(t.Release.Release, c, chart.CopyValues(t.Values))
	return readBack(ctx, t, withCause(ctx, err))
}

// Rollback implements Rollbacker.
func (s SDK4) Rollback(ctx context.Context, t Target) error {
	config, err := s.configure(ctx, t)
	if err != nil {
		return err
	}
	rollback := action.NewRollback(config)
	rollback.Timeout = t.Timeout
	rollback.DisableHooks = t.Install.NoHooks
	rollback.ServerSideApply = "auto"
	rollback.WaitStrategy, rollback.WaitOptions = s.waitSettings(ctx, !t.Install.NoWait)
	if s.adjustRollback != nil {
		s.adjustRollback(rollback)
	}
	return withCause(ctx, rollback.Run(t.Release.Release))
}

// Uninstall implements Installer.
func (s SDK4) Uninstall(ctx context.Context, t Target) error {
	config, err := s.configure(ctx, t)
	if err != nil {
		return err
	}
	uninstall := action.NewUninstall(config)
	uninstall.Timeout = t.Timeout
	uninstall.DeletionPropagation = t.cascade()
	uninstall.DisableHooks = t.Uninstall.NoHooks
	uninstall.KeepHistory = t.Uninstall.KeepHistory
	uninstall.IgnoreNotFound = true // an install may fail before there is a release
	uninstall.WaitStrategy, uninstall.WaitOptions = s.waitSettings(ctx, t.Uninstall.Wait)
	_, err = uninstall.Run(t.Release.Release)
	return withCause(ctx, err)
}
