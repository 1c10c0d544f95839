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

// Load makes the named images of a Docker or OCI archive present, and returns
// their names. A non-empty alias is one more name for them. It unpacks the
// archive under scratch for the time being.
func (s *Store) Load(ctx context.Context, file, alias, scratch string) ([]string, error) {
	dir, err := os.MkdirTemp(scratch, "archive-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if _, err := applyLayer(ctx, dir, func() (io.ReadCloser, error) { return os.Open(file) }); err != nil {
		return nil, fmt.Errorf("it is not an image archive: %w", err)
	}
	files := archive{sandbox.Tree(dir)}
	entries, err := files.images()
	if err != nil {
		return nil, fmt.Errorf("it is not an image archive for this machine: %w", err)
	}

	var names []string
	for _, entry := range entries {
		if alias != "" && !slices.Contains(entry.RepoTags, alias) {
			entry.RepoTags = append(entry.RepoTags, alias)
		}
		config, err := files.Read(entry.Config, maxJSON)
		if err != nil {
			return nil, err
		}
		var layers []opener
		for _, layer := range entry.Layers {
			layers = append(layers, func() (io.ReadCloser, error) { return files.Open(layer) })
		}
		image, err := s.unpackLayers(ctx, config, layers)
		if err != nil {
			return nil, err
		}
		for _, tag := range entry.RepoTags {
			ref, err := parse(tag)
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

// archive is an unpacked image archive.
type archive struct{ sandbox.Tree }

// maxJSON bounds an archive's manifests and configurations.
const maxJSON = 16 << 20

func (a archive) decode(name string, into any) error {
	content, err := a.Read(name, maxJSON)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// images lists the archive in Docker's terms, whichever format it has.
func (a archive) images() (tarball.Manifest, error) {
	var entries tarball.Manifest
	if err := a.decode("manifest.json", &entries); !errors.Is(err, fs.ErrNotExist) {
		return entries, err
	}
	var index v1.IndexManifest
	if err := a.decode("index.json", &index); err != nil {
		return nil, err
	}
	for _, descriptor := range index.Manifests {
		entry, err := a.image(descriptor)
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

func (a archive) image(descriptor v1.Descriptor) (tarball.Descriptor, error) {
	blob := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	if descriptor.MediaType.IsIndex() {
		var index v1.IndexManifest
		if err := a.decode(blob(descriptor), &index); err != nil {
			return tarball.Descriptor{}, err
		}
		var err error
		if descriptor, err = choose(&index); err != nil {
			return tarball.Descriptor{}, err
		}
	}
	var manifest v1.Manifest
	if err := a.decode(blob(descriptor), &manifest); err != nil {
		return tarball.Descriptor{}, err
	}
	entry := tarball.Descriptor{Config: blob(manifest.Config)}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blob(layer))
	}
	return entry, nil
}
