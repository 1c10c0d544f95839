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
	// offlineRepository is the name of the node image that hack/offline/build-node-image builds.
	offlineRepository = "localhost/lifecycle-node"
)

// Plan says how a kind cluster can be started: with a container engine that is running, and a node image that the engine has.
type Plan struct {
	Engine Engine
	Image  string
}

// Prepare finds a container engine and, if need be, pulls the node image. It starts nothing. An error means that kind
// cannot run here.
func Prepare(ctx context.Context, opts cluster.Options) (Plan, error) {
	engine, err := FindEngine(ctx)
	if err != nil {
		return Plan{}, err
	}
	requested, err := version.ParseGeneric(cmp.Or(opts.Version, cluster.VersionOfImage(opts.NodeImage)))
	needsCgroupV2 := err == nil && requested.AtLeast(version.MustParseGeneric(NeedsCgroupV2))
	if needsCgroupV2 && engine.HasCgroupV1(ctx) {
		return Plan{}, fmt.Errorf("%s runs on cgroup v1, where the kubelet of Kubernetes %s does not start; "+
			"boot with cgroup v2, or choose a version before %s", engine, requested, NeedsCgroupV2)
	}
	image, err := engine.ensureImage(ctx, NodeImages(opts), opts)
	return Plan{Engine: engine, Image: image}, err
}

// NodeImages returns the node images that fit the options, in order of preference. Only the first is ever pulled.
func NodeImages(opts cluster.Options) []string {
	if opts.NodeImage != "" {
		return []string{opts.NodeImage}
	}
	release := cmp.Or(opts.Version, cluster.DefaultVersion)
	stock := stockRepository + ":v" + release
	if digest, known := nodeImageDigests[release]; known {
		stock += "@" + digest
	}
	return []string{stock, offlineRepository + ":v" + release}
}

// FirstPresent returns the full name of the first of the images that the engine has, or "" if it has none.
func (e Engine) FirstPresent(ctx context.Context, images []string) string {
	for _, image := range images {
		if e.hasImage(ctx, fullImageName(image)) {
			return fullImageName(image)
		}
	}
	return ""
}

// ensureImage returns the first of the images that the engine has. If it has none, it pulls the first, unless
// opts.PullNever is set.
func (e Engine) ensureImage(ctx context.Context, images []string, opts cluster.Options) (string, error) {
	if image := e.FirstPresent(ctx, images); image != "" {
		return image, nil
	}
	image := fullImageName(images[0])
	err := fmt.Errorf("%s does not have the node image %s, and --pull never forbids fetching it", e, strings.Join(images, " or "))
	if !opts.PullNever {
		_, _ = fmt.Fprintf(opts.Notices, "Pulling the node image %s, once.\n", image)
		if err = e.run(ctx, nil, opts.Debug, "pull", "--", image); err == nil {
			return image, nil
		}
		err = fmt.Errorf("the node image %s is not available: %w", image, err)
	}
	// An image that was copied with "docker save" has lost its digest, so the stock image is also looked for by its tag alone.
	if tag, _, pinned := strings.Cut(image, "@"); pinned && opts.NodeImage == "" && e.hasImage(ctx, tag) {
		_, _ = fmt.Fprintf(opts.Notices, "Using the %s that %s has, which may not be the image that kind published.\n", tag, e)
		return tag, nil
	}
	return "", err
}

// fullImageName adds the default registry and tag to an image name, which gives the name that containerd stores it
// under.
func fullImageName(image string) string {
	first, rest, hasSlash := strings.Cut(image, "/")
	switch {
	case !hasSlash:
		image = "docker.io/library/" + image
	case first == "docker.io" && !strings.Contains(rest, "/"):
		image = "docker.io/library/" + rest
	case first != "localhost" && !strings.ContainsAny(first, ".:"):
		image = "docker.io/" + image
	}
	return cluster.WithDefaultTag(image)
}
