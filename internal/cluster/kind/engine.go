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
	"syscall"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
)

// Engine is a container engine. Its value is the name of its command-line program.
type Engine string

// These are the engines that can run a node.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

// engineTimeout limits a simple query to the engine.
const engineTimeout = 20 * time.Second

// FindEngine returns Docker if it answers, and otherwise Podman. If KIND_EXPERIMENTAL_PROVIDER names one, it tries only
// that. It does not use kind's own detection, which takes Docker whenever its client is installed, even without a
// daemon.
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

// ping returns an error unless the engine is installed and can list containers.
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

// NeedsCgroupV2 is the first Kubernetes version whose kubelet does not start on cgroup v1.
const NeedsCgroupV2 = "1.35"

// HasCgroupV1 reports whether the engine's containers run on cgroup v1. It asks the engine, because the engine may run in a
// virtual machine with a kernel of its own.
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

// provider returns kind's client for this engine.
func (e Engine) provider(options ...kindcluster.ProviderOption) *kindcluster.Provider {
	if e == Podman {
		return kindcluster.NewProvider(append(options, kindcluster.ProviderWithPodman())...)
	}
	return kindcluster.NewProvider(append(options, kindcluster.ProviderWithDocker())...)
}

// engineError is the last line that a failed command of the engine wrote to standard error.
type engineError string

func (e engineError) Error() string { return string(e) }

// isOutOfSpace reports whether a command of the engine failed because a disk is full.
func isOutOfSpace(err error) bool {
	if message, ok := errors.AsType[engineError](err); ok {
		return strings.Contains(string(message), "no space left")
	}
	return errors.Is(err, syscall.ENOSPC)
}

// run runs the engine's program with the arguments. stdin and stdout may be nil.
func (e Engine) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if message := lastLines(stderr.String(), 1); message != "" {
		err = engineError(message)
	}
	return fmt.Errorf("%s %s: %w", e, args[0], err)
}

// output is like run, and returns the standard output without surrounding white space.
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
