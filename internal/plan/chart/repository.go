package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/getter"
	"helm.sh/helm/v3/pkg/repo"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/download"
)

// maxIndexSize bounds the memory that a repository can make us use.
const maxIndexSize = 256 << 20

// repository returns the user's entry for a chart's repository, or a plain one,
// and the name to look up there: none for the address of an archive.
func repository(settings *cli.EnvSettings, where scenario.Chart) (*repo.Entry, string, error) {
	known, err := repo.LoadFile(settings.RepositoryConfig)
	unread, _ := errors.AsType[*fs.PathError](err)
	if err != nil && unread == nil {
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
		if unread != nil && !errors.Is(unread, fs.ErrNotExist) {
			return nil, "", fmt.Errorf("no such file, and Helm's repositories are not known (HELM_REPOSITORY_CONFIG names their file): %w", unread)
		}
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

// lookUp returns the address of a chart's archive. Helm's own look-up would store the index under HOME.
func lookUp(settings *cli.EnvSettings, entry *repo.Entry, name, version string) (string, error) {
	index, err := readIndex(settings, entry)
	if err != nil {
		return "", fmt.Errorf("the index of the repository %s: %w", entry.URL, err)
	}
	// Helm passes over invalid entries too.
	versions := slices.DeleteFunc(index.Entries[name], func(v *repo.ChartVersion) bool { return v == nil || v.Metadata == nil || len(v.URLs) == 0 })
	index.Entries = map[string]repo.ChartVersions{name: versions}
	index.SortEntries()
	found, err := index.Get(name, version)
	if err != nil && version == "" {
		return "", fmt.Errorf("chart %q not found in %s repository", name, entry.URL)
	} else if err != nil {
		return "", fmt.Errorf("chart %q version %q not found in %s repository", name, version, entry.URL)
	}
	return repo.ResolveReferenceURL(entry.URL, found.URLs[0])
}

func readIndex(settings *cli.EnvSettings, entry *repo.Entry) (*repo.IndexFile, error) {
	address, err := repo.ResolveReferenceURL(entry.URL, "index.yaml")
	if err != nil {
		return nil, err
	}
	file, err := open(settings, entry, address, maxIndexSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	var index repo.IndexFile
	if err := yaml.Unmarshal(text, &index); err != nil || index.APIVersion == "" {
		return nil, fmt.Errorf("it is not a chart repository's: %w", cmp.Or(err, repo.ErrNoAPIVersion))
	}
	return &index, nil
}

// open begins to download a file of a repository. Helm's getter for HTTP would
// neither try again nor stop at a size, so it serves only the schemes of plugins.
func open(settings *cli.EnvSettings, entry *repo.Entry, address string, limit int64) (io.ReadCloser, error) {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return openWithPlugin(settings, entry, request.URL.Scheme, address)
	}
	home, err := url.Parse(entry.URL)
	if err != nil {
		return nil, err
	}
	if entry.Username != "" && entry.Password != "" && (entry.PassCredentialsAll || home.Scheme == request.URL.Scheme && home.Host == request.URL.Host) {
		request.SetBasicAuth(entry.Username, entry.Password)
	}
	// Some repositories serve only Helm.
	request.Header.Set("User-Agent", "Helm/"+strings.TrimPrefix(chartutil.DefaultCapabilities.HelmVersion.Version, "v"))
	files := transport.TLSConfig{CertFile: entry.CertFile, KeyFile: entry.KeyFile, Insecure: entry.InsecureSkipTLSverify}
	if !files.Insecure {
		files.CAFile = entry.CAFile
	}
	config, err := transport.TLSConfigFor(&transport.Config{TLS: files})
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := (&http.Client{Transport: download.NewTransport(config, limit)}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("failed to fetch %s: %s", address, response.Status)
	}
	return response.Body, nil
}

func openWithPlugin(settings *cli.EnvSettings, entry *repo.Entry, scheme, address string) (io.ReadCloser, error) {
	plugin, err := getter.All(settings).ByScheme(scheme)
	if err != nil {
		return nil, err
	}
	content, err := plugin.Get(address, getter.WithURL(entry.URL), getter.WithBasicAuth(entry.Username, entry.Password),
		getter.WithPassCredentialsAll(entry.PassCredentialsAll), getter.WithInsecureSkipVerifyTLS(entry.InsecureSkipTLSverify),
		getter.WithTLSClientConfig(entry.CertFile, entry.KeyFile, entry.CAFile))
	return io.NopCloser(content), err
}
