package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/child"
)

// Program installs with a Helm 3 or Helm 4 program.
type Program struct {
	Path    string
	Version string
	// Dir is where each call keeps its files for as long as it runs.
	Dir string
}

var helmVersion = regexp.MustCompile(`(?m)^v([34]\.\d+\.\d+)`)

// FindProgram checks that path is a Helm program, and asks for its version.
func FindProgram(path string) (*Program, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, path, "version", "--short").Output()
	if err != nil {
		return nil, fmt.Errorf("--helm-binary %s: %w", path, err)
	}
	m := helmVersion.FindSubmatch(output)
	if m == nil {
		return nil, fmt.Errorf("--helm-binary %s: not Helm 3 or 4: its version is %q", path, bytes.TrimSpace(output))
	}
	return &Program{Path: path, Version: string(m[1])}, nil
}

// Install implements Installer.
func (p *Program) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	return p.deploy(ctx, t, "install", "--replace="+strconv.FormatBool(t.Uninstall.KeepHistory))
}

// Upgrade implements Installer.
func (p *Program) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	return p.deploy(ctx, t, "upgrade", "--reset-values")
}

func (p *Program) deploy(ctx context.Context, t Target, command, flag string) (*manifest.Set, error) {
	err := p.run(ctx, t, func(dir string) ([]string, error) {
		archive, err := t.Save(dir)
		if err != nil {
			return nil, err
		}
		values, err := yaml.Marshal(t.Values)
		if err != nil {
			return nil, err
		}
		file := filepath.Join(dir, "values.yaml")
		args := slices.Concat([]string{command, t.Release.Release, archive, flag, "--values", file},
			flagIf(!t.Install.NoWait, "--wait"), flagIf(t.Install.NoHooks, "--no-hooks"))
		for _, set := range scenariofile.IntegerSets(t.Values) {
			args = append(args, "--set", set)
		}
		return args, os.WriteFile(file, values, 0o600)
	})
	return readBack(ctx, t, err)
}

// Rollback implements Rollbacker.
func (p *Program) Rollback(ctx context.Context, t Target) error {
	return p.run(ctx, t, func(string) ([]string, error) {
		return slices.Concat([]string{"rollback", t.Release.Release},
			flagIf(!t.Install.NoWait, "--wait"), flagIf(t.Install.NoHooks, "--no-hooks")), nil
	})
}

// Uninstall implements Installer.
func (p *Program) Uninstall(ctx context.Context, t Target) error {
	if exists, err := isStored(ctx, t); !exists {
		return err // an install may fail before there is a release
	}
	return p.run(ctx, t, func(string) ([]string, error) {
		return slices.Concat([]string{"uninstall", t.Release.Release},
			flagIf(t.Uninstall.Wait, "--wait"), flagIf(t.Uninstall.NoHooks, "--no-hooks"),
			flagIf(t.Uninstall.KeepHistory, "--keep-history"), flagIf(t.cascade() != "background", "--cascade="+t.cascade())), nil
	})
}

// flagIf returns the flag as a list of arguments, or no arguments.
func flagIf(condition bool, flag string) []string {
	if condition {
		return []string{flag}
	}
	return nil
}

// run runs Helm with the arguments that prepare returns for a fresh folder.
func (p *Program) run(ctx context.Context, t Target, prepare func(dir string) ([]string, error)) (err error) {
	dir, err := os.MkdirTemp(p.Dir, "helm")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	args, err := prepare(dir)
	if err != nil {
		return err
	}
	config := filepath.Join(dir, "kubeconfig")
	if err := clientcmd.WriteToFile(*kubeconfig(t), config); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, p.Path, append(args, "--namespace", t.Namespace, "--timeout", t.Timeout.String())...)
	// HELM_KUBEAPISERVER and its like would send Helm to the user's own cluster.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_KUBE") || strings.HasPrefix(variable, "HELM_DRIVER")
	})
	cmd.Env = append(cmd.Env, "KUBECONFIG="+config, "KUBECACHEDIR="+filepath.Join(dir, "cache"), "HELM_DEBUG=false")
	var stderr bytes.Buffer
	cmd.Stderr = io.MultiWriter(&stderr, t.Debug)
	// Helm gets SIGINT and not SIGKILL, so that it marks its release as failed.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 2 * time.Second
	switch err := child.Run(cmd); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		if _, message, ok := strings.Cut("\n"+stderr.String(), "\nError: "); ok {
			return errors.New(strings.TrimSpace(message))
		}
		return fmt.Errorf("%s: %w: %s", p.Path, err, bytes.TrimSpace(stderr.Bytes()))
	}
}
