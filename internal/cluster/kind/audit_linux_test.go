package kind

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// auditFolder rotates a log as the API server does, with the script that runs in the node reading it.
type auditFolder struct {
	t              *testing.T
	dir            string
	written, read  int
	script         *exec.Cmd
	input          io.Closer
	output         *bufio.Scanner
	scriptsMessage strings.Builder
}

func (f *auditFolder) current() string { return filepath.Join(f.dir, "audit.log") }

func (f *auditFolder) write() {
	file, err := os.OpenFile(f.current(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(f.t, err)
	_, err = fmt.Fprintln(file, f.written)
	check(f.t, err)
	check(f.t, file.Close())
	f.written++
}

func (f *auditFolder) rotate() (renamed string) {
	renamed = filepath.Join(f.dir, fmt.Sprintf("audit-%06d.log", f.written))
	check(f.t, os.Rename(f.current(), renamed))
	f.write()
	return renamed
}

func (f *auditFolder) follow() {
	f.script = exec.CommandContext(f.t.Context(), "bash", "-c", followAuditScript, "follow-audit", f.dir)
	f.script.Stderr = &f.scriptsMessage
	input, err := f.script.StdinPipe()
	check(f.t, err)
	output, err := f.script.StdoutPipe()
	check(f.t, err)
	check(f.t, f.script.Start())
	f.input, f.output = input, bufio.NewScanner(output)
}

func (f *auditFolder) catchUp() {
	for ; f.read < f.written; f.read++ {
		if !f.output.Scan() || f.output.Text() != fmt.Sprint(f.read) {
			f.t.Fatalf("line %d is %q", f.read, f.output.Text())
		}
	}
}

func TestAuditScriptFollowsRotations(t *testing.T) {
	f := &auditFolder{t: t, dir: t.TempDir()}
	f.write()
	f.rotate()
	f.follow()
	for rotations := range 4 {
		f.write()
		for range rotations {
			f.rotate()
		}
		f.catchUp()
	}
	check(t, f.input.Close())
	if f.output.Scan() {
		t.Errorf("an extra line: %q", f.output.Text())
	}
	check(t, f.script.Wait())
}

func TestAuditScriptFailsWhereLinesMayBeLost(t *testing.T) {
	for name, lose := range map[string]func(*auditFolder){
		"the log is removed": func(f *auditFolder) { check(f.t, os.Remove(f.current())) },
		"a rotated log is removed": func(f *auditFolder) {
			old := f.rotate()
			f.catchUp()
			check(f.t, os.Remove(old))
			f.rotate()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := &auditFolder{t: t, dir: t.TempDir()}
			f.write()
			f.follow()
			f.catchUp()
			lose(f)
			if err := f.script.Wait(); err == nil || !strings.Contains(f.scriptsMessage.String(), "has been removed") {
				t.Errorf("got %v: %s", err, &f.scriptsMessage)
			}
		})
	}
}
