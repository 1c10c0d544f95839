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
	"strconv"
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

// Image is an unpacked image.
type Image struct {
	// ID is the digest of its configuration.
	ID string
	// Root is its file system. It is shared, and must not be changed.
	Root   string
	Config v1.Config
	// Foreign says why it cannot run on this machine, or is nil.
	Foreign error
}

// Store holds the images of one cluster, in a cache that concurrent runs may share.
type Store struct {
	dir string
	// ReadOnly is a further cache that Cached looks in, or "".
	ReadOnly string
	// Toolbox returns cluster.ToolboxImage.
	Toolbox func() (*Image, error)
	// present has an *Image for each full name that this cluster has pulled or loaded.
	present sync.Map
	pulls   singleflight.Group
}

// NewStore returns a store in dir whose toolbox has the given kubectl.
func NewStore(ctx context.Context, dir, kubectl string) *Store {
	s := &Store{dir: dir}
	s.Toolbox = sync.OnceValues(func() (*Image, error) {
		archive, err := toolbox.HostRootFS(ctx, kubectl, dir)
		if err != nil {
			return nil, err
		}
		config, err := json.Marshal(v1.ConfigFile{Author: filepath.Base(filepath.Dir(archive)), Config: toolbox.Config()})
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

// ErrInvalidName is returned for what is not the name of an image.
var ErrInvalidName = errors.New("invalid reference format")

func parse(image string) (name.Reference, error) {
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
	ref, err := parse(image)
	if err != nil {
		return nil, err
	}
	if found, ok := s.present.Load(ref.Name()); ok {
		return found.(*Image), nil
	}
	return nil, nil
}

// Cached returns what the name meant when any run last pulled it, or nil.
func (s *Store) Cached(image string) *Image {
	ref, err := parse(image)
	if err != nil {
		return nil
	}
	for _, dir := range []string{s.dir, cmp.Or(s.ReadOnly, s.dir)} {
		if id, err := os.Readlink(nameFile(dir, ref)); err == nil {
			found, _ := open(filepath.Join(dir, id)) // The user may have emptied the cache.
			return found
		}
	}
	return nil
}

func nameFile(dir string, ref name.Reference) string {
	return filepath.Join(dir, fmt.Sprintf("name-%x", sha256.Sum256([]byte(ref.Name()))))
}

// unpackLayers checks each layer against the configuration, so that no image
// can pose as another in the cache.
func (s *Store) unpackLayers(ctx context.Context, config []byte, layers []opener) (*Image, error) {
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

func (s *Store) unpack(ctx context.Context, config []byte, fill func(root string, file *v1.ConfigFile) error) (*Image, error) {
	uid, _ := sandbox.Owner()
	dir := filepath.Join(s.dir, fmt.Sprintf("%x-%d", sha256.Sum256(config), uid))
	whole := func(dir string) error {
		_, err := open(dir)
		return err
	}
	err := cache.Ensure(ctx, dir, whole, func(partial string) error {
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
	return open(dir)
}

func open(dir string) (*Image, error) {
	config, err := os.ReadFile(filepath.Join(dir, "config.json"))
	if err != nil {
		return nil, err
	}
	var file v1.ConfigFile
	if err := json.Unmarshal(config, &file); err != nil {
		return nil, err
	}
	id, _, _ := strings.Cut(filepath.Base(dir), "-")
	return &Image{ID: "sha256:" + id, Root: filepath.Join(dir, "root"), Config: file.Config, Foreign: checkPlatform(&file)}, nil
}

// User is who a container runs as.
type User struct {
	UID, GID int
	Home     string
}

// User looks up a user, as "name", "uid" or either with ":group", in the image's /etc.
func (i *Image) User(spec string) (User, error) {
	name, group, _ := strings.Cut(spec, ":")
	if name == "" {
		name = "0"
	}
	user := User{Home: "/"}
	var err error
	if entry := i.lookup("/etc/passwd", name, 6); entry != nil {
		user.UID, _ = strconv.Atoi(entry[2])
		user.GID, _ = strconv.Atoi(entry[3])
		user.Home = entry[5]
	} else if user.UID, err = strconv.Atoi(name); err != nil {
		return User{}, fmt.Errorf("the image has no user %q", name)
	}
	if group == "" {
		return user, nil
	}
	if entry := i.lookup("/etc/group", group, 3); entry != nil {
		group = entry[2]
	}
	if user.GID, err = strconv.Atoi(group); err != nil {
		return User{}, fmt.Errorf("the image has no group %q", group)
	}
	return user, nil
}

// lookup finds a line by its name or its ID, which both files keep in the same fields.
func (i *Image) lookup(file, key string, fields int) []string {
	text, _ := sandbox.Tree(i.Root).Read(file, 1<<20) // An image need not have it.
	for line := range strings.Lines(string(text)) {
		if entry := strings.Split(strings.TrimSpace(line), ":"); len(entry) >= fields && (entry[0] == key || entry[2] == key) {
			return entry
		}
	}
	return nil
}
