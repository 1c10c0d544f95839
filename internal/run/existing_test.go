package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/run/cleanup"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// asExisting returns a runner that takes a cluster for someone's own.
func asExisting(t *testing.T, config *rest.Config) *Runner {
	t.Helper()
	must(t, rest.LoadTLSFiles(config))
	options := cluster.Options{Type: cluster.Existing, Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			"c": {Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			"c": {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData},
		},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	}, options.Kubeconfig))
	return started(t, Options{Cluster: options})
}

func TestExistingCluster(t *testing.T) {
	t.Parallel()
	admin := started(t, embedded).Config()
	client, ctx, create := kubernetes.NewForConfigOrDie(admin), t.Context(), metav1.CreateOptions{}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	_, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named("team")}, create)
	must(t, err)
	configs := client.CoreV1().ConfigMaps("team")
	_, err = configs.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("theirs")}, create)
	must(t, err)
	expectThere := func(t *testing.T, want map[string]bool) {
		t.Helper()
		for name, there := range want {
			if _, err := configs.Get(ctx, name, metav1.GetOptions{}); (err == nil) != there {
				t.Errorf("ConfigMap/%s: %v, want there = %v", name, err, there)
			}
		}
	}
	h := asExisting(t, admin)

	t.Run("ignores and spares what others do", func(t *testing.T) {
		p := planCase(t, h, "existing/leaves")
		p.BeforeUninstall = func(ctx context.Context, _ plan.Live) error {
			_, err := configs.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("meanwhile")}, create)
			return err
		}
		r, err := h.Run(ctx, p)
		must(t, err)
		expectMention(t, expect(t, r, judge.Fail, "leftover-hook ConfigMap/left").Unchecked, "creator is unknown: ConfigMap/meanwhile")
		expectThere(t, map[string]bool{"theirs": true, "meanwhile": true, "left": false, "lifecycle-bystander": false})
	})
	t.Run("gets no finalizer of ours", func(t *testing.T) {
		r := run(t, h, "existing/claim")
		expectMention(t, expect(t, r, judge.Pass).Unchecked, "not made to linger")
		if seen := r.Containers[0].Log[0].Text; seen != `["kubernetes.io/pvc-protection"]` {
			t.Errorf("during the uninstall, the claim's finalizers were %s", seen)
		}
	})
	t.Run("refuses an object that is there", func(t *testing.T) {
		_, err := h.Run(ctx, planCase(t, h, "existing/collides"))
		expectMention(t, []string{fmt.Sprint(err)}, "ConfigMap/theirs is already on the cluster")
		expectThere(t, map[string]bool{"theirs": true})
	})
	t.Run("refuses a release that is there", func(t *testing.T) {
		p := planCase(t, h, "existing/leaves")
		var second error
		p.BeforeUninstall = func(ctx context.Context, _ plan.Live) error {
			other := asExisting(t, admin)
			_, second = other.Run(ctx, planCase(t, other, "existing/leaves"))
			return nil
		}
		_, err := h.Run(ctx, p)
		must(t, err)
		expectMention(t, []string{fmt.Sprint(second)}, "the release app in the namespace team is already on the cluster")
	})
	t.Run("cleans up when interrupted", func(t *testing.T) { testInterruptedRun(t, h, client) })
	t.Run("is inconclusive after an outage, and still cleans up", func(t *testing.T) {
		h := asExisting(t, admin)
		f := makeFlaky(t, h)
		p := planCase(t, h, "existing/leaves")
		p.BeforeUninstall = func(context.Context, plan.Live) error { f.goAway(); return nil }
		r, err := h.Run(ctx, p)
		must(t, err)
		expectMention(t, expect(t, r, judge.Inconclusive).Reasons, "the API server stopped answering")
		expectThere(t, map[string]bool{"left": false})
	})
	t.Run("can be undone, though a request was never answered", func(t *testing.T) {
		h := asExisting(t, admin)
		c := h.pool.First()
		log := &session.Log{Debug: io.Discard, Secrets: &redact.Secrets{}}
		s, _, err := c.beginSession(ctx, observe.Scope{Namespaces: []string{"team"}}, log)
		must(t, err)
		for _, name := range []string{"unanswered", "theirs", "replaced"} {
			_, err := s.Typed.CoreV1().ConfigMaps("team").Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name)}, create)
			if !apierrors.IsAlreadyExists(err) {
				must(t, err)
			}
		}
		s.End()
		must(t, configs.Delete(ctx, "replaced", metav1.DeleteOptions{}))
		_, err = configs.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("replaced")}, create)
		must(t, err)
		// As if the process had not lived to hear of the first two.
		ledgers, err := filepath.Glob(filepath.Join(c.dir.Path, "*.ledger"))
		must(t, err)
		notes, err := os.ReadFile(ledgers[0])
		must(t, err)
		cut := regexp.MustCompile(`.*"Answered".*"(unanswered|theirs)".*\n`).ReplaceAll(notes, nil)
		if strings.Count(string(notes), "\n")-strings.Count(string(cut), "\n") != 2 {
			t.Fatalf("the ledger is %s", notes)
		}
		must(t, os.WriteFile(ledgers[0], append(cut, `{"Made": "cut sh`...), 0o600))
		must(t, cleanup.Resume(ctx, c.dir.Path, t.Output()))
		expectThere(t, map[string]bool{"unanswered": false, "theirs": true, "replaced": true})
	})
	t.Run("says what its rights hide", func(t *testing.T) {
		_, err := client.CoreV1().ServiceAccounts("team").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("tester")}, create)
		must(t, err)
		_, err = client.RbacV1().RoleBindings("team").Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named("tester"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "admin"},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "tester", Namespace: "team"}},
		}, create)
		must(t, err)
		token, err := client.CoreV1().ServiceAccounts("team").CreateToken(ctx, "tester", &authenticationv1.TokenRequest{}, create)
		must(t, err)
		limited := rest.AnonymousClientConfig(admin)
		limited.BearerToken = token.Status.Token

		r := run(t, asExisting(t, limited), "existing/leaves")
		expectMention(t, expect(t, r, judge.Fail, "leftover-hook ConfigMap/left").Unchecked, "the credentials may not list and watch")
		expectThere(t, map[string]bool{"left": false})
		if r.Environment != (record.Environment{Cluster: "existing", Kubernetes: r.Environment.Kubernetes,
			Helm: r.Environment.Helm, Installer: "helm",
			Capabilities: record.Capabilities{Known: true, ServiceNetwork: true}, Traits: catalog.Installers[catalog.Helm]}) {
			t.Errorf("environment %+v", r.Environment)
		}
	})
}

func testInterruptedRun(t *testing.T, h *Runner, client kubernetes.Interface) {
	ctx := t.Context()
	interrupted, cancel := context.WithCancel(ctx)
	defer cancel()
	p := planCase(t, h, "existing/leaves-cluster-wide")
	var namespace string
	p.BeforeUninstall = func(_ context.Context, live plan.Live) error {
		namespace = live.Namespace
		cancel()
		return nil
	}
	if _, err := h.Run(interrupted, p); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	if _, err := client.RbacV1().ClusterRoles().Get(ctx, "left", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the ClusterRole is still there: %v", err)
	}
	if ns, err := client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); err == nil && ns.DeletionTimestamp == nil {
		t.Error("the namespace was not deleted")
	}
}

func TestWhatAnExistingClusterKeepsIsReported(t *testing.T) {
	t.Parallel()
	h := asExisting(t, started(t, embedded).Config())
	f := makeFlaky(t, h)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := planCase(t, h, "existing/leaves-cluster-wide")
	// The interruption only shortens the cleanup's patience.
	p.BeforeUninstall = func(context.Context, plan.Live) error {
		f.drop(func(r *http.Request) (int, string) {
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/clusterroles/left") {
				return http.StatusForbidden, ""
			}
			return 0, ""
		})
		cancel()
		return nil
	}
	if _, err := h.Run(ctx, p); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	expectMention(t, expect(t, run(t, h, "waits/plain"), judge.Pass).Unchecked, "ClusterRole/left")
	// Its namespace went all the same.
	dir := h.pool.First().dir.Path
	defer func() { must(t, os.RemoveAll(dir)) }()
	if err := h.Close(); !strings.HasSuffix(fmt.Sprint(err), ": could not remove ClusterRole/left") {
		t.Errorf("Close: %v", err)
	}
	var out strings.Builder
	must(t, cleanup.Resume(t.Context(), dir, &out))
	expectMention(t, []string{out.String()}, "Removed ClusterRole/left")
}
