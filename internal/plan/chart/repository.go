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

	"github.com/lifecycle/lifecycle/internal/sys/download"
)

// maxIndexSize bounds the memory that the index of a repository can take.
const maxIndexSize = 256 << 20

// findRepository returns the repository that a chart is in, and the chart's name there. The name is empty if the source is
// the URL of an archive. If the user has added the repository to Helm, the entry has their credentials for it.
func findRepository(settings *cli.EnvSettings, source Source) (entry *repo.Entry, name string, err error) {
	known, err := repo.LoadFile(settings.RepositoryConfig)
	readErr, _ := errors.AsType[*fs.PathError](err)
	if err != nil && readErr == nil {
		return nil, "", err
	}
	location, name := splitSource(source)
	if strings.Contains(location, "://") {
		for _, entry := range known.Repositories {
			base := strings.TrimSuffix(entry.URL, "/")
			isArchiveOfEntry := name == "" && strings.HasPrefix(location, base+"/")
			if base == strings.TrimSuffix(location, "/") || isArchiveOfEntry {
				return entry, name, nil
			}
		}
		return &repo.Entry{URL: location}, name, nil
	}
	if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
		return nil, "", fmt.Errorf(
			"no such file, and Helm's repositories are not known (HELM_REPOSITORY_CONFIG names their file): %w", readErr)
	}
	alias := strings.TrimPrefix(strings.TrimPrefix(location, "@"), "alias:")
	if !known.Has(alias) || name == "" {
		return nil, "", fmt.Errorf("no such file, and no Helm repository is named %q", alias)
	}
	return known.Get(alias), name, nil
}

// splitSource returns the URL or the alias of a chart's repository and the chart's name, or the URL of its archive and "".
func splitSource(source Source) (location, name string) {
	switch {
	case source.Repo != "":
		return source.Repo, source.Ref
	case strings.Contains(source.Ref, "://"):
		return source.Ref, ""
	}
	location, name, _ = strings.Cut(source.Ref, "/")
	return location, name
}

// archiveURL finds a chart in the index of its repository. It returns the URL of the chart's archive. Helm's own function
// for this would store the index under HOME.
func archiveURL(settings *cli.EnvSettings, entry *repo.Entry, name, version string) (string, error) {
	index, err := readIndex(settings, entry)
	if err != nil {
		return "", fmt.Errorf("the index of the repository %s: %w", entry.URL, err)
	}
	// Helm skips invalid entries too.
	versions := slices.DeleteFunc(index.Entries[name], func(v *repo.ChartVersion) bool {
		return v == nil || v.Metadata == nil || len(v.URLs) == 0
	})
	index.Entries = map[string]repo.ChartVersions{name: versions}
	index.SortEntries()
	found, err := index.Get(name, version)
	if err != nil && version == "" {
		return "", fmt.Errorf("chart %q not found in %s repository", name, entry.URL)
	}
	if err != nil {
		return "", fmt.Errorf("chart %q version %q not found in %s repository", name, version, entry.URL)
	}
	return repo.ResolveReferenceURL(entry.URL, found.URLs[0])
}

func readIndex(settings *cli.EnvSettings, entry *repo.Entry) (*repo.IndexFile, error) {
	address, err := repo.ResolveReferenceURL(entry.URL, "index.yaml")
	if err != nil {
		return nil, err
	}
	file, err := openURL(settings, entry, address, maxIndexSize)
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

// openURL begins to download a file of a repository. Helm's getters are used only for URL schemes that a plugin provides,
// since Helm's HTTP getter neither retries nor limits the size.
func openURL(settings *cli.EnvSettings, entry *repo.Entry, address string, limit int64) (io.ReadCloser, error) {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return openWithPlugin(settings, entry, request.URL.Scheme, address)
	}
	repositoryURL, err := url.Parse(entry.URL)
	if err != nil {
		return nil, err
	}
	hasCredentials := entry.Username != "" && entry.Password != ""
	sameOrigin := repositoryURL.Scheme == request.URL.Scheme && repositoryURL.Host == request.URL.Host
	if hasCredentials && (sameOrigin || entry.PassCredentialsAll) {
		request.SetBasicAuth(entry.Username, entry.Password)
	}
	// Some repositories refuse any client but Helm.
	request.Header.Set("User-Agent", "Helm/"+strings.TrimPrefix(chartutil.DefaultCapabilities.HelmVersion.Version, "v"))
	tlsFiles := transport.TLSConfig{CertFile: entry.CertFile, KeyFile: entry.KeyFile, Insecure: entry.InsecureSkipTLSverify}
	if !tlsFiles.Insecure {
		tlsFiles.CAFile = entry.CAFile
	}
	config, err := transport.TLSConfigFor(&transport.Config{TLS: tlsFiles})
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
	if download.Offline() {
		return nil, download.ErrOffline
	}
	plugin, err := getter.All(settings).ByScheme(scheme)
	if err != nil {
		return nil, err
	}
	content, err := plugin.Get(address, getter.WithURL(entry.URL), getter.WithBasicAuth(entry.Username, entry.Password),
		getter.WithPassCredentialsAll(entry.PassCredentialsAll), getter.WithInsecureSkipVerifyTLS(entry.InsecureSkipTLSverify),
		getter.WithTLSClientConfig(entry.CertFile, entry.KeyFile, entry.CAFile))
	return io.NopCloser(content), err
}
