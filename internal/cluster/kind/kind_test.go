//go:build kind

package kind

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func options(t *testing.T) (Plan, cluster.Options) {
	opts := cluster.Options{Dir: t.TempDir(), Notices: t.Output(), Debug: t.Output()}
	plan, err := Prepare(t.Context(), opts)
	check(t, err)
	return plan, opts
}

func TestCluster(t *testing.T) {
	usersKubeconfig := filepath.Join(t.TempDir(), "config")
	t.Setenv("KUBECONFIG", usersKubeconfig)
	plan, opts := options(t)
	opts.PullNever = true
	started, err := plan.Start(t.Context(), opts)
	check(t, err)
	defer func() { check(t, started.Close()) }()
	c := started.(*kindCluster)
	client := kubernetes.NewForConfigOrDie(c.Config())
	capabilities := record.Capabilities{Known: true, ServiceNetwork: true, Disposable: true}
	if got := c.Info(); got != (cluster.Info{Type: cluster.Kind, Version: cluster.DefaultVersion, Capabilities: capabilities}) {
		t.Errorf("Info = %+v", got)
	}

	t.Run("the toolbox reaches a Service by name at once", func(t *testing.T) {
		out := runPod(t, client, "toolbox", cluster.ToolboxImage, "bash", "-ec",
			`exec 3<>/dev/tcp/kubernetes.default.svc/443; date >/tmp/now; /bin/kubectl version | awk '/Server/ {print $3}' | xargs echo`)
		if out != "v"+cluster.DefaultVersion+"\n" {
			t.Errorf("got %q", out)
		}
	})

	t.Run("owner references are enforced", func(t *testing.T) {
		metrics, err := client.RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
		check(t, err)
		if !strings.Contains(string(metrics), `name="OwnerReferencesPermissionEnforcement"`) {
			t.Error("the admission plugin has seen no request")
		}
	})

	t.Run("the engine's resolver answers a pod", func(t *testing.T) {
		script := "exec 3<>/dev/tcp/" + c.node.container() + "./6443; echo reached"
		if out := runPod(t, client, "resolver", cluster.ToolboxImage, "bash", "-ec", script); out != "reached\n" {
			t.Errorf("got %q", out)
		}
	})

	t.Run("an image loads", func(t *testing.T) { testLoadImage(t, c, client) })

	t.Run("a part that keeps crashing ends the wait", func(t *testing.T) { testCrashEndsTheWait(t, c, client) })

	t.Run("a pull never leaves the node", func(t *testing.T) {
		// The name is the node's own, so that even a failure of this test contacts nobody.
		pod := waitForPod(t, client, "pull", c.node.container()+":5000/absent:1", nil, func(pod *corev1.Pod) bool {
			statuses := pod.Status.ContainerStatuses
			return len(statuses) > 0 && statuses[0].State.Waiting != nil && statuses[0].State.Waiting.Reason != "ContainerCreating"
		})
		message := pod.Status.ContainerStatuses[0].State.Waiting.Message
		if !strings.Contains(message, "proxyconnect tcp: dial tcp 127.0.0.1:1") {
			t.Errorf("got %q", message)
		}
	})

	t.Run("no line is lost when the API server rotates its audit log", func(t *testing.T) { testAuditRotation(t, c, client) })

	t.Run("the audit log is followed, and fails with the node", func(t *testing.T) { testAuditEndsWithTheNode(t, c, client) })

	check(t, c.Close())
	assertGone(t, c.node)
	if _, err := os.Stat(usersKubeconfig); err == nil {
		t.Error("the user's kubeconfig was written")
	}
}

func testCrashEndsTheWait(t *testing.T, c *kindCluster, client kubernetes.Interface) {
	labels := map[string]string{"app": "broken"}
	deployments := client.AppsV1().Deployments("kube-system")
	_, err := deployments.Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "broken"},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "main", Image: cluster.ToolboxImage, Command: []string{"sh", "-c", "echo Loop detected; exit 1"},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}}},
			}}},
		}},
	}, metav1.CreateOptions{})
	check(t, err)
	defer func() { check(t, deployments.Delete(t.Context(), "broken", metav1.DeleteOptions{})) }()
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	if err := c.waitUntilUsable(ctx, client); err == nil || !strings.HasSuffix(err.Error(), "keeps crashing:\nLoop detected") {
		t.Errorf("got %v", err)
	}
}

func testAuditRotation(t *testing.T, c *kindCluster, client kubernetes.Interface) {
	stream, err := c.Audit(t.Context())
	check(t, err)
	defer func() { check(t, stream.Close()) }()
	// An entry holds the body twice, so these come to 120 MB, and a file ends at 100.
	const requests = 60
	var writing errgroup.Group
	writing.Go(func() error {
		for i := range requests {
			big := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("big-", i)},
				Data:       map[string]string{"x": strings.Repeat("x", 1e6)},
			}
			dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
			if _, err := client.CoreV1().ConfigMaps("default").Create(t.Context(), big, dryRun); err != nil {
				return errors.Join(err, stream.Close())
			}
		}
		return nil
	})
	defer func() { check(t, writing.Wait()) }()
	seen := map[string]int{}
	for entries := json.NewDecoder(stream); seen[fmt.Sprint("big-", requests-1)] == 0; {
		var entry struct{ ObjectRef struct{ Name string } }
		check(t, entries.Decode(&entry))
		seen[entry.ObjectRef.Name]++
	}
	for i := range requests {
		if n := seen[fmt.Sprint("big-", i)]; n != 1 {
			t.Errorf("request %d was read %d times", i, n)
		}
	}
	check(t, c.node.exec(t.Context(), nil, nil, "sh", "-c", "ls "+auditDir+"/audit-*.log"))
}

func testAuditEndsWithTheNode(t *testing.T, c *kindCluster, client kubernetes.Interface) {
	stream, err := c.Audit(t.Context())
	check(t, err)
	defer func() { check(t, stream.Close()) }()
	lines := bufio.NewReader(stream)
	readUntil := func(text string) {
		for line := ""; !strings.Contains(line, text); {
			line, err = lines.ReadString('\n')
			check(t, err)
		}
	}
	readUntil(`"name":"toolbox"`)
	marker := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "marker"}}
	_, err = client.CoreV1().Namespaces().Create(t.Context(), marker, metav1.CreateOptions{})
	check(t, err)
	readUntil(`"name":"marker"`)
	check(t, c.Close())
	if _, err := io.Copy(io.Discard, lines); err == nil {
		t.Error("the log ended as if it were whole")
	}
}

// cancelAt cancels when kind logs a step.
type cancelAt struct {
	step   string
	cancel func()
}

func (c cancelAt) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.step) {
		c.cancel()
	}
	return len(line), nil
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	for _, step := range []string{"Preparing nodes", "Starting control-plane"} {
		t.Run(step, func(t *testing.T) {
			plan, opts := options(t)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			cause := errors.New("out of time")
			var n node
			opts.Debug = cancelAt{step, func() { n, _ = readRecord(opts.Dir); cancel(cause) }}
			if _, err := plan.Start(ctx, opts); !errors.Is(err, cause) {
				t.Fatalf("got %v", err)
			}
			assertGone(t, n)
		})
	}
}

func assertGone(t *testing.T, n node) {
	t.Helper()
	for _, list := range [][]string{
		{"ps", "--all", "--quiet", "--filter", "name=" + n.container()},
		{"volume", "ls", "--quiet", "--filter", "label=" + n.container()},
	} {
		if left, err := n.Engine.output(t.Context(), list...); left != "" || err != nil {
			t.Errorf("%v: %q, %v", list, left, err)
		}
	}
	if HasLeftover(n.dir) {
		t.Error("the record is still there")
	}
}

func waitForPod(
	t *testing.T, client kubernetes.Interface, name, image string, command []string, done func(*corev1.Pod) bool,
) *corev1.Pod {
	t.Helper()
	pods := client.CoreV1().Pods("default")
	pod, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: image, Command: command}},
		},
	}, metav1.CreateOptions{})
	check(t, err)
	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			pod, err = pods.Get(ctx, name, metav1.GetOptions{})
			return err == nil && done(pod), err
		})
	if err != nil {
		t.Fatalf("%v: %+v", err, pod.Status)
	}
	return pod
}

func runPod(t *testing.T, client kubernetes.Interface, name, image string, command ...string) string {
	t.Helper()
	waitForPod(t, client, name, image, command, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	out, err := client.CoreV1().Pods("default").GetLogs(name, &corev1.PodLogOptions{}).DoRaw(t.Context())
	check(t, err)
	return string(out)
}
