// Package binaries provides the Kubernetes programs that the embedded cluster
// runs. It fetches each version once, into the user's cache.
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

	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/sys/download"
)

// These are the file names of the programs.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubectl           = "kubectl"
)

// OfficialReleases is where the Kubernetes project publishes its programs.
const OfficialReleases = "https://dl.k8s.io/release"

// oldestMinor is the minor number of the oldest Kubernetes that the embedded cluster supports.
const oldestMinor = 29

var (
	programs      = []string{APIServer, ControllerManager, Scheduler, Kubectl}
	versionFormat = regexp.MustCompile(`^1\.(\d+)(\.\d+(-[a-z]+\.\d+)?)?$`)
)

// Cache is a folder with the programs of several Kubernetes versions. Concurrent runs may share it.
type Cache struct {
	Dir string
	// ReleasesURL is the address of a server with the same layout as OfficialReleases.
	ReleasesURL string
	// Notices receives messages for the user about a fetch and its progress.
	Notices io.Writer
}

// CacheIn returns the Cache of official releases inside dir, which is the folder that cache.Dir returns.
func CacheIn(dir string, notices io.Writer) Cache {
	return Cache{Dir: filepath.Join(dir, cache.Kubernetes), ReleasesURL: OfficialReleases, Notices: notices}
}

// CheckVersion returns an error unless the embedded cluster supports the version, which is written like 1.34 or 1.34.3.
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

// CheckDir returns an error unless dir has all the programs, as executable files.
func CheckDir(dir string) error {
	for _, name := range programs {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			return fmt.Errorf("%s has no executable file %s; it needs %s", dir, name, strings.Join(programs, ", "))
		}
	}
	return nil
}

// Get returns the cache's folder with the programs of a version, and fetches them first if they are not there.
func (c Cache) Get(ctx context.Context, version string) (string, error) {
	if err := CheckVersion(version); err != nil {
		return "", err
	}
	dir := c.Entry(version)
	err := cache.Ensure(ctx, dir, CheckDir, func(partial string) error {
		if err := c.fetch(ctx, version, partial); err != nil {
			if ctx.Err() != nil {
				return err
			}
			return fmt.Errorf("%w\n%s", err, fetchAdvice)
		}
		return makeExecutable(partial)
	})
	if err != nil {
		return "", fmt.Errorf("get Kubernetes %s: %w", version, err)
	}
	return dir, nil
}

// fetchAdvice is appended to the error when the programs of a version cannot be fetched.
const fetchAdvice = "Get the programs with a run that has a network, choose another --kubernetes-version, " +
	"or pass their folder as --kubernetes-binaries."

// Entry returns the folder in which Get keeps the programs of a version. The folder need not exist.
func (c Cache) Entry(version string) string { return filepath.Join(c.Dir, version+"-"+runtime.GOARCH) }

// fetch puts the programs of a version into dir. It tries conda-forge if micromamba is on PATH, and then the release server.
func (c Cache) fetch(ctx context.Context, version, dir string) error {
	if download.Offline() {
		return download.ErrOffline
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return c.download(ctx, version, dir)
	}
	_, _ = fmt.Fprintf(c.Notices, "Installing Kubernetes %s from conda-forge. Later runs take it from the cache.\n", version)
	condaErr := installFromCondaForge(ctx, micromamba, version, dir)
	if condaErr == nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), condaErr)
	}
	// conda-forge has only some patch releases.
	if err := c.download(ctx, version, dir); err != nil {
		return errors.Join(err, condaErr)
	}
	return nil
}

// makeExecutable lets every user run the programs in dir, whatever the umask.
// When root starts the cluster, its sandboxes run them as another user.
func makeExecutable(dir string) error {
	for _, name := range programs {
		if err := os.Chmod(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	return nil
}
