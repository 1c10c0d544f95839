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

// Pull asks the registry what the name means now, and fetches the layers unless
// they are cached. If the registry cannot be asked, the cached image serves.
func (s *Store) Pull(ctx context.Context, image string, logins []Login) (*Image, error) {
	ref, err := parse(image)
	if err != nil {
		return nil, err
	}
	logins = loginsFor(ref.Context(), logins)
	pulled, err, _ := s.pulls.Do(fmt.Sprint(ref.Name(), logins), func() (any, error) {
		pulled, err := s.fetchWithAny(ctx, ref, logins)
		if download.IsUnavailable(err) {
			pulled = s.Cached(image)
		}
		if pulled == nil {
			return nil, err
		}
		s.present.Store(ref.Name(), pulled)
		return pulled, nil
	})
	if err != nil {
		return nil, err
	}
	return pulled.(*Image), nil
}

// fetchWithAny tries a pod's logins, then the user's, then none.
func (s *Store) fetchWithAny(ctx context.Context, ref name.Reference, logins []Login) (*Image, error) {
	var ways []authn.Authenticator
	for _, login := range logins {
		ways = append(ways, authn.FromConfig(login.Auth))
	}
	own, unread := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
	if unread == nil && own != authn.Anonymous {
		ways = append(ways, own)
	}
	var refusal error
	for _, way := range append(ways, authn.Anonymous) {
		image, err := s.fetch(ctx, ref, way)
		answer, _ := errors.AsType[*transport.Error](err)
		switch {
		case answer == nil:
			return image, err
		case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
			err = fmt.Errorf("pull access denied: %w", err)
			if unread != nil {
				err = fmt.Errorf("pull access denied, and your own login could not be read (%w): %w", unread, answer)
			}
		case answer.StatusCode != http.StatusNotFound: // with which some registries hide a private image
			return nil, err
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}

var web = download.NewTransport(nil, 0)

func (s *Store) fetch(ctx context.Context, ref name.Reference, login authn.Authenticator) (*Image, error) {
	// The library's own retries would not keep to Retry-After.
	found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuth(login),
		remote.WithTransport(web), remote.WithRetryStatusCodes(), remote.WithRetryPredicate(func(error) bool { return false }))
	if err != nil {
		return nil, err
	}
	if found.MediaType.IsIndex() {
		index, err := v1.ParseIndexManifest(bytes.NewReader(found.Manifest))
		if err != nil {
			return nil, err
		}
		if _, err := choose(index); err != nil {
			return nil, err
		}
	}
	image, err := found.Image()
	if err != nil {
		return nil, err
	}
	config, err := image.RawConfigFile()
	if err != nil {
		return nil, err
	}
	// Asking for a platform only chooses within an index.
	if file, err := image.ConfigFile(); err != nil {
		return nil, err
	} else if err := checkPlatform(file); err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	var openers []opener
	for _, layer := range layers {
		openers = append(openers, layer.Compressed)
	}
	unpacked, err := s.unpackLayers(ctx, config, openers)
	if err != nil {
		return nil, err
	}
	// Losing this race to another run leaves an equally good link.
	_ = os.Remove(nameFile(s.dir, ref))
	_ = os.Symlink(filepath.Base(filepath.Dir(unpacked.Root)), nameFile(s.dir, ref))
	return unpacked, nil
}
