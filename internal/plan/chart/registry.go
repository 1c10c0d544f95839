package chart

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/lifecycle/lifecycle/internal/sys/download"
)

// pull downloads a chart from an OCI registry.
func pull(settings *cli.EnvSettings, ref, version string) (*helmchart.Chart, error) {
	address, err := url.Parse(ref)
	if err != nil {
		return nil, err
	}
	logins := &loginFinder{helmFile: settings.RegistryConfig}
	archive, err := pullArchive(logins, address, version)
	// As with Docker, a registry on this machine may do without TLS.
	isLocal := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if isLocal && (errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, &tls.RecordHeaderError{})) {
		archive, err = pullArchive(logins, address, version, registry.ClientOptPlainHTTP())
	}
	if isAuthError(err) && logins.readErr != nil {
		return nil, download.UnavailableError{Cause: fmt.Errorf("%w; your login could not be read: %w", err, logins.readErr)}
	}
	if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

func pullArchive(logins *loginFinder, address *url.URL, version string, options ...registry.ClientOption) ([]byte, error) {
	web := &http.Client{Transport: download.NewTransport(nil, loader.MaxDecompressedChartSize)}
	options = append(options,
		registry.ClientOptHTTPClient(web),
		registry.ClientOptCredentialsFile(os.DevNull),
		registry.ClientOptAuthorizer(auth.Client{Client: web, Credential: logins.find, Cache: auth.NewCache()}),
	)
	client, err := registry.NewClient(options...)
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
	return result.Chart.Data, nil
}

// isAuthError reports whether a registry refused a request for its credentials, or for the lack of them.
func isAuthError(err error) bool {
	response, isResponse := errors.AsType[*errcode.ErrorResponse](err)
	if isResponse && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		return true
	}
	return errors.Is(err, auth.ErrBasicCredentialNotFound)
}

// loginFinder finds the user's login for a registry, in Helm's configuration or else in Docker's. If the credentials cannot
// be read, the pull is anonymous, which is enough for a public chart.
type loginFinder struct {
	helmFile string
	mu       sync.Mutex
	// readErr says why the last login could not be read, or is nil.
	readErr error
}

func (l *loginFinder) find(ctx context.Context, host string) (auth.Credential, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	helm, helmErr := credentials.NewStore(l.helmFile, options)
	docker, _ := credentials.NewStoreFromDocker(options) // like Helm, this ignores a Docker configuration that cannot be read
	l.readErr = helmErr
	for _, store := range []*credentials.DynamicStore{helm, docker} {
		if store == nil {
			continue
		}
		login, err := credentials.Credential(store)(ctx, host)
		if err != nil {
			l.readErr = fmt.Errorf("%s: %w", store.ConfigPath(), err)
		} else if login != auth.EmptyCredential {
			l.readErr = nil
			return login, nil
		}
	}
	return auth.EmptyCredential, nil
}
