package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// Load makes the images in a Docker or OCI archive available to pods, and returns their names. An alias that is not
// empty becomes an additional name of each image. The archive is unpacked temporarily in the folder scratch.
func (s *Store) Load(ctx context.Context, file, alias, scratch string) ([]string, error) {
	dir, err := os.MkdirTemp(scratch, "archive-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// An archive is an untrusted tar stream, as a layer is, so it is unpacked in the same way.
	if _, err := applyLayer(ctx, dir, func() (io.ReadCloser, error) { return os.Open(file) }); err != nil {
		return nil, fmt.Errorf("it is not an image archive: %w", err)
	}
	unpacked := unpackedArchive{sandbox.Tree(dir)}
	entries, err := unpacked.listImages()
	if err != nil {
		return nil, fmt.Errorf("it is not an image archive for this machine: %w", err)
	}

	var names []string
	for _, entry := range entries {
		if alias != "" && !slices.Contains(entry.RepoTags, alias) {
			entry.RepoTags = append(entry.RepoTags, alias)
		}
		image, err := s.unpackFromArchive(ctx, unpacked, entry)
		if err != nil {
			return nil, err
		}
		for _, tag := range entry.RepoTags {
			ref, err := parseName(tag)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", tag, err)
			}
			s.present.Store(ref.Name(), image)
			names = append(names, tag)
		}
	}
	if len(names) == 0 {
		return nil, cluster.ErrUnnamedImage
	}
	return names, nil
}

// unpackFromArchive unpacks one image of an archive into the cache.
func (s *Store) unpackFromArchive(ctx context.Context, archive unpackedArchive, entry tarball.Descriptor) (*Image, error) {
	config, err := archive.Read(entry.Config, maxJSONSize)
	if err != nil {
		return nil, err
	}
	var layers []layerOpener
	for _, layer := range entry.Layers {
		layers = append(layers, func() (io.ReadCloser, error) { return archive.Open(layer) })
	}
	return s.unpackLayers(ctx, config, layers)
}

// unpackedArchive is the folder into which an image archive has been unpacked.
type unpackedArchive struct{ sandbox.Tree }

// maxJSONSize is the most that is read of an archive's manifests and configurations, in bytes.
const maxJSONSize = 16 << 20

func (a unpackedArchive) readJSON(name string, into any) error {
	content, err := a.Read(name, maxJSONSize)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// listImages returns the archive's images in the form of Docker's manifest.json, also for an OCI archive.
func (a unpackedArchive) listImages() (tarball.Manifest, error) {
	var entries tarball.Manifest
	if err := a.readJSON("manifest.json", &entries); !errors.Is(err, fs.ErrNotExist) {
		return entries, err
	}
	var index v1.IndexManifest
	if err := a.readJSON("index.json", &index); err != nil {
		return nil, err
	}
	for _, descriptor := range index.Manifests {
		entry, err := a.describeOCIImage(descriptor)
		if err != nil {
			return nil, err
		}
		if name := cluster.NameInArchive(descriptor.Annotations); name != "" {
			entry.RepoTags = []string{name}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// describeOCIImage returns the files of the image that an entry of an OCI index points to. Of a multi-platform image, it
// takes this machine's platform.
func (a unpackedArchive) describeOCIImage(descriptor v1.Descriptor) (tarball.Descriptor, error) {
	blobPath := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	if descriptor.MediaType.IsIndex() {
		var index v1.IndexManifest
		if err := a.readJSON(blobPath(descriptor), &index); err != nil {
			return tarball.Descriptor{}, err
		}
		var err error
		if descriptor, err = chooseForHost(&index); err != nil {
			return tarball.Descriptor{}, err
		}
	}
	var manifest v1.Manifest
	if err := a.readJSON(blobPath(descriptor), &manifest); err != nil {
		return tarball.Descriptor{}, err
	}
	entry := tarball.Descriptor{Config: blobPath(manifest.Config)}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blobPath(layer))
	}
	return entry, nil
}
