//go:build linux

package provide_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/doctor"
)

// The doctor predicts this package's choice, so it is tested with the same engines.
func TestDoctor(t *testing.T) {
	for name, c := range map[string]struct {
		engines map[string]string
		tempDir string
		ok      bool
		want    []string
	}{
		"no engine": {ok: true, want: []string{"kind: cannot run", "podman is not installed", "embedded: can run", "auto takes embedded"}},
		"a client with no daemon, and Podman": {
			engines: map[string]string{"docker": noDaemon, "podman": "exit 0"},
			ok:      true, want: []string{"podman answers", "has the node image docker.io/kindest/node:v1.34.3", "auto takes kind."},
		},
		"Podman under Docker's name": {
			engines: map[string]string{"docker": "echo podman version 5.0.0", "podman": noImages},
			ok:      true, want: []string{"podman answers", "the first run pulls", "else embedded"},
		},
		"no temporary folder": {tempDir: "absent", want: []string{"Set TMPDIR", "No throwaway cluster"}},
	} {
		t.Run(name, func(t *testing.T) {
			withEngines(t, c.engines)
			t.Setenv("TMPDIR", filepath.Join(t.TempDir(), c.tempDir))
			var out strings.Builder
			if ok := doctor.Run(t.Context(), &out); ok != c.ok {
				t.Errorf("ok = %v", ok)
			}
			contains(t, out.String(), c.want...)
		})
	}
}
