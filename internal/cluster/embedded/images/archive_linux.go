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
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// Load makes the images in a Docker or OCI archive available to pods, and returns their names. If alias is given, each image
// also gets that name. Load extracts the archive into a new subfolder of tempDir, and removes that subfolder before it returns.
func (s *Store) Load(ctx context.Context, archivePath, alias, tempDir string) ([]string, error) {
	dir, err := os.MkdirTemp(tempDir, "archive-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	archive, err := extractArchive(ctx, dir, func() (io.ReadCloser, error) { return os.Open(archivePath) })
	if err != nil {
		return nil, err
	}
	entries, err := archive.listImages()
	if err != nil {
		return nil, fmt.Errorf("it is not an image archive for this machine: %w", err)
	}

	var names []string
	for _, entry := range entries {
		if alias != "" && !slices.Contains(entry.RepoTags, alias) {
			entry.RepoTags = append(entry.RepoTags, alias)
		}
		if len(entry.RepoTags) == 0 {
			continue // No pod could refer to this image.
		}
		image, err := s.addToCache(ctx, archive, entry)
		if err != nil {
			return nil, err
		}
		for _, tag := range entry.RepoTags {
			ref, err := parseName(tag)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", tag, err)
			}
			s.imagesByName.Store(ref.Name(), image)
			names = append(names, tag)
		}
	}
	if len(names) == 0 {
		return nil, cluster.ErrUnnamedImage
	}
	return names, nil
}

// addToCache unpacks the layers of one image of an extracted archive into the cache, unless that image is already cached.
func (s *Store) addToCache(ctx context.Context, archive extractedArchive, entry tarball.Descriptor) (*Image, error) {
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

// extractedArchive is a folder with the files of an image archive: its manifests, configurations and still packed layers.
type extractedArchive struct{ sandbox.Tree }

// extractArchive writes the files of an image archive into dir. Its error blames the archive's content only if
// neither the operating system nor a cancellation caused the failure.
func extractArchive(ctx context.Context, dir string, open layerOpener) (extractedArchive, error) {
	// An archive is an untrusted tar stream, as a layer is, so the code that applies layers can extract it safely.
	_, err := applyLayer(ctx, dir, open)
	_, isSystemError := errors.AsType[syscall.Errno](err)
	if err != nil && !isSystemError && ctx.Err() == nil {
		err = fmt.Errorf("it is not an image archive: %w", err)
	}
	return extractedArchive{sandbox.Tree(dir)}, err
}

// maxJSONSize limits how many bytes are read of each manifest and configuration in an archive.
const maxJSONSize = 16 << 20

func (a extractedArchive) readJSON(name string, into any) error {
	content, err := a.Read(name, maxJSONSize)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// listImages returns an entry for each image in the archive, with the image's names and the paths of its configuration and
// layers. That is the content of a Docker archive's manifest.json. For an OCI archive, the entries are built from index.json.
func (a extractedArchive) listImages() (tarball.Manifest, error) {
	var entries tarball.Manifest
	if err := a.readJSON("manifest.json", &entries); !errors.Is(err, fs.ErrNotExist) {
		return entries, err
	}
	var index v1.IndexManifest
	if err := a.readJSON("index.json", &index); err != nil {
		return nil, err
	}
	for _, descriptor := range index.Manifests {
		name := cluster.NameInArchive(descriptor.Annotations)
		if name == "" {
			continue
		}
		entry, err := a.blobPathsOf(descriptor)
		if err != nil {
			return nil, err
		}
		entry.RepoTags = []string{name}
		entries = append(entries, entry)
	}
	if len(entries) > 0 || len(index.Manifests) == 0 {
		return entries, nil
	}
	// No entry of the index has a name. Only one is returned, because the others may be attestations or other platforms.
	descriptor, err := chooseForHost(&index)
	if err != nil {
		return nil, err
	}
	entry, err := a.blobPathsOf(descriptor)
	return tarball.Manifest{entry}, err
}

// blobPathsOf returns the paths in the archive of the configuration and the layers of the image that an entry of an OCI index
// points to. If the entry is a multi-platform image, the paths are those for this machine's platform.
func (a extractedArchive) blobPathsOf(descriptor v1.Descriptor) (tarball.Descriptor, error) {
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
