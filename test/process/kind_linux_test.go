//go:build kind

package process

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// node is the container of a run's kind cluster.
type node struct {
	t               *testing.T
	Engine, Cluster string
}

// nextNode waits for a run to have a running node other than the known one.
func (m machine) nextNode(known node) node {
	n := node{t: m.t}
	waitUntil(m.t, "there is a new node", func() bool {
		for _, dir := range m.files() {
			err := json.Unmarshal([]byte(read(filepath.Join(dir, "kind.json"))), &n)
			if err == nil && n.Cluster != "" && n.Cluster != known.Cluster && n.running() {
				return true
			}
		}
		return false
	})
	return n
}

func (n node) lists(args ...string) bool {
	out, err := exec.Command(n.Engine, args...).Output()
	check(n.t, err)
	return len(out) > 0
}

func (n node) running() bool { return n.lists("ps", "--quiet", "--filter=name="+n.Cluster) }

func (n node) assertGone() {
	n.t.Helper()
	if n.lists("ps", "--all", "--quiet", "--filter=name="+n.Cluster) ||
		n.lists("volume", "ls", "--quiet", "--filter=label="+n.Cluster+"-control-plane") {
		n.t.Errorf("the container or volume of %s is left", n.Cluster)
	}
}

func TestKindKilledRunIsRemovedAndALiveOneSpared(t *testing.T) {
	m := newMachine(t)
	live := m.start("kind", "--scenario=*/finishes", "--scenario=*/hangs-in-uninstall")
	live.waitFor("hangs-in-uninstall: uninstall")
	liveNode := m.nextNode(node{})

	killed := m.start("kind", "--scenario=*/hangs-in-install")
	killedNode := m.nextNode(liveNode)
	killed.signal(syscall.SIGKILL)
	killed.assertStatus(-1)
	if out := m.clean(); !strings.Contains(out, killedNode.Cluster) {
		t.Errorf("clean does not name %s:\n%s", killedNode.Cluster, out)
	}
	killedNode.assertGone()
	if !liveNode.running() {
		t.Fatal("the live run's node has stopped")
	}

	processes := live.signal(syscall.SIGINT)
	live.assertStatus(130)
	assertEnded(t, processes)
	liveNode.assertGone()
	m.assertNoFiles()
	live.assertVerdicts(map[string]string{"finishes": "pass", "hangs-in-uninstall": "inconclusive"})
}

// The kubelet brings the API server back within seconds, which must not hide that it was gone.
func TestKindRestartedAPIServerCostsOneScenario(t *testing.T) {
	m := newMachine(t)
	r := m.start("kind", "--scenario=*/hangs-in-uninstall", "--scenario=*/comes-last")
	r.waitFor("hangs-in-uninstall: uninstall")
	n := m.nextNode(node{})
	n.lists("exec", n.Cluster+"-control-plane", "bash", "-c",
		`p=$(grep -lx kube-apiserver /proc/[0-9]*/comm | cut -d/ -f3) && kill -KILL "$p"`)
	r.assertStatus(3)
	r.assertVerdicts(map[string]string{"hangs-in-uninstall": "inconclusive", "comes-last": "pass"})
	n.assertGone()
	m.assertNoFiles()
}

// Only on kind is a webhook really called, and does an APIService hold up a namespace.
func TestKindWreckageDoesNotReachTheNextScenario(t *testing.T) {
	m := newMachine(t)
	r := m.start("kind", "testdata/wreckage.yaml", "--scenario=wreckage", "--fail-on=warning")
	r.assertStatus(1)
	r.assertVerdicts(map[string]string{"before": "pass", "wreck": "fail", "after": "pass"})
	for _, want := range []string{`"dead-webhook"`, `"stuck-finalizer"`, `"APIService"`} {
		if !strings.Contains(read(r.stdout), want) {
			t.Errorf("the wreck lacks %s, so the test shows less than it says", want)
		}
	}
}

func TestKindSignalWhileTheClusterStarts(t *testing.T) {
	for at, signal := range map[string]syscall.Signal{" run --name ": syscall.SIGINT, "kubeadm init": syscall.SIGTERM} {
		t.Run(at, func(t *testing.T) {
			m := newMachine(t)
			r := m.start("kind", "--scenario=*/hangs-in-install")
			r.waitFor(at)
			n := node{t: t}
			records, err := filepath.Glob(filepath.Join(m.temp, "*", "kind.json"))
			check(t, err)
			check(t, json.Unmarshal([]byte(read(records[0])), &n))
			r.signal(signal)
			r.assertStatus(128 + int(signal))
			n.assertGone()
			m.assertNoFiles()
		})
	}
}

func TestKindClaims(t *testing.T) { testClaims(t, "kind") }
