// Package images unpacks container images into the user's cache, from
// registries and from archives.
package images

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/singleflight"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
)

// Image is a container image that has been unpacked into the cache.
type Image struct {
	// ID is the digest of the image's configuration.
	ID string
	// Root is the folder with the image's files. Containers and other runs share it, so it must not be changed.
	Root   string
	Config v1.Config
	// PlatformErr is set if the image is for another OS or architecture, and so cannot run on this machine.
	PlatformErr error
}

// Store holds the images of one cluster, in a cache that concurrent runs may share.
type Store struct {
	dir string
	// ReadOnlyDir is a second cache folder, in which only Cached looks. It may be empty.
	ReadOnlyDir string
	// Toolbox returns cluster.ToolboxImage. The first call builds it, unless it is cached.
	Toolbox func() (*Image, error)
	// imagesByName maps the full name of each image that this cluster has pulled or loaded to its *Image.
	imagesByName sync.Map
	pulls        singleflight.Group
}

// NewStore returns a Store that caches images in dir. kubectl is the path of the program to put into the toolbox image.
func NewStore(ctx context.Context, dir, kubectl string) *Store {
	s := &Store{dir: dir}
	s.Toolbox = sync.OnceValues(func() (*Image, error) {
		archive, err := toolbox.HostRootFS(ctx, kubectl, dir)
		if err != nil {
			return nil, err
		}
		// The cache identifies an image by its configuration, so a hash of the content is put
		// into the configuration's Author field.
		contentID := filepath.Base(filepath.Dir(archive))
		config, err := json.Marshal(v1.ConfigFile{Author: contentID, Config: toolbox.Config()})
		if err != nil {
			return nil, err
		}
		return s.unpack(ctx, config, func(root string, _ *v1.ConfigFile) error {
			_, err := applyLayer(ctx, root, func() (io.ReadCloser, error) { return os.Open(archive) })
			return err
		})
	})
	return s
}

// ErrInvalidName is returned for a string that is not a valid image name.
var ErrInvalidName = errors.New("invalid reference format")

func parseName(image string) (name.Reference, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, ErrInvalidName
	}
	return ref, nil
}

// Present returns an image that this cluster has already pulled or loaded, or nil.
func (s *Store) Present(image string) (*Image, error) {
	if image == cluster.ToolboxImage {
		return s.Toolbox()
	}
	ref, err := parseName(image)
	if err != nil {
		return nil, err
	}
	if found, ok := s.imagesByName.Load(ref.Name()); ok {
		return found.(*Image), nil
	}
	return nil, nil
}

// Cached returns the image that any run last pulled under the name, or nil. It contacts no registry.
func (s *Store) Cached(image string) *Image {
	ref, err := parseName(image)
	if err != nil {
		return nil
	}
	for _, dir := range []string{s.dir, cmp.Or(s.ReadOnlyDir, s.dir)} {
		if id, err := os.Readlink(nameLink(dir, ref)); err == nil {
			found, _ := openImage(filepath.Join(dir, id)) // This is nil if the user has deleted the image.
			return found
		}
	}
	return nil
}

// nameLink returns the path of the symbolic link in the cache that points from an image's name to its folder.
func nameLink(dir string, ref name.Reference) string {
	return filepath.Join(dir, fmt.Sprintf("name-%x", sha256.Sum256([]byte(ref.Name()))))
}

// unpackLayers unpacks an image into the cache, unless it is there. It checks each layer's digest against the
// configuration, so that no image can pose as another in the cache.
func (s *Store) unpackLayers(ctx context.Context, config []byte, layers []layerOpener) (*Image, error) {
	return s.unpack(ctx, config, func(root string, file *v1.ConfigFile) error {
		if len(layers) != len(file.RootFS.DiffIDs) {
			return fmt.Errorf("the image has %d layers, but its configuration lists %d", len(layers), len(file.RootFS.DiffIDs))
		}
		for i, layer := range layers {
			digest, err := applyLayer(ctx, root, layer)
			if err != nil {
				return fmt.Errorf("layer %d: %w", i+1, err)
			}
			if want := file.RootFS.DiffIDs[i].String(); digest != want {
				return fmt.Errorf("layer %d has the digest %s, not %s", i+1, digest, want)
			}
		}
		return nil
	})
}

// fillFunc writes an image's files into the folder root.
type fillFunc func(root string, file *v1.ConfigFile) error

// unpack returns the cached image that has the given configuration, and calls fill to create it if it is missing. The cache has
// a separate copy for each user ID that sandbox.Owner returns, since the files must belong to that user.
func (s *Store) unpack(ctx context.Context, config []byte, fill fillFunc) (*Image, error) {
	uid, _ := sandbox.Owner()
	dir := filepath.Join(s.dir, fmt.Sprintf("%x-%d", sha256.Sum256(config), uid))
	checkUnpacked := func(dir string) error {
		_, err := openImage(dir)
		return err
	}
	err := cache.Ensure(ctx, dir, checkUnpacked, func(partial string) error {
		var file v1.ConfigFile
		if err := json.Unmarshal(config, &file); err != nil {
			return fmt.Errorf("read the image's configuration: %w", err)
		}
		root := filepath.Join(partial, "root")
		if err := sandbox.MakeDir(root); err != nil {
			return err
		}
		return errors.Join(fill(root, &file), os.WriteFile(filepath.Join(partial, "config.json"), config, 0o600))
	})
	if err != nil {
		return nil, err
	}
	return openImage(dir)
}

// openImage reads the image in a folder of the cache.
func openImage(dir string) (*Image, error) {
	config, err := os.ReadFile(filepath.Join(dir, "config.json"))
	if err != nil {
		return nil, err
	}
	var file v1.ConfigFile
	if err := json.Unmarshal(config, &file); err != nil {
		return nil, err
	}
	id, _, _ := strings.Cut(filepath.Base(dir), "-")
	return &Image{
		ID:          "sha256:" + id,
		Root:        filepath.Join(dir, "root"),
		Config:      file.Config,
		PlatformErr: checkPlatform(&file),
	}, nil
}
