package scenarios_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/e2e"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// TestWebhookServer runs the one scenario that needs an image of its own. The underscore in its folder's name keeps it out of
// the other tests. Its expectations hold on every cluster.
func TestWebhookServer(t *testing.T) { suite.Test(t, withServerImage(t), allWebhooksCalled) }

var allWebhooksCalled = e2e.Assess("called", func(t *testing.T, _ *record.Recording, result assert.Result) {
	if unchecked := strings.Join(result.Unchecked, "\n"); strings.Contains(unchecked, "never called") {
		t.Error(unchecked)
	}
})

// withServerImage returns a copy of the scenario's folder, with the image archive of its server in it.
func withServerImage(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "webhook-server")
	program := filepath.Join(t.TempDir(), "server")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "./_webhook-server/server")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the server: %v\n%s", err, output)
	}
	if err := os.CopyFS(dir, os.DirFS("_webhook-server")); err != nil {
		t.Fatal(err)
	}
	if err := writeImage(filepath.Join(dir, "server.tar"), program); err != nil {
		t.Fatal(err)
	}
	return dir
}

// writeImage writes the archive of an image that has only a program.
func writeImage(archive, program string) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	var files bytes.Buffer
	w := tar.NewWriter(&files)
	headerErr := w.WriteHeader(&tar.Header{Name: "server", Mode: 0o755, Size: int64(len(content))})
	_, writeErr := w.Write(content)
	if err := errors.Join(headerErr, writeErr, w.Close()); err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{"/server"}},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(archive, name.MustParseReference("localhost/lifecycle-webhook-server:1"), image)
}
