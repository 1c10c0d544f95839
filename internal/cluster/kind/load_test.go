//go:build kind

package kind

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
)

// foreignArchitecture is one that no node has.
const foreignArchitecture = "s390x"

// localRegistry starts one that both engines trust, and counts its requests.
func localRegistry(t *testing.T) (host string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		images.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	host = server.Listener.Addr().String()
	// Docker trusts loopback by itself.
	conf := filepath.Join(t.TempDir(), "registries.conf")
	check(t, os.WriteFile(conf, []byte("[[registry]]\nlocation = '"+host+"'\ninsecure = true\n"), 0o600))
	t.Setenv("CONTAINERS_REGISTRIES_CONF", conf)
	return host, requests
}

func randomImage(t *testing.T) v1.Image {
	image, err := random.Image(64, 1)
	check(t, err)
	return image
}

func forArchitecture(t *testing.T, image v1.Image, architecture string) v1.Image {
	config, err := image.ConfigFile()
	check(t, err)
	config.OS, config.Architecture = "linux", architecture
	image, err = mutate.ConfigFile(image, config)
	check(t, err)
	return image
}

// pushForTwoPlatforms pushes an index with the image for this machine and another, and returns its digest.
func pushForTwoPlatforms(t *testing.T, reference string, native v1.Image) string {
	var index v1.ImageIndex = empty.Index
	for architecture, image := range map[string]v1.Image{runtime.GOARCH: native, foreignArchitecture: randomImage(t)} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        forArchitecture(t, image, architecture),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	tag, err := name.NewTag(reference)
	check(t, err)
	check(t, remote.WriteIndex(tag, index))
	digest, err := index.Digest()
	check(t, err)
	return digest.String()
}

func testLoadImage(t *testing.T, c *kindCluster, client kubernetes.Interface) {
	engine := c.node.Engine
	var rootFS bytes.Buffer
	inNode := func(ctx context.Context, stdout io.Writer, command ...string) error {
		return c.node.exec(ctx, nil, stdout, command...)
	}
	check(t, toolbox.WriteRootFS(t.Context(), &rootFS, inNode, "/bin/true"))
	loadAndRun := func(t *testing.T, pod, image string) {
		defer func() { check(t, engine.run(t.Context(), nil, nil, "rmi", image)) }()
		names, err := c.LoadImage(t.Context(), image)
		check(t, err)
		if out := runPod(t, client, pod, names[0], "/bin/echo", "hello"); out != "hello\n" {
			t.Errorf("got %q", out)
		}
	}

	t.Run("under its short name", func(t *testing.T) {
		image := c.node.Cluster + ":dev"
		check(t, engine.run(t.Context(), bytes.NewReader(rootFS.Bytes()), nil, "import", "-", image))
		loadAndRun(t, "short", image)
	})

	t.Run("of which the engine pulled one platform", func(t *testing.T) {
		host, _ := localRegistry(t)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(rootFS.Bytes())), nil
		})
		check(t, err)
		native, err := mutate.AppendLayers(empty.Image, layer)
		check(t, err)
		image := host + "/operator:1"
		pushForTwoPlatforms(t, image, native)
		check(t, engine.run(t.Context(), nil, nil, "pull", image))
		loadAndRun(t, "one-platform", image)
	})

	t.Run("for emulation", func(t *testing.T) {
		archive := filepath.Join(t.TempDir(), "image.tar")
		foreign := forArchitecture(t, randomImage(t), foreignArchitecture)
		check(t, tarball.WriteToFile(archive, name.MustParseReference("localhost:1/foreign:1"), foreign))
		_, err := c.LoadImage(t.Context(), archive)
		check(t, err)
		var listed strings.Builder
		check(t, c.node.exec(t.Context(), nil, &listed, "ctr", "--namespace=k8s.io", "images", "list", "--quiet"))
		if !strings.Contains(listed.String(), "/foreign:1") {
			t.Errorf("the node has only:\n%s", &listed)
		}
	})

	if _, err := c.LoadImage(t.Context(), "localhost/absent:1"); err == nil ||
		!strings.Contains(err.Error(), "neither a file nor an image") {
		t.Errorf("an absent image: %v", err)
	}
}

func TestNodeImageIsPulledOnce(t *testing.T) {
	host, requests := localRegistry(t)
	engine, err := FindEngine(t.Context())
	check(t, err)
	tag := host + "/kindest/node:v1.0.0"
	pinned := tag + "@" + pushForTwoPlatforms(t, tag, randomImage(t))
	pushForTwoPlatforms(t, tag, randomImage(t)) // a later kind has moved the tag
	ensureImage := func(image string, pullNever bool) (string, error) {
		requests.Store(0)
		return engine.ensureImage(t.Context(), []string{image, offlineRepository + ":v1.0.0"},
			cluster.Options{Notices: t.Output(), Debug: t.Output(), PullNever: pullNever})
	}

	if _, err := ensureImage(pinned, true); err == nil || requests.Load() > 0 {
		t.Errorf("with PullNever: %v after %d requests", err, requests.Load())
	}
	if _, err := ensureImage(host+"/kindest/node:v0", false); err == nil || !strings.Contains(err.Error(), "is not available") {
		t.Errorf("an absent tag: %v", err)
	}
	if got, err := ensureImage(tag, false); got != tag {
		t.Fatalf("a release without a digest: got %q, %v", got, err)
	}
	if got, err := ensureImage(pinned, true); got != tag {
		t.Errorf("with only the tag at hand: got %q, %v", got, err)
	}
	for _, wantRequests := range []bool{true, false} {
		if got, err := ensureImage(pinned, false); got != pinned || wantRequests != (requests.Load() > 0) {
			t.Errorf("got %q, %v after %d requests", got, err, requests.Load())
		}
	}
	for _, image := range []string{pinned, tag} {
		id, err := engine.output(t.Context(), "image", "inspect", "--format", "{{.Id}}", image)
		check(t, err)
		defer func() { check(t, engine.run(t.Context(), nil, nil, "rmi", "--force", id)) }()
	}
}

func TestCgroupVersionIsTheKernels(t *testing.T) {
	engine, err := FindEngine(t.Context())
	check(t, err)
	_, noV2 := os.Stat("/sys/fs/cgroup/cgroup.controllers")
	// Elsewhere the engine has a virtual machine, and those have cgroup v2.
	if got, want := engine.HasCgroupV1(t.Context()), runtime.GOOS == "linux" && noV2 != nil; got != want {
		t.Errorf("HasCgroupV1 = %v", got)
	}
}
