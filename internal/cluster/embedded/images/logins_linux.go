package images

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
)

// Login holds the credentials for one registry from an image pull secret.
type Login struct {
	// Scope is a host, a slash and an optional prefix of repository paths, as in "*.example.com/team".
	Scope string
	Auth  authn.AuthConfig
}

// LoginsIn returns the logins in an image pull secret. It ignores a Secret that it cannot parse, as a kubelet does.
func LoginsIn(secret *corev1.Secret) []Login {
	var config struct{ Auths map[string]authn.AuthConfig }
	if err := json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config); err != nil {
		// The older format, .dockercfg, has the same map at the top level.
		if err := json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths); err != nil {
			return nil
		}
	}
	var logins []Login
	for _, address := range slices.Sorted(maps.Keys(config.Auths)) {
		logins = append(logins, Login{Scope: scopeOf(address), Auth: config.Auths[address]})
	}
	return logins
}

// scopeOf turns a registry address in a Docker configuration into the Scope of a Login.
func scopeOf(address string) string {
	address = strings.TrimPrefix(address, "https://")
	address = strings.TrimPrefix(address, "http://")
	host, pathPrefix, _ := strings.Cut(address, "/")
	// Docker writes the version of the registry API after the host. It is no part of a repository's path.
	if version, rest, _ := strings.Cut(pathPrefix, "/"); version == "v1" || version == "v2" {
		pathPrefix = rest
	}
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	return host + "/" + pathPrefix
}

// appliesTo reports whether the login is meant for a repository. It matches as a kubelet
// does: the host name label by label, the port exactly, and the path by its prefix.
func (l Login) appliesTo(repository name.Repository) bool {
	host, pathPrefix, _ := strings.Cut(l.Scope, "/")
	pattern := url.URL{Host: host}
	registry := url.URL{Host: repository.RegistryStr()}
	// With slashes in place of the dots, path.Match keeps a "*" within one label.
	asPath := func(u url.URL) string { return strings.ReplaceAll(u.Hostname(), ".", "/") }
	hostMatches, _ := path.Match(asPath(pattern), asPath(registry))
	return hostMatches && pattern.Port() == registry.Port() && strings.HasPrefix(repository.RepositoryStr(), pathPrefix)
}

// loginsFor returns the logins that apply to a repository, the most specific first.
func loginsFor(repository name.Repository, logins []Login) []Login {
	logins = slices.DeleteFunc(slices.Clone(logins), func(l Login) bool { return !l.appliesTo(repository) })
	slices.SortStableFunc(logins, func(a, b Login) int { return cmp.Compare(b.Scope, a.Scope) })
	return logins
}
