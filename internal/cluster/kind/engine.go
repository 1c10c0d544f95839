package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
)

// Engine is a container engine, named by its program.
type Engine string

// The engines that can run a node.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

const engineTimeout = 20 * time.Second

// FindEngine returns the first engine that answers, or the one that
// KIND_EXPERIMENTAL_PROVIDER names. kind's own detection takes Docker whenever
// its client is installed, even with no daemon.
func FindEngine(ctx context.Context) (Engine, error) {
	engines := []Engine{Docker, Podman}
	switch chosen := Engine(os.Getenv("KIND_EXPERIMENTAL_PROVIDER")); chosen {
	case "":
	case Docker, Podman:
		engines = []Engine{chosen}
	default:
		return "", fmt.Errorf("KIND_EXPERIMENTAL_PROVIDER is %q, and only docker and podman are supported", chosen)
	}
	var reasons []string
	for _, engine := range engines {
		err := engine.ping(ctx)
		if err == nil {
			return engine, nil
		}
		reasons = append(reasons, err.Error())
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return "", fmt.Errorf("no container engine answers (%s)", strings.Join(reasons, "; "))
}

func (e Engine) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	version, err := e.output(ctx, "--version")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not installed", e)
	case e == Docker && strings.HasPrefix(version, string(Podman)):
		return errors.New("docker is an alias of podman")
	}
	_, err = e.output(ctx, "ps", "--quiet")
	return err
}

// NeedsCgroupV2 is the first Kubernetes whose kubelet does not start on cgroup v1.
const NeedsCgroupV2 = "1.35"

// HasCgroupV1 asks the engine, which may run in a virtual machine with a kernel of its own.
func (e Engine) HasCgroupV1(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	format := "{{.CgroupVersion}}"
	if e == Podman {
		format = "{{.Host.CgroupsVersion}}"
	}
	answer, _ := e.output(ctx, "info", "--format", format)
	return strings.TrimPrefix(answer, "v") == "1"
}

func (e Engine) provider(options ...kindcluster.ProviderOption) *kindcluster.Provider {
	if e == Podman {
		return kindcluster.NewProvider(append(options, kindcluster.ProviderWithPodman())...)
	}
	return kindcluster.NewProvider(append(options, kindcluster.ProviderWithDocker())...)
}

func (e Engine) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if message := lastLines(stderr.String(), 1); message != "" {
		err = errors.New(message)
	}
	return fmt.Errorf("%s %s: %w", e, args[0], err)
}

func (e Engine) output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := e.run(ctx, nil, &stdout, args...)
	return strings.TrimSpace(stdout.String()), err
}

func (e Engine) hasImage(ctx context.Context, image string) bool {
	return e.run(ctx, nil, nil, "image", "inspect", "--", image) == nil
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
