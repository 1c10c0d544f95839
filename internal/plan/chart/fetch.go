package chart

import (
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Unreachable reports whether an error of Load is the network's, a server's or this machine's.
func Unreachable(err error) bool { return download.IsUnavailable(err) }

// lockedVersion prefers Chart.lock's version while that still fits Chart.yaml.
func lockedVersion(c *helmchart.Chart, wanted *helmchart.Dependency) string {
	if c.Lock != nil {
		for _, locked := range c.Lock.Dependencies {
			if locked != nil && locked.Name == wanted.Name && chartutil.IsCompatibleRange(wanted.Version, locked.Version) {
				return locked.Version
			}
		}
	}
	return wanted.Version
}

// fetch downloads a chart with the user's Helm repositories and registry logins. It writes no file.
func fetch(where scenario.Chart) (*helmchart.Chart, error) {
	c, err := fetchWith(cli.New(), where)
	if err != nil {
		return nil, downloadError{err}
	}
	return c, nil
}

// downloadError keeps a password out of the reports. Helm quotes addresses whole.
type downloadError struct{ cause error }

func (e downloadError) Error() string { return userfile.WithoutPasswords(e.cause.Error()) }
func (e downloadError) Unwrap() error { return e.cause }

func fetchWith(settings *cli.EnvSettings, where scenario.Chart) (*helmchart.Chart, error) {
	if registry.IsOCI(where.Repo) {
		where.Ref = strings.TrimSuffix(where.Repo, "/") + "/" + where.Ref
	}
	if registry.IsOCI(where.Ref) {
		return pull(settings, where.Ref, where.Version)
	}
	entry, name, err := repository(settings, where)
	if err != nil {
		return nil, err
	}
	address := where.Ref
	if name != "" {
		if address, err = lookUp(settings, entry, name, where.Version); err != nil {
			return nil, err
		}
	}
	if registry.IsOCI(address) {
		return pull(settings, address, "")
	}
	archive, err := open(settings, entry, address, loader.MaxDecompressedChartSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	// The loader stops reading at the first of its limits.
	return loader.LoadArchive(archive)
}
