package chart

import (
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Unreachable reports whether an error of Load is a failure of the network, a server or this machine, and not of the input.
func Unreachable(err error) bool { return download.IsUnavailable(err) }

// fetch downloads a chart with the user's Helm repositories and registry logins. It writes no file.
func fetch(source Source) (*helmchart.Chart, error) {
	c, err := fetchWith(cli.New(), source)
	if err != nil {
		return nil, downloadError{err}
	}
	return c, nil
}

// downloadError removes passwords from the message of an error. Helm's errors quote whole URLs, with their credentials.
type downloadError struct{ cause error }

func (e downloadError) Error() string { return userfile.WithoutPasswords(e.cause.Error()) }
func (e downloadError) Unwrap() error { return e.cause }

func fetchWith(settings *cli.EnvSettings, source Source) (*helmchart.Chart, error) {
	if registry.IsOCI(source.Repo) {
		source.Ref = strings.TrimSuffix(source.Repo, "/") + "/" + source.Ref
	}
	if registry.IsOCI(source.Ref) {
		return pull(settings, source.Ref, source.Version)
	}
	entry, name, err := findRepository(settings, source)
	if err != nil {
		return nil, err
	}
	address := source.Ref
	if name != "" {
		address, err = archiveURL(settings, entry, name, source.Version)
		if err != nil {
			return nil, err
		}
	}
	if registry.IsOCI(address) {
		return pull(settings, address, "")
	}
	archive, err := openURL(settings, entry, address, loader.MaxDecompressedChartSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	// The loader has size limits of its own, and stops reading when it reaches one.
	return loader.LoadArchive(archive)
}
