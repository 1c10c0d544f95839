package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
)

const full = "no space left on device"

// withDisk gives the machine's runs a file system of a size at dir. It lasts
// for one run; left returns the files that were on it then.
func (m *machine) withDisk(dir, size string) (left func() []string) {
	listing := filepath.Join(m.t.TempDir(), "listing")
	m.wrapper = []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `
		dir=$1 listing=$3
		mount -t tmpfs -o "size=$2" disk "$dir" || exit 99
		shift 3
		"$@"
		status=$?
		find "$dir" -type f ! -name '*.lock' >"$listing"
		exit $status`, "sh", dir, size, listing}
	return func() []string {
		text, err := os.ReadFile(listing)
		check(m.t, err)
		return strings.Fields(string(text))
	}
}

func (r *run) assertFull(left []string, output string) {
	r.t.Helper()
	if !strings.Contains(read(output), full) || len(left) > 0 {
		r.t.Errorf("want %q and no files, got %q", full, left)
	}
}

func TestFullOutputFolder(t *testing.T) {
	m, disk := newMachine(t), t.TempDir()
	left := m.withDisk(disk, "16k")
	r := m.start("embedded", "--scenario=*/finishes", "--output", filepath.Join(disk, "reports"))
	r.assertStatus(2)
	r.assertFull(left(), r.stderr)
	r.assertVerdicts(map[string]string{"finishes": "pass"})
}

func TestFullTemporaryFolder(t *testing.T) {
	for name, c := range map[string]struct {
		size string
		args []string
	}{
		"while the cluster starts": {"64k", []string{"--scenario=*/finishes"}},
		"while a hook runs":        {"16m", []string{"--scenario=*/hangs-in-uninstall", `--set=command={bash,-c,yes | head -c 20M}`}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			left := m.withDisk(m.temp, c.size)
			r := m.start("embedded", c.args...)
			r.assertStatus(3)
			r.assertFull(left(), r.stdout)
		})
	}
}

// The toolbox cannot be built, which is not the fault of the hook that needs it.
func TestFullCache(t *testing.T) {
	usual, err := cache.Dir()
	check(t, err)
	releases := binaries.CacheIn(usual, t.Output())
	programs, err := releases.Get(t.Context(), cluster.DefaultVersion)
	check(t, err)

	m, disk := newMachine(t), t.TempDir()
	m.env = []string{"XDG_CACHE_HOME=" + disk}
	left := m.withDisk(disk, "1m")
	r := m.start("embedded", "--scenario=*/hangs-in-uninstall", "--kubernetes-binaries", programs)
	r.assertStatus(3)
	r.assertFull(left(), r.stdout)
}

func TestWithoutAHome(t *testing.T) {
	usual, err := cache.Dir()
	check(t, err)
	programs, err := binaries.CacheIn(usual, t.Output()).Get(t.Context(), cluster.DefaultVersion)
	check(t, err)
	for name, c := range map[string]struct{ env, wrapper, args []string }{
		"absent": {env: []string{"HOME=", "XDG_CACHE_HOME="}, args: []string{"--kubernetes-binaries", programs}},
		"read-only": {wrapper: []string{"unshare", "--map-root-user", "--mount", "sh", "-c",
			`mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"`, usual}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.env, m.wrapper = c.env, c.wrapper
			r := m.start("embedded", append(c.args, "--scenario=*/hangs-in-uninstall", "--set=command={bash,-c,date}")...)
			r.assertStatus(0)
			if !strings.Contains(read(r.stderr), "set XDG_CACHE_HOME") {
				t.Error("the notice is missing")
			}
			m.assertNoFiles()
		})
	}
}
