// Package binaries finds the Kubernetes programs of the embedded cluster, or
// brings them into the user's cache.
package binaries

import (
	"cmp"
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

	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/sys/child"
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

// CacheIn returns the official releases' part of the cache whose folder is dir.
func CacheIn(dir string, notices io.Writer) Cache {
	return Cache{Dir: filepath.Join(dir, cache.Kubernetes), Releases: OfficialReleases, Notices: notices}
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
	dir := c.Entry(version)
	err := cache.Ensure(ctx, dir, CheckDir, func(partial string) error {
		err := c.fetch(ctx, version, partial)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%w\n%s", err, c.offer(ctx))
		}
		for _, name := range programs {
			// Root's sandboxes run them as another user, whatever the umask.
			err = cmp.Or(err, os.Chmod(filepath.Join(partial, name), 0o755))
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("get Kubernetes %s: %w", version, err)
	}
	return dir, nil
}

// Entry returns the folder that a version is in, once Get has brought it.
func (c Cache) Entry(version string) string { return filepath.Join(c.Dir, version+"-"+runtime.GOARCH) }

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
	// micromamba fails unless it can write under HOME, wherever its prefix is.
	if home := os.Getenv("HOME"); cache.EnsureWritable(home) != nil {
		standIn := filepath.Join(dir, "home")
		defer func() { _ = os.RemoveAll(standIn) }()
		if err := os.Mkdir(standIn, 0o700); err != nil {
			return err
		}
		for _, settings := range []string{".condarc", ".mambarc"} {
			_ = os.Symlink(filepath.Join(home, settings), filepath.Join(standIn, settings)) // it does without them
		}
		cmd.Env = append(os.Environ(), "HOME="+standIn, "XDG_CACHE_HOME="+standIn)
	}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	if err := child.Run(cmd); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, strings.TrimSpace(output.String()))
	}
	for _, name := range programs {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
