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

// recordFile is the name of the file in a run's folder that says which kind cluster the run has.
const recordFile = "kind.json"

// node identifies the only container of a kind cluster. It is written to recordFile before the container exists, so that
// a later run can remove the cluster if this one is killed.
type node struct {
	Engine  Engine `json:"engine"`
	Cluster string `json:"cluster"`
	// dir is the run's folder, which holds the record and the kubeconfig.
	dir string
}

func (n node) container() string  { return n.Cluster + "-control-plane" }
func (n node) kubeconfig() string { return filepath.Join(n.dir, "kubeconfig") }

func (n node) writeRecord() error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(n.dir, recordFile), data, 0o600)
}

// readRecord reads recordFile in a run's folder. It returns the zero node if the file is missing or incomplete, which
// means that the run ended before it created anything.
func readRecord(dir string) (node, error) {
	data, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return node{}, err
	}
	n := node{dir: dir}
	if err := json.Unmarshal(data, &n); err != nil {
		return node{}, nil
	}
	// The record decides which program is run and which container is deleted, so it must be one that we could have written.
	knownEngine := n.Engine == Docker || n.Engine == Podman
	if !knownEngine || !strings.HasPrefix(n.Cluster, namePrefix) {
		return node{}, nil
	}
	return n, nil
}

// RemoveLeftover deletes the kind cluster of the ended run whose folder is dir. It returns the cluster's name, or "" if
// the run had none.
func RemoveLeftover(ctx context.Context, dir string) (string, error) {
	n, err := readRecord(dir)
	if n.Cluster == "" {
		return "", err
	}
	return n.Cluster, n.remove(ctx)
}

// exec runs a command in the node. stdin and stdout may be nil.
func (n node) exec(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	args := []string{"exec", "--privileged"}
	if stdin != nil {
		args = append(args, "--interactive")
	}
	args = append(args, n.container())
	args = append(args, command...)
	return n.Engine.run(ctx, stdin, stdout, args...)
}

// writeFile writes a file in the node, and creates its folder.
func (n node) writeFile(ctx context.Context, path string, content io.Reader) error {
	return n.exec(ctx, content, nil, "sh", "-c", `mkdir -p "${1%/*}" && cat >"$1"`, "write", path)
}

// remove deletes the container and its volume. Once they are gone, it deletes recordFile too.
func (n node) remove(ctx context.Context) error {
	err := n.removeContainer(ctx)
	// The removal is retried, because a second Ctrl-C also reaches the engine's client and kills it.
	for retries := 2; err != nil && retries > 0 && ctx.Err() == nil; retries-- {
		err = n.removeContainer(ctx)
	}
	if err != nil {
		return fmt.Errorf("removing the kind cluster %s: %w", n.Cluster, err)
	}
	return os.Remove(filepath.Join(n.dir, recordFile))
}

func (n node) removeContainer(ctx context.Context) error {
	// Without the kill, Podman would wait ten seconds for the node to shut down cleanly.
	_ = n.Engine.run(ctx, nil, nil, "kill", n.container())
	if err := n.Engine.run(ctx, nil, nil, "rm", "--force", "--volumes", n.container()); err != nil {
		// The error does not matter if the container is gone, or never existed.
		left, listErr := n.Engine.output(ctx, "ps", "--all", "--quiet", "--filter", "name="+n.container())
		if left != "" || listErr != nil {
			return err
		}
	}
	if n.Engine != Podman {
		return nil
	}
	// On Podman, kind creates the volume separately and before the container, so it may exist without one.
	volumes, err := n.Engine.output(ctx, "volume", "ls", "--quiet", "--filter", "label="+n.container())
	if err != nil || volumes == "" {
		return err
	}
	return n.Engine.run(ctx, nil, nil, append([]string{"volume", "rm", "--force"}, strings.Fields(volumes)...)...)
}

// HasLeftover reports whether the run whose folder is dir may still have a kind cluster.
func HasLeftover(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, recordFile))
	return err == nil
}
