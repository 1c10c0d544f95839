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

// SDKVersion returns the version of the Helm 3 library that is built in.
func SDKVersion() string {
	return moduleVersion("helm.sh/helm/v3", chartutil.DefaultCapabilities.HelmVersion.Version)
}

// moduleVersion returns the version of a module that the program was built with, or the fallback if the build does not say.
func moduleVersion(path, fallback string) string {
	version := fallback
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
	getter, err := newClientGetter(t)
	if err != nil {
		return nil, err
	}
	var config action.Configuration
	err = config.Init(getter, t.storageNamespace(), "secret", func(format string, args ...any) {
		_, _ = fmt.Fprintf(t.Debug, "helm: "+format+"\n", args...)
	})
	if err != nil {
		return nil, err
	}
	config.KubeClient = newPollingClient(ctx, config.KubeClient.(*kube.Client), getter)
	return &config, nil
}

// Install implements Installer.
func (SDK) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := configure(ctx, t)
	if err != nil {
		return nil, err
	}
	install := action.NewInstall(config)
	install.ReleaseName = t.Release.Release
	install.Namespace = t.Namespace
	install.Timeout = t.Timeout
	install.Wait = !t.Install.NoWait
	install.DisableHooks = t.Install.NoHooks
	install.Replace = t.Uninstall.KeepHistory
	_, err = install.Run(t.Helm(), chart.CopyValues(t.Values))
	return readBack(ctx, t, err)
}

// Upgrade implements Installer.
func (SDK) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	config, err := configure(ctx, t)
	if err != nil {
		return nil, err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace = t.Namespace
	upgrade.Timeout = t.Timeout
	upgrade.ResetValues = true
	upgrade.Wait = !t.Install.NoWait
	upgrade.DisableHooks = t.Install.NoHooks
	_, err = upgrade.Run(t.Release.Release, t.Helm(), chart.CopyValues(t.Values))
	return readBack(ctx, t, err)
}

// Rollback implements Rollbacker.
func (SDK) Rollback(ctx context.Context, t Target) error {
	config, err := configure(ctx, t)
	if err != nil {
		return err
	}
	rollback := action.NewRollback(config)
	rollback.Timeout = t.Timeout
	rollback.Wait = !t.Install.NoWait
	rollback.DisableHooks = t.Install.NoHooks
	return rollback.Run(t.Release.Release)
}

// Uninstall implements Installer.
func (SDK) Uninstall(ctx context.Context, t Target) error {
	config, err := configure(ctx, t)
	if err != nil {
		return err
	}
	uninstall := action.NewUninstall(config)
	uninstall.Timeout = t.Timeout
	uninstall.DeletionPropagation = t.cascade()
	uninstall.Wait = t.Uninstall.Wait
	uninstall.DisableHooks = t.Uninstall.NoHooks
	uninstall.KeepHistory = t.Uninstall.KeepHistory
	uninstall.IgnoreNotFound = true // an install may fail before there is a release
	_, err = uninstall.Run(t.Release.Release)
	return err
}

// readBack returns the objects of the revision that Helm stored last. outcome is the error of Helm's action, and is included
// in the returned error.
func readBack(ctx context.Context, t Target, outcome error) (*manifest.Set, error) {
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

// isStored reports whether Helm already has a release of the target's name.
func isStored(ctx context.Context, t Target) (bool, error) {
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
