//go:build !kind

package process

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

const hook = "sleep 86400"

func TestSignalWhileTheClusterStarts(t *testing.T) {
	m := newMachine(t)
	r := m.start("embedded", "--scenario=*/hangs-in-install")
	r.waitFor("kube-apiserver")
	processes := r.signal(syscall.SIGINT)
	r.assertStatus(130)
	assertEnded(t, processes)
	m.assertNoFiles()
}

func TestSignalInAScenario(t *testing.T) {
	for _, c := range []struct {
		scenario, at string
		signal       syscall.Signal
	}{
		{"hangs-in-install", hook, syscall.SIGTERM},
		{"hangs-in-uninstall", hook, syscall.SIGINT},
		{"hangs-in-settle", "hangs-in-settle: settle", syscall.SIGTERM},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			m, output := newMachine(t), t.TempDir()
			r := m.start("embedded", "--scenario=*/finishes", "--scenario=*/"+c.scenario, "--output", output)
			r.waitFor(c.at)
			processes := r.signal(c.signal)
			r.assertStatus(128 + int(c.signal))
			assertEnded(t, processes)
			m.assertNoFiles()

			if verdicts := r.verdicts(); verdicts["finishes"] != "pass" || verdicts[c.scenario] != "inconclusive" {
				t.Errorf("verdicts: %v", verdicts)
			}
			if !strings.Contains(read(filepath.Join(output, "report.xml")), "finishes") {
				t.Error("--output lacks the finished scenario")
			}
		})
	}
}

func TestKilledRunIsRemovedAndALiveOneSpared(t *testing.T) {
	m := newMachine(t)
	live := m.start("embedded", "--scenario=*/hangs-in-install")
	live.waitFor(hook)
	liveFiles, liveProcesses := m.files(), live.descendants()
	assertOnlyLiveRunIsLeft := func() {
		t.Helper()
		if !slices.Equal(m.files(), liveFiles) {
			t.Errorf("files: %v, want %v", m.files(), liveFiles)
		}
	}
	kill := func(at string) {
		t.Helper()
		killed := m.start("embedded", "--scenario=*/hangs-in-install")
		killed.waitFor(at)
		processes := killed.signal(syscall.SIGKILL)
		killed.assertStatus(-1)
		waitUntil(t, "the killed run's processes are gone", func() bool { return !slices.ContainsFunc(processes, process.alive) })
		if slices.Equal(m.files(), liveFiles) {
			t.Fatal("the killed run left no files, so the test shows nothing")
		}
	}

	kill(hook)
	m.clean()
	assertOnlyLiveRunIsLeft()

	kill("kube-apiserver")
	m.start("embedded", "--scenario=*/finishes").assertStatus(0)
	assertOnlyLiveRunIsLeft()

	if !slices.ContainsFunc(liveProcesses, func(p process) bool { return p.alive() && strings.Contains(p.command(), hook) }) {
		t.Error("the live run's hook has ended")
	}
	live.signal(syscall.SIGTERM)
	live.assertStatus(143)
	m.assertNoFiles()
}

func TestInterruptedRunLeavesNothingOnAnExistingCluster(t *testing.T) {
	owner := newMachine(t)
	keeper := owner.start("embedded", "--scenario=*/finishes", "--keep")
	keeper.assertStatus(0)
	kubeconfig := regexp.MustCompile(`KUBECONFIG=['"](.*)['"]`).FindStringSubmatch(read(keeper.stderr))
	if kubeconfig == nil {
		t.Fatal("--keep did not say how to reach the cluster")
	}
	text, err := os.ReadFile(kubeconfig[1])
	check(t, err)
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	check(t, err)
	config.QPS = -1
	client := coreclient.NewForConfigOrDie(config)

	// The post-delete hook hangs while the harness may still be holding the claim back.
	m := newMachine(t)
	r := m.start("existing", "--scenario=*/hangs-in-uninstall", "--kubeconfig", kubeconfig[1], "--namespace=guest")
	waitUntil(t, "the hook has a pod", func() bool {
		pods, err := client.Pods("guest").List(t.Context(), metav1.ListOptions{})
		return err == nil && len(pods.Items) > 0
	})
	r.signal(syscall.SIGINT)
	r.assertStatus(130)
	m.assertNoFiles()
	waitUntil(t, "the run's namespace is gone", func() bool {
		namespaces, err := client.Namespaces().List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=guest"})
		return err == nil && len(namespaces.Items) == 0
	})

	owner.clean()
	owner.assertNoFiles()
}
