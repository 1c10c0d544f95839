//go:build linux

package provide_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Scripts that stand in for a container engine's client.
const (
	noDaemon = `[ "$1" = --version ] || { echo "Cannot connect to the daemon" >&2; exit 1; }`
	noImages = `case $1 in info) echo v1 ;; image | pull) echo "no route to the registry" >&2; exit 1 ;; esac`
)

// withEngines replaces PATH by a folder with the given scripts and no real engine.
func withEngines(t *testing.T, scripts map[string]string) {
	dir := t.TempDir()
	for name, script := range scripts {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	for _, name := range []string{"sh", "micromamba"} {
		if path, err := exec.LookPath(name); err == nil {
			check(t, os.Symlink(path, filepath.Join(dir, name)))
		}
	}
	t.Setenv("PATH", dir)
	t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "")
}

// ownTempDir keeps the test from sweeping anybody else's runs.
func ownTempDir(t *testing.T) (entries func() []os.DirEntry) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return func() []os.DirEntry {
		entries, err := os.ReadDir(dir)
		check(t, err)
		return entries
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got any, wants ...string) {
	t.Helper()
	text, _ := got.(string)
	if err, ok := got.(error); ok {
		text = err.Error()
	}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%v", want, got)
		}
	}
}

func TestValidate(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "config")
	check(t, os.WriteFile(empty, nil, 0o600))
	for want, opts := range map[string]cluster.Options{
		`unknown cluster "minikube"`:                {Type: "minikube"},
		`"latest" is not a release`:                 {Version: "latest"},
		`"1.99" is not a release`:                   {Version: "1.99"},
		"as in 1.38.0; only 1.29 to 1.37 need none": {Version: "v1.38"},
		"1.29 and later":                            {Type: cluster.Embedded, Version: "1.28.0"},
		"is not Kubernetes 1.33.4":                  {Version: "1.33", NodeImage: "kindest/node:v1.34.3"},
		"need --cluster existing":                   {KubeContext: "production"},
		"has no executable file":                    {Type: cluster.Embedded, BinaryDir: t.TempDir()},
		"cannot change an existing cluster":         {Type: cluster.Existing, FeatureGates: map[string]bool{"A": true}},
		"/absent/config":                            {Type: cluster.Existing, Kubeconfig: "/absent/config"},
		"has no current context":                    {Type: cluster.Existing, Kubeconfig: empty},
		`has no context "staging"`:                  {Type: cluster.Existing, Kubeconfig: empty, KubeContext: "staging"},
	} {
		contains(t, provide.Validate(opts), want)
	}
}

func TestVersion(t *testing.T) {
	for want, opts := range map[string]cluster.Options{
		cluster.DefaultVersion: {NodeImage: "localhost/node:dev"},
		"1.28.0":               {Type: cluster.Kind, Version: "v1.28.0"},
		"1.30.3":               {Version: "1.30"},
		"1.37.0":               {Version: "1.37"},
		"1.31.0":               {NodeImage: "registry.example:5000/node:v1.31.0@sha256:ab"},
	} {
		check(t, provide.Validate(opts))
		if got := provide.Version(opts); got != want {
			t.Errorf("Version(%+v) = %s, want %s", opts, got, want)
		}
	}
}

func TestNoClusterIsAvailable(t *testing.T) {
	left := ownTempDir(t)
	withEngines(t, map[string]string{"docker": noDaemon, "podman": noImages})
	for want, opts := range map[string]cluster.Options{
		"is not available: podman pull: no route":                                         {Type: cluster.Kind},
		"kindest/node:v1.34.3@sha256:":                                                    {Type: cluster.Kind},
		"podman runs on cgroup v1, where the kubelet of Kubernetes 1.35.8 does not start": {Type: cluster.Kind, Version: "1.35"},
		"Kubernetes 1.36.1 does not start": {
			Type: cluster.Kind, NodeImage: "kindest/node:v1.36.1",
		},
		"--pull never forbids": {Type: cluster.Kind, PullNever: true},
		"no cluster can run":   {Type: cluster.Auto, Version: "1.28.0"},
	} {
		_, err := provide.Start(t.Context(), opts)
		contains(t, err, want)
	}
	if len(left()) > 0 {
		t.Errorf("left behind: %v", left())
	}
}

func TestClusterThatCannotBeRemovedIsNotForgotten(t *testing.T) {
	left := ownTempDir(t)
	withEngines(t, map[string]string{
		"docker": `case $1 in --version | image) ;; ps) echo node ;; *) echo broken >&2; exit 1 ;; esac`,
	})
	_, err := provide.Start(t.Context(), cluster.Options{Type: cluster.Kind})
	contains(t, err, "starting kind on docker", "removing the kind cluster lifecycle-")
	var out strings.Builder
	contains(t, provide.Clean(t.Context(), &out, nothingToUndo), "docker rm: broken")

	withEngines(t, map[string]string{"docker": "exit 0"})
	check(t, provide.Clean(t.Context(), &out, nothingToUndo))
	contains(t, out.String(), "Removed the kind cluster lifecycle-")
	if len(left()) > 0 {
		t.Errorf("left behind: %v", left())
	}
}

// One cluster goes through its whole life: chosen by auto, kept, used as an existing one, and cleaned.
func TestFallBackKeepAndClean(t *testing.T) {
	left := ownTempDir(t)
	withEngines(t, map[string]string{"docker": noDaemon})
	var notices strings.Builder
	c, err := provide.Start(t.Context(), cluster.Options{Type: cluster.Auto, Keep: true, Notices: &notices})
	check(t, err)
	defer func() { check(t, errors.Join(c.Close(), provide.Clean(t.Context(), t.Output(), nothingToUndo))) }()
	want := cluster.Info{
		Type: cluster.Embedded, Version: cluster.DefaultVersion, FellBack: true, Simulates: true,
		Capabilities: record.Capabilities{Known: true, RoomyNodes: true, Disposable: true, CallsRealPods: true},
	}
	if c.Info() != want {
		t.Errorf("Info = %+v", c.Info())
	}
	contains(t, notices.String(), "Using the embedded cluster: no container engine answers (docker ps: Cannot connect")

	var out strings.Builder
	check(t, provide.Clean(t.Context(), &out, nothingToUndo))
	contains(t, out.String(), "Nothing to remove")
	assertLoadBalancerGetsAddress(t, kubernetes.NewForConfigOrDie(c.Config()))
	check(t, c.Close())

	kubeconfig := regexp.MustCompile(`KUBECONFIG=['"](.*)['"]`).FindStringSubmatch(notices.String())
	if kubeconfig == nil {
		t.Fatalf("no kubeconfig in:\n%s", &notices)
	}
	opts := cluster.Options{Type: cluster.Existing, Kubeconfig: kubeconfig[1], Notices: &notices}
	kept, err := provide.Start(t.Context(), opts)
	check(t, err)
	contains(t, notices.String(), "Using the existing cluster of context")
	if _, err := kept.Audit(t.Context()); !errors.Is(err, cluster.ErrNoAudit) || kept.Info().Version != cluster.DefaultVersion {
		t.Errorf("Audit: %v; Info: %+v", err, kept.Info())
	}
	check(t, kept.Close())
	opts.Version = "1.30.3"
	_, err = provide.Start(t.Context(), opts)
	contains(t, err, "not 1.30.3")

	check(t, provide.Clean(t.Context(), &out, nothingToUndo))
	if _, err := kubernetes.NewForConfigOrDie(kept.Config()).ServerVersion(); err == nil || len(left()) > 0 {
		t.Errorf("after Clean: the server's answer is %v, and %v are left", err, left())
	}
}

func assertLoadBalancerGetsAddress(t *testing.T, client kubernetes.Interface) {
	services := client.CoreV1().Services("default")
	_, err := services.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "shop"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{})
	check(t, err)
	check(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true,
		func(ctx context.Context) (bool, error) {
			service, err := services.Get(ctx, "shop", metav1.GetOptions{})
			return err == nil && len(service.Status.LoadBalancer.Ingress) == 1, err
		}))
}

func nothingToUndo(context.Context, string, io.Writer) error { return nil }
