package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/getter"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/lifecycle/lifecycle/internal/userfile"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

// Unreachable reports whether an error of Load is the network's.
func Unreachable(err error) bool {
	var network *net.OpError
	var request *url.Error
	return errors.As(err, &network) || errors.As(err, &request) && request.Timeout()
}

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

// fetch downloads a chart with the user's Helm repositories and registry logins.
func fetch(where scenario.Chart) (*helmchart.Chart, error) {
	archive, err := download(cli.New(), where)
	if err != nil {
		return nil, downloadError{err}
	}
	return loader.LoadArchive(archive)
}

// downloadError keeps a password out of the reports. Helm quotes addresses whole.
type downloadError struct{ cause error }

func (e downloadError) Error() string { return userfile.WithoutPasswords(e.cause.Error()) }
func (e downloadError) Unwrap() error { return e.cause }

func download(settings *cli.EnvSettings, where scenario.Chart) (*bytes.Buffer, error) {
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
		address, err = repo.FindChartInAuthAndTLSAndPassRepoURL(entry.URL, entry.Username, entry.Password, name, where.Version,
			entry.CertFile, entry.KeyFile, entry.CAFile, entry.InsecureSkipTLSverify, entry.PassCredentialsAll, getter.All(settings))
		if err != nil {
			return nil, err
		}
	}
	if registry.IsOCI(address) {
		return pull(settings, address, "")
	}
	scheme, _, _ := strings.Cut(address, "://")
	client, err := getter.All(settings).ByScheme(scheme)
	if err != nil {
		return nil, err
	}
	// The getter sends the credentials only to the host of WithURL.
	return client.Get(address, getter.WithURL(entry.URL), getter.WithBasicAuth(entry.Username, entry.Password),
		getter.WithPassCredentialsAll(entry.PassCredentialsAll), getter.WithInsecureSkipVerifyTLS(entry.InsecureSkipTLSverify),
		getter.WithTLSClientConfig(entry.CertFile, entry.KeyFile, entry.CAFile))
}

// repository returns the user's entry for a chart's repository, or a plain one,
// and the name to look up there: none for the address of an archive.
func repository(settings *cli.EnvSettings, where scenario.Chart) (*repo.Entry, string, error) {
	known, err := repo.LoadFile(settings.RepositoryConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	location, name := where.Repo, where.Ref
	if location == "" && strings.Contains(where.Ref, "://") {
		location, name = where.Ref, ""
	} else if location == "" {
		location, name, _ = strings.Cut(where.Ref, "/")
	}
	if !strings.Contains(location, "://") {
		alias := strings.TrimPrefix(strings.TrimPrefix(location, "@"), "alias:")
		if !known.Has(alias) || name == "" {
			return nil, "", fmt.Errorf("no such file, and no Helm repository is named %q", alias)
		}
		return known.Get(alias), name, nil
	}
	for _, entry := range known.Repositories {
		base := strings.TrimSuffix(entry.URL, "/")
		if base == strings.TrimSuffix(location, "/") || name == "" && strings.HasPrefix(location, base+"/") {
			return entry, name, nil
		}
	}
	return &repo.Entry{URL: location}, name, nil
}

func pull(settings *cli.EnvSettings, ref, version string) (*bytes.Buffer, error) {
	address, err := url.Parse(ref)
	if err != nil {
		return nil, err
	}
	archive, err := pullFrom(settings, address, version)
	// As with Docker, a registry on this machine may do without TLS.
	local := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if local && errors.Is(err, http.ErrSchemeMismatch) {
		return pullFrom(settings, address, version, registry.ClientOptPlainHTTP())
	}
	return archive, err
}

func pullFrom(settings *cli.EnvSettings, address *url.URL, version string, options ...registry.ClientOption) (*bytes.Buffer, error) {
	client, err := registry.NewClient(append(options, registry.ClientOptCredentialsFile(settings.RegistryConfig))...)
	if err != nil {
		return nil, err
	}
	copied := *address
	resolved, err := client.ValidateReference(address.String(), version, &copied)
	if err != nil {
		return nil, err
	}
	result, err := client.Pull(strings.TrimPrefix(resolved.String(), "oci://"))
	if err != nil {
		return nil, err
	}
	return bytes.NewBuffer(result.Chart.Data), nil
}
