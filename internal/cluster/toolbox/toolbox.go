// Package toolbox builds the image with a shell and kubectl that kind and the
// embedded cluster provide without a registry. It copies the programs and their
// libraries from a Linux machine that has them: the host, or a kind node.
package toolbox

import (
	"bytes"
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

// Machine runs a command on the machine that the programs are copied from, and writes its output to stdout.
type Machine func(ctx context.Context, stdout io.Writer, command ...string) error

// Host is the Machine that runs commands where this process runs.
func Host(ctx context.Context, stdout io.Writer, command ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	// The user's environment is left out, because variables such as TAR_OPTIONS would change the image.
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", command[0], err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

// SelfTestScript is a bash script that fails unless the programs that every toolbox must have really work.
const SelfTestScript = `set -eo pipefail
sleep 0
date >/dev/null
test "$(sh -c 'echo a b' | cat | grep a | sed s/a/c/ | awk '{print $1}' | xargs)" = c`

// HostRootFS returns the path of a tar file in cacheDir with the toolbox's root filesystem, made from the host's
// programs and the given kubectl. The file is built once, also under concurrent runs. The name of its folder is a hash
// of what it was built from.
func HostRootFS(ctx context.Context, kubectl, cacheDir string) (string, error) {
	kubectl, err := filepath.Abs(kubectl)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(kubectl)
	if err != nil {
		return "", fmt.Errorf("building the toolbox image: %w", err)
	}
	inputs := fmt.Append(nil, layoutVersion, listScript, requiredPrograms, optionalPrograms,
		kubectl, info.Size(), info.ModTime().UnixNano())
	key := sha256.Sum256(inputs)
	const file = "rootfs.tar"
	entry := filepath.Join(cacheDir, fmt.Sprintf("toolbox-%x", key[:8]))
	checkBuilt := func(dir string) error {
		_, err := os.Stat(filepath.Join(dir, file))
		return err
	}
	build := func(partial string) error {
		archive, err := os.Create(filepath.Join(partial, file))
		if err != nil {
			return err
		}
		return errors.Join(WriteRootFS(ctx, archive, Host, kubectl), archive.Close())
	}
	return filepath.Join(entry, file), cache.Ensure(ctx, entry, checkBuilt, build)
}

// Config returns the image's entrypoint and environment.
func Config() v1.Config {
	return v1.Config{
		Entrypoint: []string{"kubectl"},
		Env:        []string{"PATH=/usr/local/bin:/usr/bin:/bin"},
	}
}

// WriteArchive writes the image in the format of "docker save". The architecture is a GOARCH value. Unlike
// tarball.Write, it leaves the layer uncompressed, which saves seconds on each cluster's start.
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

	archive := newTarWriter(w)
	archive.addFile("manifest.json", manifest)
	archive.addFile("config.json", config)
	archive.addFile("layer.tar", rootFS)
	return archive.close()
}
