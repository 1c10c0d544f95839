package kind

import (
	"os"
	"path/filepath"
	"testing"
)

func TestDiskFull(t *testing.T) {
	for name, test := range map[string]struct {
		// engine is the script that answers for the engine's "exec stat".
		engine string
		want   bool
	}{
		"room":                   {"echo 1000000 4096 100 50", false},
		"few blocks":             {"echo 10 4096 100 50", true},
		"no inodes left":         {"echo 1000000 4096 100 0", true},
		"inodes are not counted": {"echo 1000000 4096 0 0", false},
		"no room to run stat":    {"echo 'write /tmp/x: no space left on device' >&2; exit 1", true},
		"another failure":        {"echo 'no such container' >&2; exit 1", false},
	} {
		program := filepath.Join(t.TempDir(), "engine")
		check(t, os.WriteFile(program, []byte("#!/bin/sh\n"+test.engine+"\n"), 0o755))
		c := &kindCluster{node: node{Engine: Engine(program), Cluster: "test"}}
		if got := c.DiskFull(t.Context()); got != test.want {
			t.Errorf("%s: DiskFull = %v", name, got)
		}
	}
}
