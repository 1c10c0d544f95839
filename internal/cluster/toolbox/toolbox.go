// Package toolbox builds the image with a shell and kubectl that kind and the
// embedded cluster provide without a registry. It takes the programs and their
// libraries from a Linux machine that has them: the host, or a kind node.
package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/cache"
)

// Machine runs a command where the programs are, and writes its output to stdout.
type Machine func(ctx context.Context, stdout io.Writer, command ...string) error

// Host is the Machine that this process runs on.
func Host(ctx context.Context, stdout io.Writer, command ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	// TAR_OPTIONS and the like must not change what is built.
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", command[0], err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

// SelfTestScript is a script that fails unless the programs that every toolbox has do their work.
const SelfTestScript = `set -eo pipefail; sleep 0; date >/dev/null; test "$(sh -c 'echo a b' | cat | grep a | sed s/a/c/ | awk '{print $1}' | xargs)" = c`

// HostRootFS returns the path of a tar file in cacheDir that holds the root
// filesystem made from the host's programs and the given kubectl. It is built
// once, safely under concurrent runs. The name of its folder identifies its content.
func HostRootFS(ctx context.Context, kubectl, cacheDir string) (string, error) {
	kubectl, err := filepath.Abs(kubectl)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(kubectl)
	if err != nil {
		return "", fmt.Errorf("building the toolbox image: %w", err)
	}
	key := sha256.Sum256(fmt.Append(nil, layoutVersion, listScript, required, optional, kubectl, info.Size(), info.ModTime().UnixNano()))
	const file = "rootfs.tar"
	entry := filepath.Join(cacheDir, fmt.Sprintf("toolbox-%x", key[:8]))
	whole := func(dir string) error {
		_, err := os.Stat(filepath.Join(dir, file))
		return err
	}
	return filepath.Join(entry, file), cache.Ensure(ctx, entry, whole, func(partial string) error {
		archive, err := os.Create(filepath.Join(partial, file))
		if err != nil {
			return err
		}
		return errors.Join(WriteRootFS(ctx, archive, Host, kubectl), archive.Close())
	})
}

// Config is how a container of the image is run.
func Config() v1.Config {
	return v1.Config{
		Entrypoint: []string{"kubectl"},
		Env:        []string{"PATH=/usr/local/bin:/usr/bin:/bin"},
	}
}

// WriteArchive writes the image, for a Go architecture name, in the format of
// "docker save". Unlike tarball.Write it leaves the layer uncompressed, which
// saves seconds on each cluster's start.
func WriteArchive(w io.Writer, rootFS []byte, architecture string) error {
	digest, _, err := v1.SHA256(bytes.NewReader(rootFS))
	if err != nil {
		return err
	}
	config, err := json.Marshal(v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		Config:       Config(),
		RootFS:       v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{digest}},
	})
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(tarball.Manifest{{
		Config:   "config.json",
		RepoTags: []string{cluster.ToolboxImage},
		Layers:   []string{"layer.tar"},
	}})
	if err != nil {
		return err
	}

	archive := newTree(w)
	archive.file("manifest.json", manifest)
	archive.file("config.json", config)
	archive.file("layer.tar", rootFS)
	return cmp.Or(archive.err, archive.tar.Close())
}
