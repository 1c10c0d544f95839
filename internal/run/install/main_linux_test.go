package install_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/run/install"
)

var (
	shared      cluster.Cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = provide.Start(context.Background(), cluster.Options{Type: cluster.Embedded, PullNever: true})
		return err
	})
)

func TestMain(m *testing.M) {
	status := m.Run()
	if shared != nil {
		if err := shared.Close(); err != nil {
			fmt.Println(err)
			status = 1
		}
	}
	os.Exit(status)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("error %v, want %q", err, want)
	}
}

// newTarget returns the release "shop" in a fresh namespace of the shared cluster.
func newTarget(t *testing.T) install.Target {
	t.Helper()
	must(t, startShared())
	namespace := "test-" + strings.ToLower(rand.Text()[:8])
	_, err := kubernetes.NewForConfigOrDie(shared.Config()).CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	must(t, err)
	target := install.Target{ContextNamespace: namespace, Config: shared.Config(), Timeout: time.Minute, Debug: io.Discard}
	target.Config.QPS = -1
	target.Release.Release, target.Namespace = "shop", namespace
	return target
}

// wantConfigMaps compares the names in the target's namespace. A generated one counts as its prefix.
func wantConfigMaps(t *testing.T, target install.Target, want string) {
	t.Helper()
	list, err := kubernetes.NewForConfigOrDie(shared.Config()).CoreV1().ConfigMaps(target.Namespace).List(t.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	must(t, err)
	var names []string
	for _, item := range list.Items {
		if item.GenerateName != "" {
			item.Name = item.GenerateName
		}
		names = append(names, item.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the ConfigMaps are %q, want %q", got, want)
	}
}

// roundTripper lets a test act between an installer's requests.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
