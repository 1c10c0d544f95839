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
		names, err = []string{image}, c.loadFromEngine(ctx, image)
	}
	if err != nil {
		return nil, fmt.Errorf("loading the image %s: %w", image, err)
	}
	return names, nil
}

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
	if err != nil || slices.ContainsFunc(names, func(name string) bool { return qualified(name) == qualified(image) }) {
		return err
	}
	// Podman knows "operator:dev" as localhost/operator:dev, but a pod means docker.io's.
	return c.node.exec(ctx, nil, nil, "ctr", "--namespace=k8s.io", "images", "tag", "--force", qualified(names[0]), qualified(image))
}

func (c *kindCluster) loadArchive(ctx context.Context, file string) (names []string, err error) {
	err = readArchive(file, func(r io.Reader) error {
		names, err = imageNames(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Docker's containerd store lists every platform of an image, but saves only those that it has pulled.
	err = readArchive(file, func(r io.Reader) error { return c.importArchive(ctx, r, false) })
	// An image without the node's platform may still run there, under emulation.
	if err != nil && readArchive(file, func(r io.Reader) error { return c.importArchive(ctx, r, true) }) == nil {
		err = nil
	}
	return names, err
}

func (c *kindCluster) importArchive(ctx context.Context, archive io.Reader, allPlatforms bool) error {
	nodes, err := c.node.Engine.provider().ListNodes(c.node.Cluster)
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("the node is gone")
	}
	return withOutput(nodeutils.LoadImageArchive(importer{nodes[0], ctx, allPlatforms}, archive))
}

// importer adds a context and a choice of platforms to kind's "ctr images import", which knows the node's snapshotter.
type importer struct {
	nodes.Node
	ctx          context.Context
	allPlatforms bool
}

func (n importer) Command(name string, args ...string) kindexec.Cmd {
	if !n.allPlatforms {
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--all-platforms" })
	}
	return n.CommandContext(n.ctx, name, args...)
}

// readArchive calls read with the file's content, unzipped if need be.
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

// imageNames reads the names from a Docker or OCI archive.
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
