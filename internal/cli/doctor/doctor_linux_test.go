package doctor_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cli/doctor"
	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
)

// writePrograms writes shell scripts into dir, by name.
func writePrograms(t *testing.T, dir string, scripts map[string]string) {
	t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRun(t *testing.T) {
	const (
		noDaemon = `[ "$1" = --version ] || { echo "Cannot connect to the daemon" >&2; exit 1; }`
		noImages = `[ "$1" != image ]`
	)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	tar, err := exec.LookPath("tar")
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		// programs are all that is on PATH besides sh and tar.
		programs          map[string]string
		tempDir, cacheDir string
		cached, ok        bool
		want              []string
	}{
		"no engine": {ok: true, want: []string{
			"kind: cannot run", "podman is not installed",
			"embedded: can run", "the first run downloads Kubernetes", "auto takes embedded",
		}},
		"a client with no daemon, and Podman": {
			programs: map[string]string{"docker": noDaemon, "podman": "exit 0"},
			ok:       true,
			want: []string{
				"podman answers", "has the node image docker.io/kindest/node:v" + cluster.DefaultVersion, "auto takes kind.",
			},
		},
		"Podman under Docker's name": {
			programs: map[string]string{"docker": "echo podman version 5.0.0", "podman": noImages},
			ok:       true, want: []string{"podman answers", "the first run pulls", "else embedded"},
		},
		"cgroup v1": {
			programs: map[string]string{"docker": `[ "$1" != info ] || echo 1`},
			ok:       true, want: []string{"kind: can run", "cgroup v1, so only Kubernetes before 1.35"},
		},
		"micromamba":              {programs: map[string]string{"micromamba": ""}, ok: true, want: []string{"through micromamba"}},
		"Kubernetes in the cache": {cached: true, ok: true, want: []string{"Kubernetes " + cluster.DefaultVersion + " is in "}},
		"no cache": {
			cacheDir: os.DevNull, ok: true, want: []string{"embedded: can run", "they run in it", "set XDG_CACHE_HOME"},
		},
		"no temporary folder": {tempDir: "absent", want: []string{"Set TMPDIR", "No throwaway cluster"}},
	} {
		t.Run(name, func(t *testing.T) {
			path, cache := t.TempDir(), t.TempDir()
			writePrograms(t, path, test.programs)
			if err := errors.Join(os.Symlink(shell, filepath.Join(path, "sh")), os.Symlink(tar, filepath.Join(path, "tar"))); err != nil {
				t.Fatal(err)
			}
			if test.cached {
				writePrograms(t, binaries.CacheIn(filepath.Join(cache, "lifecycle"), nil).Entry(cluster.DefaultVersion),
					map[string]string{binaries.APIServer: "", binaries.ControllerManager: "", binaries.Scheduler: "", binaries.Kubectl: ""})
			}
			t.Setenv("PATH", path)
			t.Setenv("XDG_CACHE_HOME", cmp.Or(test.cacheDir, cache))
			t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "")
			t.Setenv("TMPDIR", filepath.Join(t.TempDir(), test.tempDir))
			var out strings.Builder
			if ok := doctor.Run(t.Context(), &out); ok != test.ok {
				t.Errorf("ok = %v", ok)
			}
			for _, want := range test.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("want %q in:\n%s", want, &out)
				}
			}
		})
	}
}
