package chart

import (
	"bytes"
	"context"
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
	user := &logins{helmFile: settings.RegistryConfig}
	archive, err := pullFrom(user, address, version)
	// As with Docker, a registry on this machine may do without TLS.
	local := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if local && errors.Is(err, http.ErrSchemeMismatch) {
		archive, err = pullFrom(user, address, version, registry.ClientOptPlainHTTP())
	}
	if refused(err) && user.unread != nil {
		return nil, download.UnavailableError{Cause: fmt.Errorf("%w; your login could not be read: %w", err, user.unread)}
	} else if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

func pullFrom(user *logins, address *url.URL, version string, options ...registry.ClientOption) ([]byte, error) {
	web := &http.Client{Transport: download.NewTransport(nil, loader.MaxDecompressedChartSize)}
	client, err := registry.NewClient(append(options, registry.ClientOptHTTPClient(web), registry.ClientOptCredentialsFile(os.DevNull),
		registry.ClientOptAuthorizer(auth.Client{Client: web, Credential: user.find, Cache: auth.NewCache()}))...)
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

func refused(err error) bool {
	answer, ok := errors.AsType[*errcode.ErrorResponse](err)
	return ok && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden) || errors.Is(err, auth.ErrBasicCredentialNotFound)
}

// logins are the user's, from Helm and else from Docker. One that cannot be read
// counts as none, since a public chart needs none.
type logins struct {
	helmFile string
	mu       sync.Mutex
	// unread says why, if so.
	unread error
}

func (l *logins) find(ctx context.Context, host string) (auth.Credential, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	helm, helmErr := credentials.NewStore(l.helmFile, options)
	docker, _ := credentials.NewStoreFromDocker(options) // as in Helm, which does without it then
	l.unread = helmErr
	for _, store := range []*credentials.DynamicStore{helm, docker} {
		if store == nil {
			continue
		}
		if login, err := credentials.Credential(store)(ctx, host); err != nil {
			l.unread = fmt.Errorf("%s: %w", store.ConfigPath(), err)
		} else if login != auth.EmptyCredential {
			l.unread = nil
			return login, nil
		}
	}
	return auth.EmptyCredential, nil
}
