package embedded_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
)

// greeter is an image with its own entrypoint, user, environment and folder.
func greeter(t *testing.T) v1.Image {
	var base, top bytes.Buffer
	// Any small program will do for kubectl.
	small := filepath.Join(t.TempDir(), "kubectl")
	check(t, os.WriteFile(small, []byte("#!/bin/sh\n"), 0o755))
	check(t, toolbox.WriteRootFS(t.Context(), &base, toolbox.Host, small))
	files := tar.NewWriter(&top)
	for path, content := range map[string]string{
		"app/greet":  "#!/bin/sh\necho $GREETING $1 $(id -u):$(id -g) $HOME $PWD\n",
		"etc/passwd": "app:x:42:43::/home/app:/bin/sh\n",
	} {
		check(t, files.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(content))}))
		_, err := io.WriteString(files, content)
		check(t, err)
	}
	check(t, files.Close())
	image, err := mutate.AppendLayers(empty.Image,
		static.NewLayer(base.Bytes(), types.DockerUncompressedLayer), static.NewLayer(top.Bytes(), types.DockerUncompressedLayer))
	check(t, err)
	image, err = mutate.Config(image, v1.Config{
		Entrypoint: []string{"./greet"}, Cmd: []string{"world"}, Env: []string{"GREETING=hello"}, User: "app", WorkingDir: "/app",
	})
	check(t, err)
	return image
}

// privateRegistry serves an image to one user, and returns its host.
func privateRegistry(t *testing.T, image v1.Image) (string, *httptest.Server) {
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != "password" {
			w.Header().Set("WWW-Authenticate", "Basic")
			http.Error(w, "log in first", http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	ref, err := name.ParseReference(host + "/greeter:1")
	check(t, err)
	check(t, remote.Write(ref, image, remote.WithAuth(&authn.Basic{Username: "user", Password: "password"})))
	return host, server
}

func login(host string) []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"username": "user", "password": "password"}}}`, host)
}

// One test, since it needs a cluster of its own that may pull, with a cache of its own.
func TestRealImages(t *testing.T) {
	cache, err := os.UserCacheDir()
	check(t, err)
	programs, err := binaries.CacheIn(filepath.Join(cache, "lifecycle"), io.Discard).Get(t.Context(), shared.Info().Version)
	check(t, err)
	image := greeter(t)
	known, _ := privateRegistry(t, image)
	foreign, _ := privateRegistry(t, image)
	down, server := privateRegistry(t, empty.Image)
	server.Close()
	logins, engines := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(logins, "config.json"), login(known), 0o600))
	t.Setenv("DOCKER_CONFIG", logins)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", engines+":"+os.Getenv("PATH"))

	dir := t.TempDir()
	c, err := start(cluster.Options{Dir: dir, BinaryDir: programs})
	check(t, err)
	defer func() { _ = c.Close() }()
	s := c.space(t)
	run := func(podName, image string, change func(*corev1.PodSpec)) {
		pod := script(podName, "")
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Command = image, nil
		change(&pod.Spec)
		s.create(pod)
	}
	asItIs := func(*corev1.PodSpec) {}
	wantPullError := func(podName, want string) {
		t.Helper()
		got := s.await(podName, waiting("ImagePullBackOff")).Status.ContainerStatuses[0].State.Waiting.Message
		if !strings.Contains(got, want) {
			t.Errorf("%s: %q, want %q", podName, got, want)
		}
	}
	const greeting = "hello world 42:43 /home/app /app\n"

	run("user-login", known+"/greeter:1", asItIs)
	run("no-login", foreign+"/greeter:1", asItIs)
	run("no-tag", known+"/greeter:2", asItIs)
	run("down", down+"/greeter:1", asItIs)
	run("never", known+"/other:1", func(p *corev1.PodSpec) { p.Containers[0].ImagePullPolicy = corev1.PullNever })
	s.wantOutput("user-login", greeting)
	wantPullError("no-login", "401 Unauthorized")
	wantPullError("no-tag", "MANIFEST_UNKNOWN")
	wantPullError("down", "connection refused")
	s.await("never", waiting("ErrImageNeverPull"))

	// A controller that nobody asked to run gets its image if it can, and does not wait for it otherwise.
	defer s.RunControllers(s.name)()
	for podName, image := range map[string]string{"pulled": known + "/greeter:1", "not-pulled": known + "/greeter:3"} {
		pod := s.controller(podName, "create", "sleep infinity")
		pod.Spec.Containers[0].Image = image
		s.create(pod)
		if got := simulated(s.await(podName, ready)); got != (podName == "not-pulled") {
			t.Errorf("%s: simulated is %t", podName, got)
		}
	}
	s.awaitEvent(diagnose.ReasonNoImage, "MANIFEST_UNKNOWN")

	s.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "pull"},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: login(foreign)},
	})
	run("pull-secret", foreign+"/greeter:1", func(p *corev1.PodSpec) {
		p.ImagePullSecrets, p.Containers[0].Args = []corev1.LocalObjectReference{{Name: "pull"}}, []string{"secret"}
	})
	s.wantOutput("pull-secret", "hello secret 42:43 /home/app /app\n")

	// The engines are scripts: Docker has no daemon, and Podman has the image.
	archive := filepath.Join(engines, "image.tar")
	check(t, tarball.WriteToFile(archive, name.MustParseReference("localhost/saved:dev"), image))
	check(t, os.WriteFile(filepath.Join(engines, "docker"), []byte("#!/bin/sh\necho partial; echo no daemon >&2; exit 1\n"), 0o755))
	const podman = "#!/bin/sh\n[ $3 = built:latest ] && cat \"${0%/*}/image.tar\"\n"
	check(t, os.WriteFile(filepath.Join(engines, "podman"), []byte(podman), 0o755))
	for source, want := range map[string]string{archive: "localhost/saved:dev", "built": "built"} {
		names, err := c.LoadImage(t.Context(), source)
		if err != nil || len(names) != 1 || names[0] != want {
			t.Fatalf("LoadImage(%s) = %v, %v", source, names, err)
		}
		podName := fmt.Sprint("loaded-", len(want))
		run(podName, want, func(p *corev1.PodSpec) { p.Containers[0].ImagePullPolicy = corev1.PullNever })
		s.wantOutput(podName, greeting)
	}
	if _, err := c.LoadImage(t.Context(), "absent"); err == nil || !strings.Contains(err.Error(), "docker: no daemon") {
		t.Errorf("loading an absent image: %v", err)
	}

	processes := clusterProcesses(t, os.Getpid(), dir)
	if len(processes) < 4 {
		t.Errorf("the cluster's processes are %v", processes)
	}
	check(t, c.Close())
	check(t, survivors(processes))
	wantEmpty(t, dir)
}
