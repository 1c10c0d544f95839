package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// LoadRequest asks the supervisor to load the images in an archive.
type LoadRequest struct {
	// Archive is the absolute path of a Docker or OCI archive.
	Archive string
	// Alias is an additional name for its images. It may be empty.
	Alias string
}

func (c *embeddedCluster) LoadImage(ctx context.Context, image string) ([]string, error) {
	names, err := c.load(ctx, image)
	if err != nil {
		return nil, fmt.Errorf("loading the image %s: %w", image, err)
	}
	return names, nil
}

func (c *embeddedCluster) load(ctx context.Context, image string) ([]string, error) {
	var names []string
	if info, err := os.Stat(image); err == nil && !info.IsDir() {
		archive, err := filepath.Abs(image)
		if err != nil {
			return nil, err
		}
		if err := c.call(ctx, "Load", LoadRequest{Archive: archive}, &names); err != nil {
			return nil, err
		}
		return names, nil
	}
	saved, err := os.CreateTemp(c.dir, "image-*.tar")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(saved.Name()) }()
	if err := errors.Join(saveFromEngine(ctx, image, saved), saved.Close()); err != nil {
		return nil, err
	}
	// Podman saves "operator:dev" as localhost/operator:dev, but in a pod that name means
	// docker.io/library/operator:dev. The alias makes the image available under the name as given.
	return []string{image}, c.call(ctx, "Load", LoadRequest{Archive: saved.Name(), Alias: image}, &names)
}

// saveFromEngine writes an image of Docker or, failing that, of Podman to the archive. It must run in the parent
// process, because a rootless engine cannot create its own namespaces inside the supervisor's.
func saveFromEngine(ctx context.Context, image string, archive *os.File) error {
	var reasons []string
	for _, engine := range []string{"docker", "podman"} {
		if err := archive.Truncate(0); err != nil {
			return err
		}
		if _, err := archive.Seek(0, io.SeekStart); err != nil {
			return err
		}
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, engine, "save", "--", cluster.WithDefaultTag(image))
		cmd.Stdout = archive
		cmd.Stderr = &stderr
		cmd.WaitDelay = time.Second
		err := cmd.Run()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if stderr.Len() > 0 {
			err = errors.New(strings.TrimSpace(stderr.String()))
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", engine, err))
	}
	return fmt.Errorf("it is neither a file nor an image that a container engine has (%s)", strings.Join(reasons, "; "))
}

// Load makes the images in an archive available to pods, and returns their names.
func (s *supervisor) Load(r LoadRequest, names *[]string) (err error) {
	*names, err = s.images.Load(s.ctx, r.Archive, r.Alias, s.dir)
	return err
}
