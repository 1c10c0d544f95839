package kind

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
)

// loadToolbox builds the toolbox image from the node's own programs, and imports it into the node.
func (c *kindCluster) loadToolbox(ctx context.Context, architecture string) error {
	var rootFS, archive bytes.Buffer
	inNode := func(ctx context.Context, stdout io.Writer, command ...string) error {
		return c.node.exec(ctx, nil, stdout, command...)
	}
	if err := toolbox.WriteRootFS(ctx, &rootFS, inNode, "kubectl"); err != nil {
		return err
	}
	if err := toolbox.WriteArchive(&archive, rootFS.Bytes(), architecture); err != nil {
		return err
	}
	return c.importArchive(ctx, &archive, false)
}

func (c *kindCluster) LoadImage(ctx context.Context, image string) (names []string, err error) {
	if info, statErr := os.Stat(image); statErr == nil && !info.IsDir() {
		names, err = c.loadArchive(ctx, image)
	} else {
		names = []string{image}
		err = c.loadFromEngine(ctx, image)
	}
	if err != nil {
		return nil, fmt.Errorf("loading the image %s: %w", image, err)
	}
	return names, nil
}

// loadFromEngine copies an image from the container engine into the node.
func (c *kindCluster) loadFromEngine(ctx context.Context, image string) error {
	engine := c.node.Engine
	if !engine.hasImage(ctx, image) {
		return fmt.Errorf("it is neither a file nor an image that %s has", engine)
	}
	saved, err := os.CreateTemp(c.node.dir, "image-*.tar")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(saved.Name()) }()
	if err := errors.Join(engine.run(ctx, nil, saved, "save", "--", cluster.WithDefaultTag(image)), saved.Close()); err != nil {
		return err
	}
	names, err := c.loadArchive(ctx, saved.Name())
	if err != nil {
		return err
	}
	wanted := fullImageName(image)
	if slices.ContainsFunc(names, func(name string) bool { return fullImageName(name) == wanted }) {
		return nil
	}
	// Podman saves "operator:dev" as localhost/operator:dev, but in a pod that name means docker.io/library/operator:dev.
	return c.node.exec(ctx, nil, nil, "ctr", "--namespace=k8s.io", "images", "tag", "--force", fullImageName(names[0]), wanted)
}

// loadArchive imports the images in an archive file into the node, and returns their names.
func (c *kindCluster) loadArchive(ctx context.Context, file string) (names []string, err error) {
	err = readArchive(file, func(r io.Reader) error {
		names, err = imageNames(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	importFile := func(allPlatforms bool) error {
		return readArchive(file, func(r io.Reader) error { return c.importArchive(ctx, r, allPlatforms) })
	}
	// Only the node's platform is tried first. With its containerd image store,
	// Docker saves an index of every platform, but the layers of only those that it has pulled.
	err = importFile(false)
	// An image that lacks the node's platform may still run there under emulation.
	if err != nil && importFile(true) == nil {
		err = nil
	}
	return names, err
}

// importArchive imports a tar stream of images into the node's containerd, for the node's platform or for all.
func (c *kindCluster) importArchive(ctx context.Context, archive io.Reader, allPlatforms bool) error {
	nodes, err := c.node.Engine.provider().ListNodes(c.node.Cluster)
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("the node is gone")
	}
	target := importingNode{Node: nodes[0], ctx: ctx, allPlatforms: allPlatforms}
	return withCommandOutput(nodeutils.LoadImageArchive(target, archive))
}

// importingNode wraps a node for kind's LoadImageArchive, which runs "ctr images import" with the right snapshotter. The
// wrapper adds what that function lacks: a context, and a way to leave out --all-platforms.
type importingNode struct {
	nodes.Node
	ctx          context.Context
	allPlatforms bool
}

func (n importingNode) Command(name string, args ...string) kindexec.Cmd {
	if !n.allPlatforms {
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--all-platforms" })
	}
	return n.CommandContext(n.ctx, name, args...)
}

// readArchive calls read with a file's content, which it decompresses if it is gzipped.
func readArchive(file string, read func(io.Reader) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if unzipped, err := gzip.NewReader(f); err == nil {
		return read(unzipped)
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return read(f)
}

// imageNames returns the names of the images in a Docker or OCI archive. It returns an error if there are none.
func imageNames(archive io.Reader) ([]string, error) {
	var docker tarball.Manifest
	var oci v1.IndexManifest
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			switch path.Clean(header.Name) {
			case "manifest.json":
				err = json.NewDecoder(files).Decode(&docker)
			case "index.json":
				err = json.NewDecoder(files).Decode(&oci)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("it is not an image archive: %w", err)
		}
	}

	var names []string
	for _, image := range docker {
		names = append(names, image.RepoTags...)
	}
	if len(names) > 0 {
		return names, nil
	}
	for _, image := range oci.Manifests {
		if name := cluster.NameInArchive(image.Annotations); name != "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, cluster.ErrUnnamedImage
	}
	return names, nil
}
