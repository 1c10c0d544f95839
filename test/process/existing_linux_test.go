package process

import (
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const existingScenario = "testdata/existing/scenario.yaml"

var (
	crds    = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
)

// keptCluster is an embedded cluster that a run has left up, and that further runs take for an existing one.
type keptCluster struct {
	kubeconfig string
	typed      kubernetes.Interface
	dynamic    dynamic.Interface
}

func keepCluster(t *testing.T) keptCluster {
	owner := newMachine(t)
	keeper := owner.start("embedded", "--scenario=*/finishes", "--keep")
	keeper.assertStatus(0)
	t.Cleanup(func() {
		owner.clean()
		owner.assertNoFiles()
	})
	path := regexp.MustCompile(`KUBECONFIG=['"](.*)['"]`).FindStringSubmatch(read(keeper.stderr))
	if path == nil {
		t.Fatal("--keep did not say how to reach the cluster")
	}
	text, err := os.ReadFile(path[1])
	check(t, err)
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	check(t, err)
	config.QPS = -1
	return keptCluster{path[1], kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)}
}

func TestARunDeletesOnlyWhatItMadeOnAnExistingCluster(t *testing.T) {
	// Under nohup the runs would inherit an ignored SIGHUP. A caught one is not inherited.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	c := keepCluster(t)
	t.Run("a PVC that the StatefulSet would adopt", c.testAdoptablePVC)
	t.Run("a normal end", func(t *testing.T) { c.testOthersObjectsSurvive(t, "normal-end", 0) })
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) { c.testOthersObjectsSurvive(t, fmt.Sprintf("signal-%d", signal), signal) })
	}
	t.Run("Ctrl-C while an object is slow to go", c.testSlowCleanupIsNoFailure)
}

func (c keptCluster) testAdoptablePVC(t *testing.T) {
	pvcs := c.typed.CoreV1().PersistentVolumeClaims("default")
	_, err := pvcs.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data-db-0"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Mi")}},
		},
	}, metav1.CreateOptions{})
	check(t, err)

	m := newMachine(t)
	r := m.startFile(existingScenario, "existing", "--scenario=*/finishes", "--kubeconfig", c.kubeconfig, "--namespace=default")
	r.assertStatus(2)
	r.assertSaid("PersistentVolumeClaim/data-db-0 is already on the cluster")
	pvc, err := pvcs.Get(t.Context(), "data-db-0", metav1.GetOptions{})
	check(t, err)
	if pvc.DeletionTimestamp != nil || len(pvc.OwnerReferences) > 0 {
		t.Errorf("the PVC was deleted or adopted: %+v", pvc.ObjectMeta)
	}
}

// startWaiting starts a run that creates its namespace, and returns once it has installed the chart.
func (c keptCluster) startWaiting(m machine, namespace string) *run {
	r := m.startFile(existingScenario, "existing", "--scenario=*/waits", "--kubeconfig", c.kubeconfig, "--namespace", namespace)
	r.waitFor("waits: afterInstall")
	return r
}

func (c keptCluster) createConfigMap(t *testing.T, namespace, name string) {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := c.typed.CoreV1().ConfigMaps(namespace).Create(t.Context(), object, metav1.CreateOptions{})
	check(t, err)
}

// testOthersObjectsSurvive has someone use the run's CRD and namespace. With no signal, the run ends by itself.
func (c keptCluster) testOthersObjectsSurvive(t *testing.T, namespace string, signal syscall.Signal) {
	ctx, m := t.Context(), newMachine(t)
	r := c.startWaiting(m, namespace)
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(widgets.GroupVersion().WithKind("Widget"))
	widget.SetName("theirs")
	_, err := c.dynamic.Resource(widgets).Namespace("default").Create(ctx, widget, metav1.CreateOptions{})
	check(t, err)
	c.createConfigMap(t, namespace, "theirs")

	said := c.end(m, r, namespace, signal)
	m.assertNoFiles()
	wanted := []string{"Left CustomResourceDefinition/widgets.example.com", "Left Namespace/" + namespace, "Widget/theirs"}
	for _, want := range wanted {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in:\n%s", want, said)
		}
	}
	if strings.Contains(said, "clean-up failed") {
		t.Errorf("the cleanup is said to have failed:\n%s", said)
	}
	crd, err := c.dynamic.Resource(crds).Get(ctx, "widgets.example.com", metav1.GetOptions{})
	check(t, err)
	kept, err := c.typed.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	check(t, err)
	if crd.GetDeletionTimestamp() != nil || kept.DeletionTimestamp != nil {
		t.Error("the CRD or the namespace is terminating")
	}
	_, err = c.dynamic.Resource(widgets).Namespace("default").Get(ctx, "theirs", metav1.GetOptions{})
	check(t, err)
	if _, err := c.typed.AppsV1().StatefulSets(namespace).Get(ctx, "db", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the run's StatefulSet is still there: %v", err)
	}

	// The next run must create the CRD again.
	check(t, c.dynamic.Resource(crds).Delete(ctx, "widgets.example.com", metav1.DeleteOptions{}))
	c.awaitNoCRD(t)
}

// end ends a waiting run, and returns what it and any "lifecycle clean" said.
func (c keptCluster) end(m machine, r *run, namespace string, signal syscall.Signal) string {
	switch signal {
	case 0:
		c.createConfigMap(m.t, namespace, "go-on")
		r.assertStatus(0)
	case syscall.SIGKILL:
		r.signal(signal)
		r.assertStatus(-1)
		return m.clean()
	default:
		r.signal(signal)
		r.assertStatus(128 + int(signal))
	}
	return read(r.stderr)
}

func (c keptCluster) awaitNoCRD(t *testing.T) {
	waitUntil(t, "the CRD is gone", func() bool {
		_, err := c.dynamic.Resource(crds).Get(t.Context(), "widgets.example.com", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

// testSlowCleanupIsNoFailure keeps the run's PVC terminating for longer than the run may wait after a signal.
func (c keptCluster) testSlowCleanupIsNoFailure(t *testing.T) {
	const namespace = "slow"
	ctx, m := t.Context(), newMachine(t)
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	_, err := c.typed.CoreV1().Namespaces().Create(ctx, object, metav1.CreateOptions{})
	check(t, err)
	r := c.startWaiting(m, namespace)
	pods := c.typed.CoreV1().Pods(namespace)
	mount := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-db-0"}}
	_, err = pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "reader"}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "reader", Image: "localhost/lifecycle-toolbox:1", Command: strings.Fields(hook)}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: mount}},
	}}, metav1.CreateOptions{})
	check(t, err)
	waitUntil(t, "the pod has a node", func() bool {
		pod, err := pods.Get(ctx, "reader", metav1.GetOptions{})
		return err == nil && pod.Spec.NodeName != ""
	})

	if said := c.end(m, r, namespace, syscall.SIGINT); strings.Contains(said, "clean-up failed") {
		t.Errorf("the cleanup is said to have failed:\n%s", said)
	}
	m.assertNoFiles()
	check(t, pods.Delete(ctx, "reader", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	waitUntil(t, "the run's PVC is gone", func() bool {
		_, err := c.typed.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, "data-db-0", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	c.awaitNoCRD(t) // nobody else used it this time
}
