package process

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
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

func TestSignalWhileTheCacheFills(t *testing.T) {
	m, cache := newMachine(t), t.TempDir()
	m.env = []string{"XDG_CACHE_HOME=" + cache, "PATH=" + script(t, "micromamba", "exec "+hook) + ":" + os.Getenv("PATH")}
	partial := func() []string {
		found, err := filepath.Glob(filepath.Join(cache, "*", "*", "*.partial"))
		check(t, err)
		return found
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		r := m.start("embedded", "--scenario=*/finishes")
		r.waitFor(hook)
		if len(partial()) == 0 {
			t.Fatal("nothing is being filled, so the test shows nothing")
		}
		processes := r.signal(signal)
		<-r.ended
		waitUntil(t, "the run's processes are gone", func() bool { return !slices.ContainsFunc(processes, process.alive) })
		if signal == syscall.SIGKILL {
			m.clean()
		}
		if left := partial(); len(left) > 0 {
			t.Errorf("after %s: %q", signal, left)
		}
	}
}

// script returns a folder with a program that is a shell script.
func script(t *testing.T, name, text string) (dir string) {
	dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+text), 0o755))
	return dir
}

func TestAHelmProgramEndsWithTheRun(t *testing.T) {
	helm := filepath.Join(script(t, "helm", `[ "$1" = version ] && exec echo v3.19.0; exec `+hook), "helm")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		r := newMachine(t).start("embedded", "--scenario=*/finishes", "--helm-binary", helm)
		r.waitFor(hook)
		processes := r.signal(signal)
		waitUntil(t, "the run's processes are gone", func() bool { return !slices.ContainsFunc(processes, process.alive) })
	}
}

func TestADeadAPIServerCostsOneScenario(t *testing.T) {
	m := newMachine(t)
	r := m.start("embedded", "--scenario=*/hangs-in-uninstall", "--scenario=*/comes-last")
	r.waitFor(hook)
	for _, p := range r.descendants() {
		if strings.HasPrefix(p.command(), "/kube-apiserver ") {
			check(t, syscall.Kill(p.pid, syscall.SIGKILL))
		}
	}
	r.assertStatus(3)
	r.assertVerdicts(map[string]string{"hangs-in-uninstall": "inconclusive", "comes-last": "pass"})
	m.assertNoFiles()
}

func TestSignalInAScenario(t *testing.T) {
	for _, c := range []struct {
		scenario, at string
		signal       syscall.Signal
	}{
		{"hangs-in-prepare", hook, syscall.SIGINT},
		{"hangs-in-install", hook, syscall.SIGTERM},
		{"hangs-in-after-install", "hangs-in-after-install: afterInstall", syscall.SIGTERM},
		{"hangs-in-probe", hook, syscall.SIGINT},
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

			r.assertVerdicts(map[string]string{"finishes": "pass", c.scenario: "inconclusive"})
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

func TestAStoppedRunLeavesNothingOnAnExistingCluster(t *testing.T) {
	kept := keepCluster(t)
	client := kept.typed.CoreV1()

	// The post-delete hook hangs while the harness may still be holding the claim back.
	m := newMachine(t)
	r := m.start("existing", "--scenario=*/hangs-in-uninstall", "--kubeconfig", kept.kubeconfig, "--namespace=guest")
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

	testKilledRuns(t, kept.kubeconfig, kept.typed)
}

func TestClaims(t *testing.T) { testClaims(t, "embedded") }

func testKilledRuns(t *testing.T, kubeconfig string, client kubernetes.Interface) {
	ctx, core, m := t.Context(), client.CoreV1(), newMachine(t)
	theirs := func(namespace string) {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}}
		_, err := core.ConfigMaps(namespace).Create(ctx, object, metav1.CreateOptions{})
		check(t, err)
	}
	// "default" is there already, the run makes the others, and someone moves into one of them.
	var runs []*run
	for _, namespace := range []string{"default", "made", "taken-over"} {
		runs = append(runs, m.start("existing", "--scenario=*/hangs-in-after-install", "--set=stateful=true",
			"--kubeconfig", kubeconfig, "--namespace", namespace))
		waitUntil(t, "the StatefulSet has its claim", func() bool {
			_, err := core.PersistentVolumeClaims(namespace).Get(ctx, "data-db-0", metav1.GetOptions{})
			return err == nil
		})
	}
	if out := m.clean(); !strings.Contains(out, "Nothing to remove") {
		t.Errorf("while the runs live: %s", out)
	}
	for _, r := range runs {
		r.signal(syscall.SIGKILL)
		r.assertStatus(-1)
	}
	theirs("default")
	theirs("taken-over")
	out := m.clean()
	if !strings.Contains(out, "Removed StatefulSet/db in default") || !strings.Contains(out, "Left Namespace/taken-over") {
		t.Errorf("clean said: %s", out)
	}
	m.assertNoFiles()

	all := metav1.ListOptions{}
	sets, setsErr := client.AppsV1().StatefulSets("").List(ctx, all)
	claims, claimsErr := core.PersistentVolumeClaims("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=data-db-0"})
	releases, releasesErr := core.Secrets("default").List(ctx, all)
	ofHelm := metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"}
	roles, rolesErr := client.RbacV1().ClusterRoles().List(ctx, ofHelm)
	kept, keptErr := core.ConfigMaps("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=theirs"})
	check(t, errors.Join(setsErr, claimsErr, releasesErr, rolesErr, keptErr))
	got := []int{len(sets.Items), len(claims.Items), len(releases.Items), len(roles.Items), len(kept.Items)}
	if !slices.Equal(got, []int{0, 0, 0, 0, 2}) {
		t.Errorf("StatefulSets, claims, releases, ClusterRoles and others' ConfigMaps: %v", got)
	}
	for name, stays := range map[string]bool{"default": true, "made": false, "taken-over": true} {
		namespace, err := core.Namespaces().Get(ctx, name, metav1.GetOptions{})
		if (err == nil && namespace.DeletionTimestamp == nil) != stays {
			t.Errorf("the namespace %s: %v, want it to stay: %v", name, err, stays)
		}
	}
}
