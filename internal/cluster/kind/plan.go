package kind

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

const (
	stockRepository = "docker.io/kindest/node"
	// offlineRepository is what hack/offline/build-node-image builds.
	offlineRepository = "localhost/lifecycle-node"
)

// Plan is an engine that answers and a node image that it has.
type Plan struct {
	Engine Engine
	Image  string
}

// Prepare finds an engine and gets the node image. It starts nothing.
func Prepare(ctx context.Context, opts cluster.Options) (Plan, error) {
	engine, err := FindEngine(ctx)
	if err != nil {
		return Plan{}, err
	}
	image, err := engine.obtain(ctx, NodeImages(opts), opts)
	return Plan{Engine: engine, Image: image}, err
}

// NodeImages lists the images that would serve, best first. Only the first is ever pulled.
func NodeImages(opts cluster.Options) []string {
	if opts.NodeImage != "" {
		return []string{opts.NodeImage}
	}
	tag := ":v" + cmp.Or(opts.Version, cluster.DefaultVersion)
	return []string{stockRepository + tag, offlineRepository + tag}
}

// FirstPresent returns the first of the images that the engine has, or "".
func (e Engine) FirstPresent(ctx context.Context, images []string) string {
	for _, image := range images {
		if e.hasImage(ctx, qualified(image)) {
			return qualified(image)
		}
	}
	return ""
}

func (e Engine) obtain(ctx context.Context, images []string, opts cluster.Options) (string, error) {
	if image := e.FirstPresent(ctx, images); image != "" {
		return image, nil
	}
	if opts.PullNever {
		return "", fmt.Errorf("%s does not have the node image %s, and --pull never forbids fetching it", e, strings.Join(images, " or "))
	}
	image := qualified(images[0])
	_, _ = fmt.Fprintf(opts.Notices, "Pulling the node image %s, once.\n", image)
	if err := e.run(ctx, nil, opts.Debug, "pull", "--", image); err != nil {
		return "", fmt.Errorf("the node image %s is not available: %w", image, err)
	}
	return image, nil
}

// qualified spells an image's name in full, as containerd stores it.
func qualified(image string) string {
	first, rest, nested := strings.Cut(image, "/")
	switch {
	case !nested:
		image = "docker.io/library/" + image
	case first == "docker.io" && !strings.Contains(rest, "/"):
		image = "docker.io/library/" + rest
	case first != "localhost" && !strings.ContainsAny(first, ".:"):
		image = "docker.io/" + image
	}
	return cluster.Tagged(image)
}
