package toolbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// Config is how a container of the image is run.
func Config() v1.Config {
	return v1.Config{
		Entrypoint: []string{"kubectl"},
		Env:        []string{"PATH=/usr/local/bin:/usr/bin:/bin"},
	}
}

// WriteArchive writes the image, for a Go architecture name, in the format of
// "docker save". Unlike tarball.Write it leaves the layer uncompressed, which
// saves seconds on each cluster's start.
func WriteArchive(w io.Writer, rootFS []byte, architecture string) error {
	digest, _, err := v1.SHA256(bytes.NewReader(rootFS))
	if err != nil {
		return err
	}
	config, err := json.Marshal(v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		Config:       Config(),
		RootFS:       v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{digest}},
	})
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(tarball.Manifest{{
		Config:   "config.json",
		RepoTags: []string{cluster.ToolboxImage},
		Layers:   []string{"layer.tar"},
	}})
	if err != nil {
		return err
	}

	archive := newTree(w)
	archive.file("manifest.json", manifest)
	archive.file("config.json", config)
	archive.file("layer.tar", rootFS)
	return cmp.Or(archive.err, archive.tar.Close())
}
