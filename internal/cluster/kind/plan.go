package kind

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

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
	asked, err := version.ParseGeneric(cmp.Or(opts.Version, cluster.VersionOfImage(opts.NodeImage)))
	if err == nil && asked.AtLeast(version.MustParseGeneric(NeedsCgroupV2)) && engine.HasCgroupV1(ctx) {
		return Plan{}, fmt.Errorf("%s runs on cgroup v1, where the kubelet of Kubernetes %s does not start; boot with cgroup v2, or choose a version before %s",
			engine, asked, NeedsCgroupV2)
	}
	image, err := engine.obtain(ctx, NodeImages(opts), opts)
	return Plan{Engine: engine, Image: image}, err
}

// NodeImages lists the images that would serve, best first. Only the first is ever pulled.
func NodeImages(opts cluster.Options) []string {
	if opts.NodeImage != "" {
		return []string{opts.NodeImage}
	}
	release := cmp.Or(opts.Version, cluster.DefaultVersion)
	stock := stockRepository + ":v" + release
	if digest, known := digests[release]; known {
		stock += "@" + digest
	}
	return []string{stock, offlineRepository + ":v" + release}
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
	image := qualified(images[0])
	err := fmt.Errorf("%s does not have the node image %s, and --pull never forbids fetching it", e, strings.Join(images, " or "))
	if !opts.PullNever {
		_, _ = fmt.Fprintf(opts.Notices, "Pulling the node image %s, once.\n", image)
		if err = e.run(ctx, nil, opts.Debug, "pull", "--", image); err == nil {
			return image, nil
		}
		err = fmt.Errorf("the node image %s is not available: %w", image, err)
	}
	// An image that was carried over an air gap with "docker save" has lost its digest.
	if tag, _, pinned := strings.Cut(image, "@"); pinned && opts.NodeImage == "" && e.hasImage(ctx, tag) {
		_, _ = fmt.Fprintf(opts.Notices, "Using the %s that %s has, which may not be the image that kind published.\n", tag, e)
		return tag, nil
	}
	return "", err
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
	return cluster.WithDefaultTag(image)
}
