package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const recordName = "kind.json"

// node is a cluster's one container. It is written to the run's folder before
// the container exists, so that a later run can remove what a killed one left.
type node struct {
	Engine  Engine `json:"engine"`
	Cluster string `json:"cluster"`
	dir     string
}

func (n node) container() string  { return n.Cluster + "-control-plane" }
func (n node) kubeconfig() string { return filepath.Join(n.dir, "kubeconfig") }

func (n node) record() error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(n.dir, recordName), data, 0o600)
}

// readRecord returns a node with no name if the run ended before it had
// written a whole record, and so before it made anything.
func readRecord(dir string) (node, error) {
	data, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return node{}, err
	}
	n := node{dir: dir}
	if json.Unmarshal(data, &n) != nil || (n.Engine != Docker && n.Engine != Podman) || !strings.HasPrefix(n.Cluster, namePrefix) {
		return node{}, nil
	}
	return n, nil
}

// RemoveLeftover deletes the cluster that a run with this folder left, and
// returns its name, or "" if the run had none.
func RemoveLeftover(ctx context.Context, dir string) (string, error) {
	n, err := readRecord(dir)
	if n.Cluster == "" {
		return "", err
	}
	return n.Cluster, n.remove(ctx)
}

func (n node) exec(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	args := []string{"exec", "--privileged"}
	if stdin != nil {
		args = append(args, "--interactive")
	}
	return n.Engine.run(ctx, stdin, stdout, append(append(args, n.container()), command...)...)
}

func (n node) writeFile(ctx context.Context, path string, content io.Reader) error {
	return n.exec(ctx, content, nil, "sh", "-c", `mkdir -p "${1%/*}" && cat >"$1"`, "write", path)
}

// remove deletes the container and its volume, and the record once they are gone.
func (n node) remove(ctx context.Context) error {
	err := n.removeContainer(ctx)
	// A second Ctrl-C reaches the engine's client too, and ends it.
	for retries := 2; err != nil && retries > 0 && ctx.Err() == nil; retries-- {
		err = n.removeContainer(ctx)
	}
	if err != nil {
		return fmt.Errorf("removing the kind cluster %s: %w", n.Cluster, err)
	}
	return os.Remove(filepath.Join(n.dir, recordName))
}

func (n node) removeContainer(ctx context.Context) error {
	// Podman would wait ten seconds for the node to shut down in good order.
	_ = n.Engine.run(ctx, nil, nil, "kill", n.container())
	if err := n.Engine.run(ctx, nil, nil, "rm", "--force", "--volumes", n.container()); err != nil {
		left, listErr := n.Engine.output(ctx, "ps", "--all", "--quiet", "--filter", "name="+n.container())
		if left != "" || listErr != nil {
			return err
		}
	}
	if n.Engine != Podman {
		return nil
	}
	// On Podman, kind makes the volume apart from the container, and before it.
	volumes, err := n.Engine.output(ctx, "volume", "ls", "--quiet", "--filter", "label="+n.container())
	if err != nil || volumes == "" {
		return err
	}
	return n.Engine.run(ctx, nil, nil, append([]string{"volume", "rm", "--force"}, strings.Fields(volumes)...)...)
}

// HasLeftover reports whether the cluster of the run with this folder may still exist.
func HasLeftover(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, recordName))
	return err == nil
}
