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

// Login is an entry of a pull secret.
type Login struct {
	// Scope is a host, in whose parts a "*" may stand, and perhaps the start of a path.
	Scope string
	Auth  authn.AuthConfig
}

// LoginsIn returns a pull secret's entries. It passes over what it cannot read, as a kubelet does.
func LoginsIn(secret *corev1.Secret) []Login {
	var config struct{ Auths map[string]authn.AuthConfig }
	if json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config) != nil && json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths) != nil {
		return nil
	}
	var all []Login
	for _, address := range slices.Sorted(maps.Keys(config.Auths)) {
		host, folder, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
		// Docker writes the API's version after the host.
		if version, rest, _ := strings.Cut(folder, "/"); version == "v1" || version == "v2" {
			folder = rest
		}
		if host == "docker.io" {
			host = name.DefaultRegistry
		}
		all = append(all, Login{host + "/" + folder, config.Auths[address]})
	}
	return all
}

// covers matches as a kubelet does: the host part by part, the port exactly, and the path by its start.
func (l Login) covers(repository name.Repository) bool {
	host, folder, _ := strings.Cut(l.Scope, "/")
	pattern, target := url.URL{Host: host}, url.URL{Host: repository.RegistryStr()}
	// path.Match stops a "*" at each slash.
	matched, _ := path.Match(strings.ReplaceAll(pattern.Hostname(), ".", "/"), strings.ReplaceAll(target.Hostname(), ".", "/"))
	return matched && pattern.Port() == target.Port() && strings.HasPrefix(repository.RepositoryStr(), folder)
}

// loginsFor returns those to try for a repository, the most specific first.
func loginsFor(repository name.Repository, logins []Login) []Login {
	logins = slices.DeleteFunc(slices.Clone(logins), func(l Login) bool { return !l.covers(repository) })
	slices.SortStableFunc(logins, func(a, b Login) int { return cmp.Compare(b.Scope, a.Scope) })
	return logins
}
