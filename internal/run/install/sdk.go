package install

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// SDK installs with the Helm 3 library that is built in.
type SDK struct{}

// SDKVersion returns that library's version.
func SDKVersion() string {
	return moduleVersion("helm.sh/helm/v3", chartutil.DefaultCapabilities.HelmVersion.Version)
}

// moduleVersion returns a dependency's version, or in a build that lacks them the one that it says it has.
func moduleVersion(path, version string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == path {
				version = module.Version
			}
		}
	}
	return strings.TrimPrefix(version, "v")
}

func configure(ctx context.Context, t Target) (*action.Configuration, error) {
	getter, err := newClients(t)
	if err != nil {
		return nil, err
	}
	var config action.Configuration
	err = config.Init(getter, t.storage(), "secret", func(format string, args ...any) {
		_, _ = fmt.Fprintf(t.Debug, "helm: "+format+"\n", args...)
	})
	if err != nil {
		return nil, err
	}
	config.KubeClient = newPromptClient(ctx, config.KubeClient.(*kube.Client), getter)
	return &config, nil
}

// Install implements Installer.
func (SDK) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := configure(ctx, t)
	if err != nil {
		return nil, err
	}
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace, install.Timeout = t.Release.Release, t.Namespace, t.Timeout
	install.Wait, install.DisableHooks = !t.Install.NoWait, t.Install.NoHooks
	install.Replace = t.Uninstall.KeepHistory
	_, err = install.Run(t.Helm(), chart.CopyValues(t.Values))
	return stored(ctx, t, err)
}

// Upgrade implements Installer.
func (SDK) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := configure(ctx, t)
	if err != nil {
		return nil, err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.Timeout, upgrade.ResetValues = t.Namespace, t.Timeout, true
	upgrade.Wait, upgrade.DisableHooks = !t.Install.NoWait, t.Install.NoHooks
	_, err = upgrade.Run(t.Release.Release, t.Helm(), chart.CopyValues(t.Values))
	return stored(ctx, t, err)
}

// Rollback implements Historian.
func (SDK) Rollback(ctx context.Context, t Target) error {
	config, err := configure(ctx, t)
	if err != nil {
		return err
	}
	rollback := action.NewRollback(config)
	rollback.Timeout, rollback.Wait, rollback.DisableHooks = t.Timeout, !t.Install.NoWait, t.Install.NoHooks
	return rollback.Run(t.Release.Release)
}

// Uninstall implements Installer.
func (SDK) Uninstall(ctx context.Context, t Target) error {
	config, err := configure(ctx, t)
	if err != nil {
		return err
	}
	uninstall := action.NewUninstall(config)
	uninstall.Timeout, uninstall.DeletionPropagation = t.Timeout, t.cascade()
	uninstall.Wait, uninstall.DisableHooks, uninstall.KeepHistory = t.Uninstall.Wait, t.Uninstall.NoHooks, t.Uninstall.KeepHistory
	uninstall.IgnoreNotFound = true // an install may fail before there is a release
	_, err = uninstall.Run(t.Release.Release)
	return err
}

// stored reads back what Helm rendered, and passes on how its action ended.
func stored(ctx context.Context, t Target, outcome error) (*manifest.Set, error) {
	config, err := configure(ctx, t)
	if err != nil {
		return nil, errors.Join(outcome, err)
	}
	last, err := config.Releases.Last(t.Release.Release)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, outcome
	}
	if err != nil {
		return nil, errors.Join(outcome, err)
	}
	set, err := t.Stored(last)
	return set, errors.Join(outcome, err)
}

// Exists reports whether Helm already has a release of the target's name.
func Exists(ctx context.Context, t Target) (bool, error) {
	config, err := configure(ctx, t)
	if err != nil {
		return false, err
	}
	_, err = config.Releases.History(t.Release.Release)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return false, nil
	}
	return err == nil, err
}
