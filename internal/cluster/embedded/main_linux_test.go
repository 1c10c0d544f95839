package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
)

// shared is the cluster of all the tests that don't harm it.
var shared *testCluster

func TestMain(m *testing.M) {
	if dir := os.Getenv(parentDirVariable); dir != "" {
		actAsParent(dir)
	}
	os.Exit(runTests(m))
}

func runTests(m *testing.M) int {
	// The commas, colons and length would each break a careless mount or socket.
	dir, err := os.MkdirTemp("", "embedded test,é:"+strings.Repeat("x", 100))
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.Setenv(hostVariable, "visible"); err != nil {
		fmt.Println(err)
		return 1
	}
	shared, err = start(cluster.Options{Dir: dir, PullNever: true, Version: os.Getenv("LIFECYCLE_KUBERNETES_VERSION")})
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer func() { _ = shared.Close() }()
	return m.Run()
}

type testCluster struct {
	cluster.Cluster
	kubernetes.Interface
	objects client.Client
}

func start(o cluster.Options) (*testCluster, error) {
	if o.Notices == nil {
		o.Notices = os.Stderr
	}
	o.Debug = io.Discard
	c, err := embedded.Start(context.Background(), o)
	if err != nil {
		return nil, err
	}
	config := c.Config()
	config.QPS = -1
	objects, err := client.New(config, client.Options{Log: klog.Background()})
	return &testCluster{Cluster: c, Interface: kubernetes.NewForConfigOrDie(config), objects: objects}, err
}

// space is a test's own namespace.
type space struct {
	*testing.T
	*testCluster
	name string
}

func (c *testCluster) space(t *testing.T) space {
	t.Helper()
	unnamed := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err := c.CoreV1().Namespaces().Create(t.Context(), unnamed, metav1.CreateOptions{})
	check(t, err)
	s := space{T: t, testCluster: c, name: namespace.Name}
	s.eventually("the default account", func() error {
		_, err := c.CoreV1().ServiceAccounts(s.name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// apply creates the objects of a file in testdata, after replacing old and new strings in it.
func (s space) apply(file string, replacements ...string) []*unstructured.Unstructured {
	s.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	check(s.T, err)
	replacer := strings.NewReplacer(append(replacements, "NAMESPACE", s.name)...)
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(replacer.Replace(string(text))))
	var objects []*unstructured.Unstructured
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		check(s.T, err)
		// A CRD takes a moment to be served.
		s.eventually("creating "+object.GetName(), func() error {
			return client.NewNamespacedClient(s.objects, s.name).Create(s.Context(), object)
		})
		objects = append(objects, object)
	}
}

// script is a pod that runs once in the toolbox.
func script(name, text string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: cluster.ToolboxImage, Command: []string{"bash", "-c", text}}},
		},
	}
}

func (s space) create(object client.Object) {
	s.Helper()
	object.SetNamespace(s.name)
	check(s.T, s.objects.Create(s.Context(), object))
}

func (s space) eventually(what string, try func() error) {
	s.Helper()
	eventually(s.T, what, try)
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 90*time.Second, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	}) != nil {
		t.Fatalf("waiting for %s: %v", what, last)
	}
}

func (s space) await(name string, holds func(*corev1.Pod) bool) (pod *corev1.Pod) {
	s.Helper()
	s.eventually("pod "+name, func() (err error) {
		if pod, err = s.CoreV1().Pods(s.name).Get(s.Context(), name, metav1.GetOptions{}); err == nil && !holds(pod) {
			return fmt.Errorf("its status is %s", &pod.Status)
		}
		return err
	})
	return pod
}

func (s space) awaitGone(object client.Object) {
	s.Helper()
	s.eventually(object.GetName()+" to go", func() error {
		if err := s.objects.Get(s.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("it is still there: %v", object)
	})
}

func (s space) awaitEvent(reason, message string) {
	s.Helper()
	s.eventually("an Event", func() error {
		events, err := s.CoreV1().Events(s.name).List(s.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err != nil {
			return err
		}
		var seen []string
		for _, e := range events.Items {
			seen = append(seen, e.Message)
			if strings.Contains(e.Message, message) {
				return nil
			}
		}
		return fmt.Errorf("no %s Event says %q, only %q", reason, message, seen)
	})
}

func finished(p *corev1.Pod) bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

func ready(p *corev1.Pod) bool {
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

func waiting(reason string) func(*corev1.Pod) bool {
	return func(p *corev1.Pod) bool {
		s := p.Status.ContainerStatuses
		return len(s) > 0 && s[0].State.Waiting != nil && s[0].State.Waiting.Reason == reason
	}
}

func (s space) log(pod string, options corev1.PodLogOptions) string {
	s.Helper()
	text, err := s.CoreV1().Pods(s.name).GetLogs(pod, &options).DoRaw(s.Context())
	check(s.T, err)
	return string(text)
}

// wantOutput waits for a pod to succeed, and compares the log of its container "main".
func (s space) wantOutput(name, want string) *corev1.Pod {
	s.Helper()
	pod := s.await(name, finished)
	if got := s.log(name, corev1.PodLogOptions{Container: "main"}); got != want || pod.Status.Phase != corev1.PodSucceeded {
		s.Fatalf("pod %s printed:\n%s\nwant:\n%s\nstatus: %s", name, got, want, &pod.Status)
	}
	return pod
}
