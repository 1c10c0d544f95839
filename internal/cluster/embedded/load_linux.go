package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// LoadRequest asks for the images in an archive, and perhaps one more name for them.
type LoadRequest struct{ Archive, Alias string }

func (h *handle) LoadImage(ctx context.Context, image string) ([]string, error) {
	names, err := h.load(ctx, image)
	if err != nil {
		return nil, fmt.Errorf("loading the image %s: %w", image, err)
	}
	return names, nil
}

func (h *handle) load(ctx context.Context, image string) ([]string, error) {
	var names []string
	if info, err := os.Stat(image); err == nil && !info.IsDir() {
		archive, err := filepath.Abs(image)
		if err != nil {
			return nil, err
		}
		if err := h.call(ctx, "Load", LoadRequest{Archive: archive}, &names); err != nil {
			return nil, err
		}
		return names, nil
	}
	saved, err := os.CreateTemp(h.dir, "image-*.tar")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(saved.Name()) }()
	if err := errors.Join(save(ctx, image, saved), saved.Close()); err != nil {
		return nil, err
	}
	// Podman knows "operator:dev" as localhost/operator:dev, but a pod means docker.io's.
	return []string{image}, h.call(ctx, "Load", LoadRequest{Archive: saved.Name(), Alias: image}, &names)
}

// save runs in the parent, because a rootless engine could not make its own namespaces in the supervisor's.
func save(ctx context.Context, image string, to *os.File) error {
	var reasons []string
	for _, engine := range []string{"docker", "podman"} {
		if err := to.Truncate(0); err != nil {
			return err
		}
		if _, err := to.Seek(0, 0); err != nil {
			return err
		}
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, engine, "save", "--", cluster.WithDefaultTag(image))
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = to, &stderr, time.Second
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

func (s *supervisor) Load(r LoadRequest, names *[]string) (err error) {
	*names, err = s.images.Load(s.ctx, r.Archive, r.Alias, s.dir)
	return err
}
