package embedded_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
)

// parentDirVariable makes the test binary start a cluster in that folder, with
// a pod running in it. It keeps the cluster and exits when its input ends.
const parentDirVariable = "LIFECYCLE_TEST_PARENT_DIR"

func actAsParent(dir string) {
	err := func() error {
		c, err := start(cluster.Options{Dir: dir, PullNever: true, Keep: true, Notices: os.Stdout})
		if err != nil {
			return err
		}
		pod := script("sleeper", "exec sleep 1000")
		pod.Namespace = corev1.NamespaceDefault
		if err := c.objects.Create(context.Background(), pod); err != nil {
			return err
		}
		fmt.Println("started")
		_, err = io.Copy(io.Discard, os.Stdin)
		return errors.Join(err, c.Close())
	}()
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

type parent struct {
	*exec.Cmd
	dir    string
	input  io.Closer
	output *bufio.Reader
	// processes are those of its cluster.
	processes map[string]int
}

func startParent(t *testing.T) parent {
	p := parent{Cmd: exec.Command(os.Args[0]), dir: t.TempDir()}
	p.Env = append(os.Environ(), parentDirVariable+"="+p.dir)
	input, err := p.StdinPipe()
	check(t, err)
	output, err := p.StdoutPipe()
	check(t, err)
	check(t, p.Start())
	t.Cleanup(func() {
		_ = p.Process.Kill()
		check(t, embedded.RemoveLeftover(p.dir))
	})
	p.input, p.output = input, bufio.NewReader(output)
	for line := ""; line != "started\n"; {
		last := line
		if line, err = p.output.ReadString('\n'); err != nil {
			t.Fatalf("the parent ended with %q", last)
		}
	}
	eventually(t, "the pod", func() error {
		if p.processes = clusterProcesses(t, p.Process.Pid, p.dir); p.processes["sleep"] == 0 {
			return fmt.Errorf("the processes are %v", p.processes)
		}
		return nil
	})
	return p
}

const supervisor = "lifecycle-embedded-cluster"

// clusterProcesses returns, by name, the supervisor that parent started in dir, and its children.
func clusterProcesses(t *testing.T, parent int, dir string) map[string]int {
	children := func(pid int) map[int][]string {
		files, err := filepath.Glob("/proc/[0-9]*/status")
		check(t, err)
		found := map[int][]string{}
		for _, file := range files {
			if status, _ := os.ReadFile(file); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
				child, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				args, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
				found[child] = strings.Split(string(args), "\x00")
			}
		}
		return found
	}
	all := map[string]int{}
	for pid, args := range children(parent) {
		if args[0] == supervisor && filepath.Dir(args[1]) == dir {
			all[supervisor] = pid
			for pid, args := range children(pid) {
				all[filepath.Base(args[0])] = pid
			}
		}
	}
	return all
}

func survivors(processes map[string]int) error {
	for name, pid := range processes {
		// An orphan stays a zombie where nothing reaps it, as in some containers.
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err == nil && !strings.Contains(string(status), "(zombie)") {
			return fmt.Errorf("%s survives", name)
		}
	}
	return nil
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	check(t, err)
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil || strings.Contains(string(mounts), dir) {
		t.Errorf("left behind: %v, %v, or a mount", entries, err)
	}
}

func TestNoProcessSurvivesItsParent(t *testing.T) {
	t.Parallel()
	p := startParent(t)
	check(t, p.Process.Kill())
	_ = p.Wait()
	eventually(t, "the cluster to end", func() error { return survivors(p.processes) })
}

func TestKeptClusterLastsUntilRemoved(t *testing.T) {
	t.Parallel()
	p := startParent(t)
	check(t, p.input.Close())
	notice, err := io.ReadAll(p.output)
	check(t, errors.Join(err, p.Wait()))
	path := regexp.MustCompile(`KUBECONFIG="(.*)"`).FindSubmatch(notice)
	if path == nil {
		t.Fatalf("the notice is %q", notice)
	}
	config, err := clientcmd.BuildConfigFromFlags("", string(path[1]))
	check(t, err)
	kept := space{T: t, testCluster: &testCluster{Interface: kubernetes.NewForConfigOrDie(config)}, name: corev1.NamespaceDefault}
	kept.await("sleeper", ready)

	// etcd has a socket in the supervisor's own mounts, and no port: the one port is the API server's.
	if inside, err := filepath.Glob(filepath.Join(p.dir, "*", "memory", "*")); len(inside) > 0 || err != nil {
		t.Errorf("the cluster's private files are visible: %v, %v", inside, err)
	}
	if ports := hostListeners(t, p.processes[supervisor]); ports != 1 {
		t.Errorf("the supervisor listens on %d of the host's ports, want 1", ports)
	}

	check(t, embedded.RemoveLeftover(p.dir))
	eventually(t, "the cluster to end", func() error { return survivors(p.processes) })
	wantEmpty(t, p.dir)
}

// hostListeners counts a process's listening TCP sockets in our own network.
func hostListeners(t *testing.T, pid int) (count int) {
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	check(t, err)
	own := map[string]bool{}
	for _, file := range files {
		target, _ := os.Readlink(file)
		own[target] = true
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); f[3] == "0A" && own["socket:["+f[9]+"]"] {
				count++
			}
		}
	}
	return count
}

func TestDeadAPIServerFailsTheAuditLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c, err := start(cluster.Options{Dir: dir, PullNever: true})
	check(t, err)
	defer func() { check(t, c.Close()) }()
	audit, err := c.Audit(t.Context())
	check(t, err)
	defer func() { _ = audit.Close() }()
	pid := clusterProcesses(t, os.Getpid(), dir)["kube-apiserver"]
	if pid == 0 {
		t.Fatal("found no API server")
	}
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	n, err := io.Copy(io.Discard, audit)
	if n == 0 || err == nil || !strings.Contains(err.Error(), "kube-apiserver exited with status 137") {
		t.Errorf("read %d bytes and then %v", n, err)
	}
}

func TestFailedStartLeavesNothing(t *testing.T) {
	t.Parallel()
	broken := t.TempDir()
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		check(t, os.WriteFile(filepath.Join(broken, name), []byte("not a program"), 0o755))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, c := range map[string]struct {
		ctx     context.Context
		options cluster.Options
	}{
		"has no executable file kube-apiserver": {t.Context(), cluster.Options{BinaryDir: t.TempDir()}},
		filepath.Join(broken, "kube-"):          {t.Context(), cluster.Options{BinaryDir: broken}},
		"runs Kubernetes 1.29 and":              {t.Context(), cluster.Options{Version: "1.28.9"}},
		"context canceled":                      {cancelled, cluster.Options{}},
	} {
		o := c.options
		o.Dir, o.Notices, o.Debug = t.TempDir(), io.Discard, io.Discard
		if _, err := embedded.Start(c.ctx, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left := clusterProcesses(t, os.Getpid(), o.Dir); len(left) > 0 {
			t.Errorf("still running: %v", left)
		}
		wantEmpty(t, o.Dir)
	}
}
