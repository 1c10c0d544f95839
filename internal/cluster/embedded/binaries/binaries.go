// Package binaries finds the Kubernetes programs of the embedded cluster, or
// brings them into the user's cache.
package binaries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The programs, by their file names.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubectl           = "kubectl"
)

// OfficialReleases is where the Kubernetes project publishes its programs.
const OfficialReleases = "https://dl.k8s.io/release"

const oldestMinor = 29

var (
	programs      = []string{APIServer, ControllerManager, Scheduler, Kubectl}
	versionFormat = regexp.MustCompile(`^1\.(\d+)(\.\d+(-[a-z]+\.\d+)?)?$`)
)

// Cache is a folder of Kubernetes releases that concurrent runs may share.
type Cache struct {
	Dir string
	// Releases is the address of a server laid out like OfficialReleases.
	Releases string
	// Notices is told about what takes time.
	Notices io.Writer
}

// CheckVersion refuses what is not a supported version, such as 1.34 or 1.34.3.
func CheckVersion(version string) error {
	parts := versionFormat.FindStringSubmatch(version)
	if parts == nil {
		return fmt.Errorf("%q is not a Kubernetes version such as 1.34.3", version)
	}
	if minor, err := strconv.Atoi(parts[1]); err != nil || minor < oldestMinor {
		return fmt.Errorf("the embedded cluster runs Kubernetes 1.%d and later, not %s; use --cluster kind", oldestMinor, version)
	}
	return nil
}

// CheckDir says which program a folder lacks.
func CheckDir(dir string) error {
	for _, name := range programs {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			return fmt.Errorf("%s has no program %s; it needs %s", dir, name, strings.Join(programs, ", "))
		}
	}
	return nil
}

// Get returns a folder with the programs of a version. The first call installs
// them through micromamba, if that is on PATH and has them, or downloads them.
func (c Cache) Get(ctx context.Context, version string) (string, error) {
	if err := CheckVersion(version); err != nil {
		return "", err
	}
	dir := filepath.Join(c.Dir, version+"-"+runtime.GOARCH)
	if CheckDir(dir) == nil {
		return dir, nil
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return "", fmt.Errorf("make the cache (XDG_CACHE_HOME moves it): %w", err)
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Close() }()
	if CheckDir(dir) == nil {
		return dir, nil
	}

	// Under the lock, a fixed name lets us clear away what a killed run left.
	staging := dir + ".partial"
	if err := errors.Join(os.RemoveAll(staging), os.RemoveAll(dir), os.Mkdir(staging, 0o755)); err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := c.fetch(ctx, version, staging); err != nil {
		return "", fmt.Errorf("get Kubernetes %s: %w", version, err)
	}
	for _, name := range programs {
		// Root's sandboxes run them as another user, whatever the umask.
		if err := os.Chmod(filepath.Join(staging, name), 0o755); err != nil {
			return "", err
		}
	}
	return dir, os.Rename(staging, dir)
}

func (c Cache) fetch(ctx context.Context, version, dir string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return c.download(ctx, version, dir)
	}
	_, _ = fmt.Fprintf(c.Notices, "Installing Kubernetes %s from conda-forge, once.\n", version)
	condaErr := install(ctx, micromamba, version, dir)
	if condaErr == nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), condaErr)
	}
	// conda-forge has only some patch releases.
	if err := c.download(ctx, version, dir); err != nil {
		return errors.Join(err, condaErr)
	}
	return nil
}

func install(ctx context.Context, micromamba, version, dir string) error {
	prefix := filepath.Join(dir, "conda")
	defer func() { _ = os.RemoveAll(prefix) }()
	cmd := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels",
		"--channel", "conda-forge", "kubernetes-server="+version, "kubernetes-client="+version)
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, strings.TrimSpace(string(output)))
	}
	for _, name := range programs {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
