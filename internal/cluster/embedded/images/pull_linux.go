package images

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/lifecycle/lifecycle/internal/sys/download"
)

// Pull asks the registry which image the name refers to now, and downloads its layers unless they are cached. If the
// registry is unavailable, Pull returns the image that was last cached under the name, if there is one. Concurrent calls
// with the same name and logins share one pull.
func (s *Store) Pull(ctx context.Context, image string, logins []Login) (*Image, error) {
	ref, err := parseName(image)
	if err != nil {
		return nil, err
	}
	logins = loginsFor(ref.Context(), logins)
	pulled, err, _ := s.pulls.Do(fmt.Sprint(ref.Name(), logins), func() (any, error) {
		pulled, err := s.fetchWithLogins(ctx, ref, logins)
		if download.IsUnavailable(err) {
			pulled = s.Cached(image)
		}
		if pulled == nil {
			return nil, err
		}
		s.imagesByName.Store(ref.Name(), pulled)
		return pulled, nil
	})
	if err != nil {
		return nil, err
	}
	return pulled.(*Image), nil
}

// fetchWithLogins fetches an image with each of the pod's logins, then with the user's Docker or Podman login,
// and then anonymously, until the registry accepts one. If it refuses them all, the error is the first refusal.
func (s *Store) fetchWithLogins(ctx context.Context, ref name.Reference, logins []Login) (*Image, error) {
	var authenticators []authn.Authenticator
	for _, login := range logins {
		authenticators = append(authenticators, authn.FromConfig(login.Auth))
	}
	userLogin, keychainErr := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
	if keychainErr == nil && userLogin != authn.Anonymous {
		authenticators = append(authenticators, userLogin)
	}
	authenticators = append(authenticators, authn.Anonymous)

	var firstRefusal error
	for _, authenticator := range authenticators {
		image, err := s.fetch(ctx, ref, authenticator)
		registryErr, fromRegistry := errors.AsType[*transport.Error](err)
		if !fromRegistry {
			return image, err
		}
		switch registryErr.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			err = fmt.Errorf("pull access denied: %w", err)
			if keychainErr != nil {
				err = fmt.Errorf("pull access denied, and your own login could not be read (%w): %w", keychainErr, registryErr)
			}
		case http.StatusNotFound:
			// Some registries hide a private image behind a 404, so the next login may still work.
		default:
			return nil, err
		}
		firstRefusal = cmp.Or(firstRefusal, err)
	}
	return nil, firstRefusal
}

var retryingTransport = download.NewTransport(nil, 0)

// findInRegistry returns the registry's image for this machine's platform. It does not download the layers.
func findInRegistry(ctx context.Context, ref name.Reference, login authn.Authenticator) (v1.Image, error) {
	found, err := remote.Get(ref,
		remote.WithContext(ctx),
		remote.WithPlatform(hostPlatform),
		remote.WithAuth(login),
		remote.WithTransport(retryingTransport),
		// The library's own retries are turned off, because they ignore Retry-After.
		remote.WithRetryStatusCodes(),
		remote.WithRetryPredicate(func(error) bool { return false }))
	if err != nil {
		return nil, err
	}
	if found.MediaType.IsIndex() {
		index, err := v1.ParseIndexManifest(bytes.NewReader(found.Manifest))
		if err != nil {
			return nil, err
		}
		if _, err := chooseForHost(index); err != nil {
			return nil, err
		}
	}
	image, err := found.Image()
	if err != nil {
		return nil, err
	}
	// remote.WithPlatform only chooses within an index. A single image may be for any platform.
	configFile, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	if err := checkPlatform(configFile); err != nil {
		return nil, err
	}
	return image, nil
}

// fetch unpacks an image from its registry into the cache, and records there that the name refers to it.
func (s *Store) fetch(ctx context.Context, ref name.Reference, login authn.Authenticator) (*Image, error) {
	image, err := findInRegistry(ctx, ref, login)
	if err != nil {
		return nil, err
	}
	config, err := image.RawConfigFile()
	if err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	var openers []layerOpener
	for _, layer := range layers {
		openers = append(openers, layer.Compressed)
	}
	unpacked, err := s.unpackLayers(ctx, config, openers)
	if err != nil {
		return nil, err
	}
	// Errors are ignored: if another run replaces the link at the same time, its link is as good.
	_ = os.Remove(nameLink(s.dir, ref))
	_ = os.Symlink(filepath.Base(filepath.Dir(unpacked.Root)), nameLink(s.dir, ref))
	return unpacked, nil
}
