package process

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	_ "github.com/lifecycle/lifecycle/internal/cli" // so that a change to the program voids go test's cached result
)

const (
	// exitPatience is below Helm's timeout, so that a run which ignores a signal fails the test.
	exitPatience = 3 * time.Minute
	// stepPatience is above kind's own limit on its start, which has the better message.
	stepPatience = 7 * time.Minute
)

var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "process-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program = filepath.Join(dir, "lifecycle")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "../../cmd/lifecycle").CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a temporary folder that the runs of one test share, as those of one user do.
type machine struct {
	t    *testing.T
	temp string
	// env adds to the environment, and wrapper is a command that runs the program.
	env, wrapper []string
}

func newMachine(t *testing.T) machine {
	m := machine{t: t, temp: t.TempDir()}
	t.Cleanup(func() { m.clean() })
	return m
}

func (m machine) command(args ...string) *exec.Cmd {
	line := slices.Concat(m.wrapper, []string{program}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "LIFECYCLE_") || strings.HasPrefix(variable, "GITHUB_")
	})
	cmd.Env = slices.Concat(cmd.Env, []string{"TMPDIR=" + m.temp, "LIFECYCLE_VARIANTS=false"}, m.env)
	return cmd
}

func (m machine) clean() string {
	m.t.Helper()
	out, err := m.command("clean").CombinedOutput()
	if err != nil {
		m.t.Errorf("clean: %v\n%s", err, out)
	}
	return string(out)
}

func (m machine) files() []string {
	files, err := filepath.Glob(filepath.Join(m.temp, "*"))
	check(m.t, err)
	return files
}

func (m machine) assertNoFiles() {
	m.t.Helper()
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	check(m.t, err)
	if len(m.files()) > 0 || strings.Contains(string(mounts), m.temp) {
		m.t.Errorf("files or mounts are left: %v", m.files())
	}
}

// run is a "lifecycle run" in the background, in a process group of its own as a shell gives it.
type run struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr string
	ended          chan struct{}
}

func (m machine) start(cluster string, args ...string) *run {
	return m.startFile("testdata/scenario.yaml", cluster, args...)
}

func (m machine) startFile(file, cluster string, args ...string) *run {
	common := []string{"run", file, "--cluster", cluster, "--pull=never", "--format=json", "--parallel=1"}
	logs := m.t.TempDir()
	r := &run{
		t:      m.t,
		cmd:    m.command(append(common, args...)...),
		stdout: filepath.Join(logs, "stdout"),
		stderr: filepath.Join(logs, "stderr"),
		ended:  make(chan struct{}),
	}
	stdout, err := os.Create(r.stdout)
	check(m.t, err)
	stderr, err := os.Create(r.stderr)
	check(m.t, err)
	r.cmd.Stdout, r.cmd.Stderr = stdout, stderr
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(m.t, r.cmd.Start())
	check(m.t, stdout.Close())
	check(m.t, stderr.Close())
	go func() {
		_ = r.cmd.Wait() // the status is read from ProcessState
		close(r.ended)
	}()
	m.t.Cleanup(func() {
		_ = r.cmd.Process.Kill()
		<-r.ended
		if m.t.Failed() {
			m.t.Logf("%s\n%s%s", r.cmd, read(r.stderr), read(r.stdout))
		}
	})
	return r
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, stepPatience, true,
		func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

// waitFor waits for a line of progress, or for a process below the run, that contains text.
func (r *run) waitFor(text string) {
	r.t.Helper()
	waitUntil(r.t, "there is "+text, func() bool {
		select {
		case <-r.ended:
			r.t.Fatalf("the run ended before %q", text)
		default:
		}
		return strings.Contains(read(r.stderr), text) ||
			slices.ContainsFunc(r.descendants(), func(p process) bool { return strings.Contains(p.command(), text) })
	})
}

// signal sends SIGINT to the whole group, as a terminal does, and any other to the program alone.
// It returns the processes that the run had then.
func (r *run) signal(signal syscall.Signal) []process {
	below, pid := r.descendants(), r.cmd.Process.Pid
	if signal == syscall.SIGINT {
		pid = -pid
	}
	check(r.t, syscall.Kill(pid, signal))
	return below
}

func (r *run) assertStatus(want int) {
	r.t.Helper()
	since := time.Now()
	select {
	case <-r.ended:
	case <-time.After(exitPatience):
		r.t.Fatal("the run does not end")
	}
	r.t.Logf("ended after %.1fs", time.Since(since).Seconds())
	if got := r.cmd.ProcessState.ExitCode(); got != want {
		r.t.Errorf("exit status %d, want %d", got, want)
	}
}

func (r *run) assertSaid(text string) {
	r.t.Helper()
	if !strings.Contains(read(r.stderr), text) {
		r.t.Errorf("the run did not say %q", text)
	}
}

// assertVerdicts compares each case's verdict in the report.
func (r *run) assertVerdicts(want map[string]string) {
	r.t.Helper()
	var report struct {
		Scenarios []struct{ Name, Verdict string }
	}
	check(r.t, json.Unmarshal([]byte(read(r.stdout)), &report))
	verdicts := map[string]string{}
	for _, s := range report.Scenarios {
		verdicts[filepath.Base(s.Name)] = s.Verdict
	}
	if !maps.Equal(verdicts, want) {
		r.t.Errorf("verdicts: %v, want %v", verdicts, want)
	}
}

// process is told from a later one with its ID by its start time.
type process struct {
	pid, parent int
	started     string
}

func findProcess(pid int) (p process, alive bool) {
	stat := read(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) < 20 || fields[0] == "Z" {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	return process{pid: pid, parent: parent, started: fields[19]}, true
}

func (p process) alive() bool {
	now, alive := findProcess(p.pid)
	return alive && now.started == p.started
}

func (p process) command() string {
	return strings.ReplaceAll(read(fmt.Sprintf("/proc/%d/cmdline", p.pid)), "\x00", " ")
}

func (r *run) descendants() []process {
	entries, err := os.ReadDir("/proc")
	check(r.t, err)
	children := map[int][]process{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := findProcess(pid); alive {
				children[p.parent] = append(children[p.parent], p)
			}
		}
	}
	found := children[r.cmd.Process.Pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

func assertEnded(t *testing.T, processes []process) {
	t.Helper()
	if len(processes) == 0 {
		t.Error("the run had no process, so the test shows nothing")
	}
	for _, p := range processes {
		if p.alive() {
			t.Errorf("still running: %d %s", p.pid, p.command())
		}
	}
}
